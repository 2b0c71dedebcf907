package kueue

import (
	"fmt"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
)

var both, boostAlone, neither = features{true, true}, features{boost: true}, features{}

const (
	minute, hours = 60, 100 * 3600
	finished      = `conditions: [{type: Finished, status: "True"}]`
)

func TestGatesComeOffOneByOneAsRoomComes(t *testing.T) {
	r := newRig(t, "")
	r.set("first", 4, minute, "", holding(4))
	r.set("a-long", 4, hours, gated, "")
	r.set("brief", 4, minute, gated, "")
	r.expect(both)
	r.set("first", 4, minute, "", finished)
	r.expect(both, "jobs brief no admission-gated-by")

	t.Log("Its room is kept for it while Kueue catches up.")
	r.expect(both)
	r.set("brief", 4, minute, "", `conditions: [{type: QuotaReserved, status: "False", reason: Pending, message: no topology domain fits}]`)
	r.expect(both)

	t.Log("But not for long, if Kueue will not have it.")
	r.get("brief").fitsSince = time.Now().Add(-2 * stuckAfterTry)
	r.expect(both)
	r.expect(both, "jobs a-long no admission-gated-by", "workloads brief waiting-for=something other than quota; see its condition QuotaReserved")
}

func TestWhatUsherHasNoPlanForIsLetGo(t *testing.T) {
	for why, change := range map[string]func(*rig){
		"the feature is off":    func(*rig) {},
		"it is too large":       func(r *rig) { r.set("w", 5, minute, gated, "") },
		"it has no queue":       func(r *rig) { put(r, r.caches.localQueues, "metadata: {namespace: team, name: team}") },
		"its flavor has gone":   func(r *rig) { r.caches.flavors = newStore[flavor]() },
		"its queue is inactive": func(r *rig) { r.caches.clusterQueues.find("team").Status.Conditions = nil },
		"usher is kept out": func(r *rig) {
			r.caches.clusterQueues.find("team").Labels = map[string]string{"usher/admission": Disabled}
		},
		"fair sharing is on":     func(r *rig) { r.caches.clusterQueues.find("team").Status.FairSharing = &struct{}{} },
		"cohorts form a cycle":   func(r *rig) { put(r, r.caches.cohorts, "{metadata: {name: all}, spec: {parentName: all}}") },
		"its queue is on hold":   func(r *rig) { r.caches.localQueues.find("team/team").Spec.StopPolicy = "Hold" },
		"it could preempt first": func(r *rig) { r.caches.workloads.find("team/w").priority = 1 },
	} {
		r := newRig(t, "cohortName: all, preemption: {withinClusterQueue: LowerPriority}")
		r.set("first", 4, minute, "", holding(4))
		r.set("w", 4, minute, gated, "")
		r.expect(both)
		change(r)
		r.caches.setupVersion.Add(1)
		if writes := r.cycle(features{gate: why != "the feature is off"}); len(writes) == 0 || writes[0] != "jobs w no admission-gated-by" {
			t.Errorf("%s, and yet the writes are %q", why, writes)
		}
	}
}

func TestOthersGatesAndBoostsAreLeftAlone(t *testing.T) {
	r := newRig(t, "")
	r.set("w", 1, minute, gateAnnotation+`: "example.com/budget, `+Controller+`"`, "")
	r.expect(both, "workloads w waiting-for=another controller's admission gate")
	if left := ungate(r.get("w").workload, false).metadata.Annotations[gateAnnotation]; left == nil || *left != "example.com/budget" {
		t.Errorf("ungating leaves %v", left)
	}

	r = newRig(t, "")
	r.set("first", 4, minute, "", holding(4))
	r.set("a-long", 4, hours, "", "")
	r.set("brief", 4, minute, "", "")
	r.set("theirs", 4, hours, boostAnnotation+`: "3"`, "")
	r.expect(boostAlone, "workloads a-long priority-boost=1", "workloads brief priority-boost=2")
}

func TestBoostsGoOnceTheyCouldCountInAPreemption(t *testing.T) {
	const boosted = boostAnnotation + `: "9", ` + OwnBoost + `: "9"`
	r := newRig(t, "")
	r.set("first", 4, minute, boosted, holding(4))
	r.set("w", 4, minute, boosted, "")
	r.expect(boostAlone, "workloads first no priority-boost")
	r.caches.clusterQueues.find("team").Spec.Preemption.WithinClusterQueue = "LowerPriority"
	r.caches.setupVersion.Add(1)
	for r.writer.boosts.TryAccept() { // which uses up the rate
	}
	r.expect(boostAlone, "workloads w no priority-boost")
}

func TestACheckParksQuotaAndThenHandsItToTheLargeWorkload(t *testing.T) {
	const evicted = `conditions: [{type: Evicted, status: "True"}]`
	check := func(state string) string {
		return ", admissionChecks: [{name: other, state: Pending}, {name: usher, state: " + state + "}]"
	}
	r := newRig(t, "admissionChecksStrategy: {admissionChecks: [{name: usher}]}")
	put(r, r.caches.checks, "{metadata: {name: usher, resourceVersion: '1'}, spec: {controllerName: "+Controller+"}}")
	r.set("first", 2, minute, "", holding(2)+check(checkPending))
	r.expect(neither, "admissionchecks usher", "workloads first Ready 0")
	r.set("first", 2, minute, "", holding(2)+check(checkReady))
	r.set("large", 4, minute, "", "")
	r.set("small", 2, hours, "", holding(2)+check(checkPending))
	r.expect(neither)
	r.set("first", 2, minute, "", finished)
	r.expect(neither, "workloads small Retry 0")
	r.set("small", 2, hours, "", evicted+check(checkPending))
	r.expect(neither, "workloads small Retry 10")
	r.set("small", 2, hours, "", evicted+check(checkRetry)+", requeueState: {requeueAt: '2999-01-01T00:00:00Z'}")
	if writes := r.cycle(neither); writes[0] != "workloads small Pending 0" {
		t.Errorf("the writes are %q", writes)
	}
}

func TestEstimatesAreWrittenSparingly(t *testing.T) {
	r := newRig(t, "")
	r.set("first", 4, minute, "", holding(4))
	for i := range 3 * burst {
		r.set(fmt.Sprint(i), 4, minute, gated, "")
	}
	r.expect(both)
	for _, w := range r.tracked {
		w.estimate = &estimate.Estimate{Expected: r.now(), Latest: r.now()}
	}
	from := time.Now()
	writes := len(r.cycle(both))
	if writes < burst || float64(writes) > burst+1+notesPerSecond*time.Since(from).Seconds() {
		t.Fatalf("%d estimates are written at once", writes)
	}

	w, now := r.get("0"), r.now()
	at := func(after cluster.Millis) notes {
		w.estimate = &estimate.Estimate{Expected: now + after, Latest: now + after}
		return r.notesOf(w)
	}
	w.notes, w.estimatedAt = at(10*cluster.Hour), time.Now()
	if r.isNews(w, at(cluster.Hour)) {
		t.Error("it is written again within a minute")
	}
	w.estimatedAt = time.Now().Add(-rewriteAfter)
	for after, want := range map[cluster.Millis]bool{9 * cluster.Hour: false, 11 * cluster.Hour: false, 7 * cluster.Hour: true, cluster.Forever: true} {
		if r.isNews(w, at(after)) != want {
			t.Errorf("a move from 10 to %.0f hours should be news: %v", after.Hours(), want)
		}
	}
}

func TestAnEstimateWaitsForTheQueuesOwnLimitWhereTheCohortHasRoom(t *testing.T) {
	r := newRig(t, "")
	r.set("first", 4, hours, "", holding(4))
	r.set("w", 4, minute, gated, "")
	r.expect(both)
	cohort, soon := r.states[r.get("w").queue.cohort.name], r.now()+cluster.Minute
	given := func(shortOf string) cluster.Millis {
		cohort.setEstimates(cohort.dueForEstimate(), []*estimate.Estimate{{Expected: soon, Latest: soon, Resource: shortOf}})
		return r.get("w").estimate.Expected
	}
	if got := given("gpu"); got != soon {
		t.Errorf("the service's estimate is moved by %d ms", got-soon)
	}
	if after := (given("") - r.now()).Hours(); after < 99 || after > 100 {
		t.Errorf("behind 100 hours in its own queue, it is expected in %.1f", after)
	}
	r.get("first").planned.Endless = true
	if got := timeText(given("gpu")); got != unknown {
		t.Errorf("behind a service, it is expected at %s", got)
	}
}

func BenchmarkACycleWith10000Waiting(b *testing.B) {
	r := newRig(b, "")
	r.set("first", 3, minute, "", holding(3))
	r.set("0", 4, minute, gated, "")
	for i := range 10_000 {
		r.set(fmt.Sprint(i+1), 1+i%4, hours+i, gated, "")
	}
	r.cycle(both)
	for b.Loop() {
		r.cycle(both)
		r.follower.publish(r.setup, r.tracked)
	}
}
