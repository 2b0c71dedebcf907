package service

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
)

// group returns workers of that many cores, and a launcher of that many.
func group(workers, launcher cluster.Amount, patience cluster.Millis) mirror.Pending {
	return mirror.Pending{
		ID: "workers", Order: patient(catalog.Order{Demand: cpu(workers)}, patience),
		OtherSets: []mirror.Pending{{ID: "launcher", Order: catalog.Order{Demand: cpu(launcher)}}},
	}
}

func TestEverySetOfAGroupIsHeldToTheHeadroom(t *testing.T) {
	s := startSource(t)
	s.options.Scenario = scenarioOf(t, twoNodes+"headroom_nodes: 1\n")
	s.restart()
	// The workers alone would leave the 8 cores that must stay free.
	if why := s.submit(group(6, 4, 0), ledger.Rejected)["workers"].Reasons[0]; !strings.Contains(why, "headroom") {
		t.Error(why)
	}
	s.submit(group(5, 3, 0), ledger.Admitted)
}

func TestEverySetOfAGroupLeavesTheReservationAlone(t *testing.T) {
	s := startSource(t)
	s.submit(mirror.Pending{ID: "brief", Order: catalog.Order{Demand: cpu(2), DeclaredLifetime: cluster.Hour}}, ledger.Admitted)
	s.hold("server", 3, 0, "b")
	s.submit(mirror.Pending{ID: "large", Order: patient(catalog.Order{Demand: cpu(8)}, cluster.Forever)}, ledger.Waiting)
	// Node a is reserved, and b has room for either set but not for both.
	s.submit(group(4, 3, 0), ledger.Rejected)
	answers := s.submit(group(3, 2, 0), ledger.Admitted)
	s.wantOn(answers["workers"].Request, "b")
	s.wantOn(answers["launcher"].Request, "b")
}

func TestAGroupThatLacksRoomForOneSetCountsAsWaiting(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 8, 0, "a", "b")
	s.submit(group(6, 4, cluster.Forever), ledger.Waiting)
	s.hold("daemon", 8, 0, "a") // the workers alone would now fit
	if status := must(s.Status(s.ctx)); status.Running != 0 || status.Waiting != 1 {
		t.Fatalf("%d run and %d wait", status.Running, status.Waiting)
	}
	s.hold("daemon", 8, 0)
	if status := must(s.Status(s.ctx)); status.Running != 2 || status.Waiting != 0 {
		t.Fatalf("%d run and %d wait", status.Running, status.Waiting)
	}
}

func TestAWaitingGroupWhoseOtherSetChangesIsDecidedAfresh(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 8, 0, "a")
	s.submit(group(6, 4, cluster.Forever), ledger.Waiting)
	s.submit(group(6, 4, cluster.Forever), ledger.Waiting)
	s.wantOn(s.submit(group(6, 2, cluster.Forever), ledger.Admitted)["launcher"].Request, "b")
}

func TestASetThatWasBoundWhileItsGroupWaitedLeavesNothingBehind(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 8, 0, "a")
	s.submit(group(6, 4, cluster.Forever), ledger.Waiting)
	s.hold("launcher", 4, 0, "b")
	s.hold("daemon", 8, 0)
	if got := s.statusOf("launcher"); got != ledger.Admitted {
		t.Fatalf("the launcher is %s", got)
	}
	s.hold("workers", 6, 0)
	s.hold("launcher", 4, 0)
	if used := must(s.Status(s.ctx)).Used["cpu"]; used != 0 {
		t.Errorf("%s cores are still in use", used)
	}
}

func TestInShadowEverySetOfAGroupHasThePolicysVerdict(t *testing.T) {
	s := startSource(t)
	s.options.Scenario, s.options.Shadow = scenarioOf(t, twoNodes+"headroom_nodes: 1\n"), true
	s.restart()
	answers := s.submit(group(6, 4, 0), ledger.Admitted)
	if workers, launcher := answers["workers"].Shadow, answers["launcher"].Shadow; workers == "" || launcher != workers {
		t.Errorf("the policy's verdict is %q on the workers, and %q on the launcher", workers, launcher)
	}
	s.hold("workers", 6, 1)
	s.hold("launcher", 4, 1)
	s.restart()
	// The policy refused both, so after the restart it must still have room for all that the headroom leaves.
	if got := must(s.Try(s.ctx, "next", catalog.Order{Demand: cpu(8)})).Shadow; got != string(ledger.VerdictOf(cluster.Admitted)) {
		t.Errorf("the policy's verdict is %q", got)
	}
}
