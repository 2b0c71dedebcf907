package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

// The stories share one cluster, which takes seconds to start. The last changes its settings.
func TestOnRealSlurm(t *testing.T) {
	s := newSite(t)
	for _, story := range []func(site){
		shadowMirrorsAndChangesNothing, liveOrdersOnlyWhatItMay, aKilledUsherStrandsNothing, theControllerRestarts, refusesWhereItWouldDoNothing,
	} {
		story(s)
	}
}

func shadowMirrorsAndChangesNothing(s site) {
	t := s.t
	const past = 24
	s.Submit("true", "-p", "urgent", "--array", "1-24", "-t", "5")
	s.Drain()
	s.AwaitAccounts(past)
	filler := s.fill()
	name := "a|b\n77|PENDING\x1b[31m <b> $(id)"
	typed := s.Submit("sleep 600", "--gres", "gpu:v100:2", "-t", "5", "-J", name, "--comment", "x\nJobId=9 Priority=0")
	wide := s.Submit("true", "-N", "2", "-n", "4", "-t", "5")
	array := s.Submit("true", "--array", "1-3", "-t", "5")
	dependent := s.Submit("true", "-d", "afterok:"+wide, "-t", "5")
	s.Run("sdiag", "--reset")

	cmd := s.slurmCommand(s.Folder(), "--shadow")
	cmd.Env = append(cmd.Env, "SQUEUE_USERS=nobody", "SQUEUE_FORMAT=%i") // a user's own settings must not hide jobs
	asNobody(cmd)
	u := s.Launch(cmd).AwaitReady()
	if got := status(u); got.Running != 1 || got.Waiting != 6 || got.OpenNodes != 3 || got.Capacity["gpu"] != 4*cluster.Unit || !got.Shadow {
		t.Errorf("once ready, the status is %+v", got)
	}
	if got := request(u, filler); got.Status != ledger.Admitted || len(got.Nodes) != 3 {
		t.Errorf("the job that runs is %+v", got)
	}
	if got := request(u, typed); got.Demand["gpu"] != 2*cluster.Unit || got.JobName != "a|b 77|PENDING [31m <b> $(id)" {
		t.Errorf("the job with a typed GPU and an odd name is %+v", got)
	}
	if got := request(u, wide); got.Count != 2 || got.Demand["cpu"] != 2*cluster.Unit {
		t.Errorf("the job of two nodes is %+v", got)
	}
	s.Await("a prediction from the history", func() bool { p := status(u).Slurm.Prediction; return p != nil && p.Jobs >= past })
	if strings.Contains(u.Log(), "may be private") {
		t.Errorf("slurmdbd hides nothing, but usher says:\n%s", u.Log())
	}
	s.Await("Slurm's own estimate", func() bool { j := request(u, typed).Slurm; return j != nil && !j.ExpectedStart.IsZero() })
	if got := request(u, typed); got.ExpectedStart.IsZero() || got.LatestStart.Before(got.ExpectedStart) {
		t.Errorf("usher's estimate is %+v", got)
	}
	dashboardShowsSlurmsQueue(s, u, filler, dependent)
	home := s.Folder()
	s.call(home, 0, "Slurm's own estimate", "status", typed, "--server", u.URL)
	s.call(home, 0, "Dependency", "status", dependent, "--server", u.URL)
	s.call(home, 0, array+"_1 is waiting", "status", array, "--server", u.URL)
	s.call(home, 0, "predicted to change the mean slowdown", "status", "--server", u.URL)
	if metrics, _ := u.Text("/metrics"); !strings.Contains(metrics, "usher_waiting_requests 6") || !strings.Contains(metrics, "usher_slurm_writes_total 0") {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	s.awaitCycles(u)
	calls := regexp.MustCompile(`REQUEST_(UPDATE|KILL|SUBMIT|CREATE|DELETE|JOB_REQUEUE|TOP)\w*`).FindAllString(s.Run("sdiag"), -1)
	if len(calls) > 0 || len(s.factors()) > 0 {
		t.Errorf("in shadow mode Slurm got the calls %q, and has the factors %v", calls, s.factors())
	}

	s.Run("scontrol", "update", "NodeName=c1", "State=DRAIN", "Reason=a test")
	s.Run("scontrol", "create", "reservation", "ReservationName=m", "StartTime=now", "Duration=10", "Nodes=g1", "Users=nobody", "Flags=IGNORE_JOBS")
	s.Await("a drained and a reserved node", func() bool { return status(u).OpenNodes == 1 })
	s.Run("scontrol", "update", "NodeName=c1", "State=RESUME")
	s.Run("scontrol", "delete", "ReservationName=m")
	s.Run("scancel", filler)
	s.Await("the typed job on its node", func() bool { return slices.Equal(request(u, typed).Nodes, []string{"g2"}) })
	for _, id := range []string{filler, wide, dependent, array + "_3"} {
		s.Await("the end of "+id, func() bool { return request(u, id).Status == ledger.Released })
		if got := request(u, id); got.StartedAt.IsZero() {
			t.Errorf("a job that ran is %+v", got)
		}
	}
	if got := slurmtest.Get[view.Node](u, "/v1/nodes/g2"); got.Used["gpu"] != 2*cluster.Unit {
		t.Errorf("the node of the typed job is %+v", got)
	}
	s.stop(u)
	s.cancelAll()
}

func liveOrdersOnlyWhatItMay(s site) {
	t, home := s.t, s.Folder()
	filler := s.fill()
	// These three want one and the same node, so their order does not depend on which of the filler's nodes is free first.
	whole := []string{"-w", "g1", "--exclusive"}
	long := s.Submit("sleep 1", append(whole, "-t", "600", "-J", "long")...)
	brief := s.Submit("sleep 1", append(whole, "-t", "1", "-J", "brief")...)
	urgent := s.Submit("sleep 1", append(whole, "-p", "urgent", "-t", "600", "-J", "long")...)
	array := s.Submit("true", "--array", "1-4", "-t", "1")
	s.Run("scontrol", "hold", array+"_2")
	held := s.Submit("true", "--hold", "-t", "1")
	dependent := s.Submit("true", "-d", "afterok:"+long, "-t", "1")
	overLimit := s.Submit("true", "-t", "700")
	admins, fixed := s.Submit("true", "-t", "1"), s.Submit("true", "-t", "1")
	s.Run("scontrol", "update", "JobId="+admins, "SiteFactor=77")
	s.Run("scontrol", "update", "JobId="+fixed, "Priority=42")
	s.Await("Slurm to notice the limit", func() bool { return s.field(overLimit, "Reason") == "PartitionTimeLimit" })
	untouched := map[string]string{}
	for _, id := range []string{held, dependent, overLimit, admins, fixed} {
		untouched[id] = s.field(id, "PriorityLong")
	}

	u := s.start(home)
	s.awaitFactors(brief, array)
	s.awaitCycles(u)
	factors := s.factors()
	if slices.Max(slices.Collect(maps.Values(factors))) >= partitionStep || factors[brief] <= factors[long] {
		t.Errorf("the brief job is %s and the long one %s, and the factors are %v", brief, long, factors)
	}
	for id, was := range untouched {
		if now := s.field(id, "PriorityLong"); now != was {
			t.Errorf("the priority of job %s went from %s to %s", id, was, now)
		}
	}
	s.refuses(s.slurmCommand(s.Folder()), "another usher on this machine", "stop that one")
	s.call(home, 2, "another usher on this machine", "slurm", "reset")

	// An admin overrules usher on one job, and the owner holds another that has usher's factor.
	s.Await("the admin's factor to stay", func() bool {
		s.Run("scontrol", "update", "JobId="+long, "SiteFactor=1")
		s.awaitCycles(u)
		return s.factors()[long] == 1
	})
	s.Run("scontrol", "hold", brief)
	s.stop(u)
	s.Run("scontrol", "release", brief+","+held+","+array+"_2")
	s.Await("the released jobs to be eligible", func() bool { return strings.Contains(s.Run("sprio", "-h", "-o", "<%i>"), "<"+brief+">") })
	if got := s.factors(); !maps.Equal(got, map[string]int{admins: 77, long: 1}) {
		t.Errorf("after a clean stop the factors are %v", got)
	}
	if left, _ := filepath.Glob(filepath.Join(home, "*", "slurm-*")); len(left) > 0 {
		t.Errorf("a clean stop left %q", left)
	}

	s.Run("scancel", array, held, dependent, overLimit, admins, fixed)
	u = s.start(home)
	s.awaitFactors(brief)
	s.Run("scancel", filler)
	s.Drain()
	if a, b, c := s.field(urgent, "StartTime"), s.field(brief, "StartTime"), s.field(long, "StartTime"); a >= b || b >= c {
		t.Errorf("the urgent job started at %s, the brief one at %s, and the older long one at %s", a, b, c)
	}
	s.stop(u)
}

func aKilledUsherStrandsNothing(s site) {
	t, home := s.t, s.Folder()
	filler := s.fill()
	ids := []string{s.Submit("true", "-t", "1"), s.Submit("true", "-t", "5", "-N", "2", "--exclusive", "-J", "b"), s.Submit("true", "-t", "30", "-n", "3", "-J", "c")}
	admins := s.Submit("true", "-t", "1")
	s.Run("scontrol", "update", "JobId="+admins, "SiteFactor=-3")
	u := s.start(home, "--data", "elsewhere")
	s.awaitFactors(ids...)
	u.Stop(syscall.SIGKILL)

	// With another home and another data folder, it is as on another login node.
	s.refuses(s.slurmCommand(s.Folder()), "from another usher", "usher slurm reset")
	s.call(s.Folder(), 2, "--data", "slurm", "reset")
	s.call(home, 0, "from 3 jobs", "slurm", "reset")
	s.call(home, 0, "from 0 jobs", "slurm", "reset", "--data", "elsewhere")
	if got := s.factors(); !maps.Equal(got, map[string]int{admins: -3}) {
		t.Errorf("after a reset the factors are %v", got)
	}

	u = s.start(home, "--data", "elsewhere")
	s.awaitFactors(ids...)
	if got := status(u); got.Running != 1 || got.Waiting != 4 {
		t.Errorf("after a restart the status is %+v", got)
	}
	u.Stop(syscall.SIGKILL)
	ids = append(ids, admins, s.Submit("true", "-t", "600"))
	s.Run("scancel", filler)
	s.Drain()
	for _, id := range ids {
		if state := s.field(id, "State"); state != "COMPLETED" {
			t.Errorf("under stale factors job %s is %s", id, state)
		}
	}
	s.call(home, 0, "from 0 jobs", "slurm", "reset")
	if _, err := os.Stat(filepath.Join(home, "elsewhere", "slurm-factors.json")); err == nil {
		t.Error("the record outlived its jobs and a reset")
	}
}

func theControllerRestarts(s site) {
	s.fill()
	before := s.Submit("true", "-t", "1")
	// The list of these tasks is too long for a line of scontrol's input.
	scattered := s.Submit("true", "-t", "1", "--array", "100001-101201:2")
	u := s.start(s.Folder())
	s.awaitFactors(before, scattered)
	if got := s.factors(); len(got) != 2 {
		s.t.Errorf("one job and one array have %d records with a factor", len(got))
	}
	s.StopController()
	s.Await("usher to notice", func() bool { return status(u).Slurm.Trouble != "" })
	if got := request(u, before); got.Status != ledger.Waiting {
		s.t.Errorf("while the controller is away, a pending job is %+v", got)
	}
	s.StartController()
	s.awaitFactors(before, s.Submit("true", "-t", "1"))
	s.stop(u)
	if got := s.factors(); len(got) > 0 {
		s.t.Errorf("after a clean stop the factors are %v", got)
	}
	s.cancelAll()
}

func refusesWhereItWouldDoNothing(s site) {
	if cmd := s.slurmCommand(s.Folder()); asNobody(cmd) {
		s.refuses(cmd, "not a Slurm Operator", "AdminLevel=Operator")
		s.Run("sacctmgr", "--immediate", "add", "user", "nobody", "Account=root", "AdminLevel=Operator")
		s.Await("the new Operator", func() bool {
			return strings.Contains(s.Run("scontrol", "show", "assoc_mgr", "flags=users"), "=Operator")
		})
		s.fill()
		id := s.Submit("true", "-t", "1")
		cmd = s.slurmCommand(s.Folder())
		asNobody(cmd)
		u := s.Launch(cmd).AwaitReady()
		s.awaitFactors(id)
		s.stop(u)
		s.cancelAll()
	}
	s.StopController()
	s.StartController("PriorityType=priority/basic", "PrivateData=usage")
	s.refuses(s.slurmCommand(s.Folder()), "priority/basic", "set PriorityType=priority/multifactor")
	s.refuses(s.slurmCommand(s.Folder(), "--shadow"), "PrivateData hides usage", "USHER_TOKEN")
	cmd := s.slurmCommand(s.Folder(), "--shadow")
	cmd.Env = append(cmd.Env, "USHER_TOKEN="+strings.Repeat("5ec7e7", 8))
	u := s.Launch(cmd).AwaitReady()
	if _, err := u.Text("/v1/status"); err == nil {
		s.t.Error("the status is shown without the token")
	}
	s.stop(u)
}
