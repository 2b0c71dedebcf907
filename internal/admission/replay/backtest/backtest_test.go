package backtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

// crowdedOut has a cheap request take the only node just before a dear one comes.
func crowdedOut() *workload.Trace {
	trace := &workload.Trace{}
	add(trace, 0, 4, "cheap", 1, 4).Customer = trace.Customers.Intern("team-a")
	add(trace, 1, 2, "dear", 10, 4).Customer = trace.Customers.Intern("team-b")
	add(trace, 4, 100, "dear", 10, 2) // starts as r0 ends, and outlasts the trace
	add(trace, 10, 1, "huge", 99, 5)
	return trace
}

func TestAccounts(t *testing.T) {
	options := priceFloor{price: 2}.options()
	options.Explain = []string{"r1", "r0", "r1"}
	r := run(t, crowdedOut(), nodes(1, 4), options)

	if want := (backtest.Tally{Revenue: 80, Admitted: 2, Refused: 1, TooLarge: 1}); r.Tally != want {
		t.Errorf("policy: %+v, want %+v", r.Tally, want)
	}
	if want := (backtest.Tally{Revenue: 64, Admitted: 2, NoRoom: 1, TooLarge: 1}); r.AdmitAll.Tally != want {
		t.Errorf("admit-all: %+v, want %+v", r.AdmitAll.Tally, want)
	}
	if *r.Gain.Share != 0.25 || r.Gain.Low != nil {
		t.Errorf("gain %v with %d blocks, want 0.25 and no interval", *r.Gain.Share, r.Gain.Blocks)
	}
	if !near(r.Utilisation["cpu"], 0.5) || !near(r.AdmitAll.Utilisation["cpu"], 0.7) {
		t.Errorf("utilisation %v and %v, want 0.5 and 0.7", r.Utilisation, r.AdmitAll.Utilisation)
	}
	if r.RejectedShare["cheap"] != 1 || r.RejectedShare["dear"] != 0 || r.AdmitAll.RejectedShare["dear"] != 0.5 {
		t.Errorf("rejected shares %v and %v", r.RejectedShare, r.AdmitAll.RejectedShare)
	}
	var customers []string
	for _, c := range r.Customers {
		customers = append(customers, fmt.Sprint(c.Name, ":", c.Revenue, "/", c.AdmitAll.Revenue))
	}
	if want := []string{":60/60", "team-b:20/0", "team-a:0/4"}; !slices.Equal(customers, want) {
		t.Errorf("customers %q, want %q", customers, want)
	}
	if len(r.Explained) != 2 || r.Explained[0].Reason != "too cheap" || r.Explained[1].Verdict != "admitted" {
		t.Errorf("explained %+v", r.Explained)
	}
	if r.TooLargeExample.ID != "r3" {
		t.Errorf("too large: %+v", r.TooLargeExample)
	}
}

func TestDecisionsListCopiesAndDevices(t *testing.T) {
	spec := nodes(2, 2)
	spec.Resources, spec.Pools[0].Devices = []string{"gpu"}, []int{0}
	trace := &workload.Trace{}
	add(trace, 0, 1, "pair", 1, 2).Count = 2
	add(trace, 0, 1, "share", 1, 0.5)
	add(trace, 1, 1, "share", 1, 0.5)
	trace.Rows[2].ID = "=1+1"
	var decisions strings.Builder
	options := admitAll
	options.Decisions = &decisions
	run(t, trace, spec, options)

	want := "id,node,devices,verdict\nr0,node-0 node-1,0+1 0+1,admitted\nr1,,,no room\n'=1+1,node-0,0,admitted\n"
	if decisions.String() != want {
		t.Errorf("got\n%swant\n%s", &decisions, want)
	}
}

func TestStrandedIsFreeButUnusable(t *testing.T) {
	// The first node runs out of cpu with 6 of its 8 memory free. The second stays empty, and usable.
	trace := &workload.Trace{}
	add(trace, 0, 100, "a", 1, 4, 2)
	add(trace, 10, 1, "a", 1, 4, 2)
	if r := run(t, trace, nodes(2, 4, 8), admitAll); r.Stranded["cpu"] != 0 || !near(r.Stranded["memory"], 6.0/16) {
		t.Errorf("stranded %v, want no cpu and 6/16 of the memory", r.Stranded)
	}

	// The same on half of a cluster so large that its nodes are sampled.
	trace.Rows[0].Request.Count = 2500
	if r := run(t, trace, nodes(5000, 4, 8), admitAll); math.Abs(r.Stranded["memory"]-6.0/16) > 0.005 {
		t.Errorf("stranded %v, want about 6/16 of the memory", r.Stranded)
	}
}

// diary notes every call, and switches to refusing everything at hour 4.
type diary struct {
	policy policy.Policy
	calls  []string
}

func (l *diary) Policy() policy.Policy { return l.policy }

func (*diary) Heed(*terms.Keeper) {}

func (l *diary) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Ended {
		l.calls = append(l.calls, fmt.Sprintf("%v departed %d", e.At.Hours(), e.Allocation))
	} else {
		l.calls = append(l.calls, fmt.Sprintf("%v %v as %d", e.At.Hours(), e.Verdict, e.Allocation))
	}
}

func (l *diary) Retune(_ context.Context, now cluster.Millis, s *scheduler.Scheduler) (string, error) {
	l.calls = append(l.calls, fmt.Sprintf("%v retune at %v", now.Hours(), s.Fleet().Fullness()))
	l.policy = priceFloor{price: math.Inf(1)}
	if now == 4*cluster.Hour {
		return "It is four.", nil
	}
	return "", nil
}

func TestLearnerIsToldInOrder(t *testing.T) {
	learner := &diary{policy: policy.AdmitAll{}}
	result := run(t, crowdedOut(), nodes(1, 4), backtest.Options{Learner: learner})
	if want := []backtest.Version{{Number: 1, Hours: 4, FirstRequest: crowdedOut().Rows[2].ID, Why: "It is four."}}; !slices.Equal(result.Versions, want) {
		t.Errorf("the versions are %+v, want %+v", result.Versions, want)
	}
	want := []string{
		"0 retune at 0", "0 admitted as 0",
		"1 retune at 1", "1 no room as -1",
		"4 departed 0", "4 retune at 0", "4 refused as -1",
		"10 retune at 0", "10 too large as -1",
	}
	if !slices.Equal(learner.calls, want) {
		t.Errorf("got  %q\nwant %q", learner.calls, want)
	}
}

func TestDegenerateTracesGiveJSONWithoutAGain(t *testing.T) {
	for name, rows := range map[string][][3]float64{ // arrival, lifetime, price
		"empty": {}, "one row": {{5, 1, 1}}, "one instant": {{5, 1, 1}, {5, 1, 1}},
		"free": {{0, 1, 0}, {2, 1, 0}}, "no lifetimes": {{0, 0, 1}, {2, 0, 1}},
	} {
		trace := &workload.Trace{}
		for _, row := range rows {
			add(trace, row[0], row[1], "a", row[2], 1, 0)
		}
		r := run(t, trace, nodes(1, 4, 0), priceFloor{}.options())
		if _, err := json.Marshal(r); err != nil || r.Gain.Share != nil || r.Admitted != len(rows) {
			t.Errorf("%s: error %v, gain %+v, %d admitted", name, err, r.Gain, r.Admitted)
		}
	}
}

func TestManyTypesGetFewExamplesAndAShortList(t *testing.T) {
	trace := &workload.Trace{}
	for i := range 20_000 {
		add(trace, float64(i), 1, strconv.Itoa(i), 1, 1)
	}
	for range 5 {
		add(trace, 20_000, 1, "late", 1, 1)
	}
	examples := 0
	r := run(t, trace, nodes(1, 4), priceFloor{price: 2}.options())
	if listed := r.Abridged().Types; len(listed) != 1000 || listed[999].Folded != 19_002 || listed[999].Refused != 19_006 {
		t.Errorf("%d types are listed, the last being %+v", len(listed), listed[len(listed)-1])
	}
	for _, group := range r.Types {
		examples += len(group.Examples)
		if group.Name == "late" && len(group.Examples) != 1 {
			t.Errorf("the most rejected type has the examples %v", group.Examples)
		}
	}
	if examples > 100 {
		t.Errorf("explained %d rejections", examples)
	}
}

func TestCancelStopsTheReplay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options, reports := admitAll, 0
	options.Progress = func(float64) { reports++; cancel() }
	_, err := backtest.Run(ctx, twoTiers(1, 100, exponential), nodes(2, 8), options)
	if !errors.Is(err, context.Canceled) || reports != 1 {
		t.Errorf("error %v after %d reports of progress", err, reports)
	}
}

func TestCancelStopsTheReplayAtTheNextWideRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	trace := &workload.Trace{}
	for hour := range 10 {
		add(trace, float64(hour), 1, "wide", 1, 1).Count = 1000
	}
	var decided int
	options := backtest.Options{Policy: func() policy.Policy { return watcher{saw: func() { decided++; cancel() }} }}
	if _, err := backtest.Run(ctx, trace, nodes(1, 1000), options); !errors.Is(err, context.Canceled) || decided != 1 {
		t.Errorf("error %v after %d decisions", err, decided)
	}
}
