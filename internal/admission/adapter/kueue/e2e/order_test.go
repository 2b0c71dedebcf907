package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
)

// queueUp fills a queue of 4 GPUs, and has a long Job wait before a brief one.
func queueUp(teams ...team) {
	for _, m := range teams {
		m.submit("first", 4, "1h", "")
		m.awaitRunning("first")
		m.submit("long", 4, "100h", "")
	}
	nextSecond()
	for _, m := range teams {
		m.submit("brief", 4, "1m", "")
	}
	time.Sleep(2 * time.Second) // so that their waits are alike
}

func TestABriefJobGoesFirstWithinItsPriorityClass(t *testing.T) {
	w := newWorld(t, true)
	w.startUsher(false)
	w.addClass("high", 1)
	with, alone := w.addRivals(kueuetest.Queue{Name: "order", GPUs: 4})
	queueUp(with, alone)
	with.submit("urgent", 4, "100h", "high")

	t.Log("Each that waits says when it will start.")
	w.eventually("long has an estimate", func() bool { return with.note("long", kueue.WaitingFor) == "quota" })
	expected, err := time.Parse(time.RFC3339, with.note("long", kueue.ExpectedStart))
	w.must(err)
	latest, err := time.Parse(time.RFC3339, with.note("long", kueue.LatestStart))
	w.must(err)
	if time.Until(expected) < time.Minute || latest.Before(expected) {
		t.Errorf("behind an hour's work, long is expected at %v, and at the latest %v", expected, latest)
	}

	alone.finish("first")
	alone.awaitRunning("long")
	for _, step := range [][2]string{{"first", "urgent"}, {"urgent", "brief"}, {"brief", "long"}} {
		with.finish(step[0])
		with.awaitRunning(step[1])
	}
	w.eventually("the ledger has one request for each Workload", func() bool {
		return w.requests("order") == "first:released long:admitted brief:released urgent:released"
	})
	w.eventually("long's estimate is gone", func() bool { return with.note("long", kueue.ExpectedStart) == "" })
	if got := w.requests("order-alone"); got != "" {
		t.Errorf("usher follows a queue that it is kept out of: %s", got)
	}
}

func TestUnderTheObjectiveRevenueTheJobThatPaysMoreGoesFirst(t *testing.T) {
	w := newWorld(t, true)
	prices := filepath.Join(t.TempDir(), "prices.yaml")
	w.must(os.WriteFile(prices, []byte("prices: [{namespace: dear, price_per_hour: 9}, {price_per_hour: 1}]"), 0o600))
	w.startUsher(false, "--objective=revenue", "--config", prices)
	owner := w.addTeam(kueuetest.Queue{Name: "owner", GPUs: 4, Spec: "cohortName: priced"})
	cheap := w.addTeam(kueuetest.Queue{Name: "cheap", Spec: "cohortName: priced"})
	dear := w.addTeam(kueuetest.Queue{Name: "dear", Spec: "cohortName: priced"})
	owner.submit("first", 4, "1h", "")
	owner.awaitRunning("first")
	cheap.submit("brief", 4, "1m", "")
	nextSecond()
	dear.submit("long", 4, "100h", "")
	w.eventually("usher has both", func() bool { return w.requests("dear") == "long:waiting" })
	owner.finish("first")
	dear.awaitRunning("long")
}

func TestWorkloadsWithNoGateAreOrderedByBoost(t *testing.T) {
	w := newWorld(t, true)
	w.addClass("high", 10)
	with, alone := w.addRivals(kueuetest.Queue{Name: "boost", GPUs: 4})
	queueUp(with, alone)
	with.submit("urgent", 4, "100h", "high")
	w.startUsher(false)
	boostOf := func(job string) int {
		boost, _ := strconv.Atoi(with.note(job, kueuetest.Boost))
		return boost
	}
	w.eventually("brief has the higher boost", func() bool { return boostOf("brief") > boostOf("long") })
	if boostOf("brief") >= 10 {
		t.Errorf("a boost of %d reaches the next class", boostOf("brief"))
	}

	alone.finish("first")
	alone.awaitRunning("long")
	with.finish("first")
	with.awaitRunning("urgent")
	with.finish("urgent")
	with.awaitRunning("brief")
	w.eventually("the boost goes once it runs", func() bool { return with.note("brief", kueuetest.Boost) == "" })
}

func TestUsherCausesNoPreemptionAndHindersNone(t *testing.T) {
	w := newWorld(t, true)
	w.addClass("high", 1000)
	const preempts = "preemption: {withinClusterQueue: LowerPriority}"
	ungated := w.addTeam(kueuetest.Queue{Name: "preempt-ungated", GPUs: 4, Spec: preempts})
	queueUp(ungated)
	w.startUsher(false)
	gated := w.addTeam(kueuetest.Queue{Name: "preempt", GPUs: 4, Spec: preempts})
	queueUp(gated)

	for _, m := range []team{ungated, gated} {
		w.eventually("usher has seen to brief", func() bool { return m.note("brief", kueue.WaitingFor) != "" })
		if m.note("brief", kueuetest.Boost) != "" || m.wasEvicted("first") {
			t.Errorf("in %s, brief has a boost or has preempted", m.name)
		}
	}
	if !strings.Contains(w.log.String(), "preempts by priority") {
		t.Error("usher does not say why it boosts nothing")
	}

	t.Log("The gate orders them all the same, and one of a higher class still preempts.")
	gated.finish("first")
	gated.awaitRunning("brief")
	gated.submit("urgent", 4, "1h", "high")
	gated.awaitRunning("urgent")
	if !gated.wasEvicted("brief") {
		t.Error("brief was not preempted")
	}
}
