package plan

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/testrun"
)

const minute, hour = cluster.Minute, cluster.Hour

func TestPriorityComesFirstThenOwnQuotaThenRank(t *testing.T) {
	r := newRig(t, 2, 2, 0)
	r.run("stays", 1, 2, 1000*hour)
	running := r.run("first", 0, 2, hour)
	waiting := map[string]*Workload{
		"borrower": r.submit("borrower", 2, 2, minute), "long": r.submit("long", 0, 2, 10*hour),
		"brief": r.submit("brief", 0, 2, 5*minute), "urgent": r.submit("urgent", 0, 2, 100*hour),
	}
	waiting["urgent"].Priority = 1
	for _, next := range []string{"urgent", "brief", "long", "borrower"} {
		r.end(running)
		r.expectStarts(next)
		running = waiting[next]
	}
}

func TestUnderStrictFIFONoLowerPriorityPasses(t *testing.T) {
	for strict, want := range map[bool]string{false: "low", true: ""} {
		r := newRig(t, 4)
		r.Queues[0].Strict = strict
		r.run("first", 0, 2, hour)
		r.submit("high", 0, 4, hour).Priority = 1
		r.submit("low", 0, 2, minute)
		r.expectStarts(want)
	}
}

func TestRoomIsKeptForALargeWorkload(t *testing.T) {
	r := newRig(t, 4, 1)
	first := r.run("first", 0, 2, hour)
	r.submit("large", 0, 4, hour)
	small := r.submit("small", 0, 2, 100*hour)
	r.expectStarts("")
	if small.Verdict != ForLarge || r.Holder != "large" {
		t.Fatalf("small has the verdict %d, and %q the reservation", small.Verdict, r.Holder)
	}
	gap := r.run("ends in time", 0, 2, 10*minute)
	r.run("is left room", 1, 1, 100*hour)
	r.end(gap)
	r.end(first)
	r.submit("newcomer", 0, 2, minute)
	r.expectStarts("large")
}

func TestNoRoomIsKeptBehindWhatMayNeverEnd(t *testing.T) {
	r := newRig(t, 4)
	service := r.run("service", 0, 2, hour)
	service.Declares = false
	r.submit("large", 0, 4, hour)
	small := r.run("small", 0, 2, 1100*hour)
	small.Declares = false

	t.Log("Once it is due, and only a later one is in its way, it is.")
	r.end(service)
	r.end(r.run("early", 0, 2, 10*hour))
	r.Now += 1000 * hour
	r.submit("later", 0, 2, 1000*hour)
	r.expectStarts("")
	small.Endless = true
	r.expectStarts("later")
}

func TestLittleWorkGetsRoomBehindUndeclaredWorkloadsThatShouldEndSoon(t *testing.T) {
	for name, c := range map[string]struct {
		inTheWayFor, runsFor cluster.Millis
		starts               string
	}{
		"both hold":                {70 * minute, minute, ""},
		"the drain would be long":  {100 * hour, minute, "passer"},
		"the holder is a lot more": {70 * minute, hour, "passer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 4)
			r.run("in the way", 0, 3, c.inTheWayFor).Declares = false
			r.submit("wider", 0, 4, c.runsFor)
			r.Now += hour
			r.submit("passer", 0, 1, 1000*hour).Declares = false
			r.expectStarts(c.starts)
		})
	}
}

func TestAHoldRunsOut(t *testing.T) {
	r := newRig(t, 4)
	r.run("first", 0, 2, 100*hour)
	r.submit("large", 0, 4, hour)
	small := r.submit("small", 0, 2, 1000*hour)
	r.expectStarts("")
	if r.Now = r.WakeAt(); r.Now != small.Arrival+r.MaxHold {
		t.Fatalf("the hold ends after %d ms", r.Now-small.Arrival)
	}
	r.expectStarts("small")
}

func TestNothingIsLentThatAHeldWorkloadWouldPreemptToGetBack(t *testing.T) {
	for reclaim, want := range map[Policy]string{Never: "borrower", Any: ""} {
		r := newRig(t, 4, 0)
		r.Queues[0].Preemption.Reclaim = reclaim
		r.run("first", 0, 2, hour)
		r.submit("large", 0, 4, hour)
		r.submit("small", 0, 2, 100*hour)
		r.submit("borrower", 1, 2, minute)
		r.expectStarts(want)
	}
}

func TestALittleRoomIsKeptWhileBriefWorkloadsCome(t *testing.T) {
	r := newRig(t, 16)
	r.FavoursBrief = true
	r.run("long", 0, 15, 100*hour)
	r.end(r.run("brief", 0, 1, minute))
	last := r.submit("last", 0, 1, 100*hour)
	if r.expectStarts(""); last.Verdict != ForBrief {
		t.Fatalf("the verdict is %d", last.Verdict)
	}
	r.end(r.run("brief again", 0, 1, minute))
	r.Now += 20 * hour
	r.expectStarts("")
	r.Now, r.MaxHold = r.Now+81*hour, cluster.Forever
	r.expectStarts("last")
}

func TestNoRoomIsKeptForWorkloadsThatOnlyMayBeBrief(t *testing.T) {
	r := newRig(t, 16)
	r.FavoursBrief = true
	r.run("long", 0, 15, 2*hour)
	unsure := r.submit("unsure", 0, 1, hour)
	spread := new(lifetime.Predictor).Predict(r.Now, &cluster.Request{Type: &cluster.Name{Text: "new"}, Count: 1})
	unsure.Outlook = ForSlowdown(&spread, r.Share(unsure), order.Prior(), hour)
	if brief := 2 * hour / briefRatio; unsure.median > brief || unsure.likely <= 2*hour/veryBriefRatio {
		t.Fatalf("half end within %d ms and three in four within %d, which tests nothing", unsure.median, unsure.likely)
	}
	r.expectStarts("unsure")
	r.end(unsure)
	r.run("last", 0, 1, 2*hour)
}

func TestThoseThatPayMoreGoFirstAndThePolicyMayHold(t *testing.T) {
	r := newRig(t, 4)
	priced := func(id string, pricePerHour float64) *Workload {
		w := r.submit(id, 0, 4, hour)
		w.Outlook = ForRevenue(new(*w.lifetime), 1, pricePerHour)
		return w
	}
	cheap, dear := priced("cheap", 1), priced("dear", 3)
	r.expectStarts("dear")
	r.end(dear)
	cheap.Refused = true
	r.expectStarts("")
	cheap.Refused, r.Now = false, r.Now+2*cluster.Day
	priced("dear again", 3)
	r.expectStarts("cheap")
}

func TestOnlyThoseThatCouldPreemptAreLetGo(t *testing.T) {
	r := newRig(t, 4, 4)
	r.Queues[0].Preemption = Preemption{WithinQueue: LowerPriority, Reclaim: Any}
	r.run("own", 0, 2, hour)
	r.run("borrower", 1, 6, hour)
	expect := func(want string) {
		t.Helper()
		if r.Decide(); idsOf(r.Preemptors()) != want {
			t.Fatalf("%q are let go, want %q", idsOf(r.Preemptors()), want)
		}
	}
	r.submit("other queue", 1, 2, hour).Priority = 9
	r.submit("too wide", 0, 4, hour)
	expect("")
	r.submit("long", 0, 2, 100*hour)
	r.submit("brief", 0, 2, minute)
	expect("brief")
	r.submit("high", 0, 4, hour).Priority = 1
	expect("high")
}

func TestRoomComesAsThoseThatRunEnd(t *testing.T) {
	r := newRig(t, 4)
	first := r.run("first", 0, 2, hour)
	r.run("service", 0, 1, hour).Endless = true
	got := r.RoomAt([]*Workload{r.submit("fits", 0, 1, hour), r.submit("next", 0, 3, hour), r.submit("large", 0, 4, hour)}, 0.5)
	if want := []cluster.Millis{r.Now, first.Start + hour, cluster.Forever}; !slices.Equal(got, want) {
		t.Errorf("room comes at %d, want %d", got, want)
	}
}

// The audit counts for itself, without package plan's usage.
func TestNoRuleOfKueuesIsBrokenAndAllStart(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		draw := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "") }
		root, queues, total := &Node{}, []*Queue{}, 0.0
		for range 1 + draw(2) {
			nominal, limits := float64(1+draw(15)), []float64{noLimit, 0, 1}
			queues = append(queues, &Queue{Node: Node{Parent: root, Quotas: quota(nominal, limits[draw(2)], limits[draw(2)])}, Strict: draw(3) == 0})
			total += nominal
		}
		r, ends := rigOf(t, queues...), map[*Workload]cluster.Millis{}
		r.FavoursBrief = true
		for step := 0; step < 40 || len(r.Waiting) > 0; step++ {
			if step > 5000 {
				rt.Fatalf("%s never start", idsOf(r.Waiting))
			}
			if step < 40 {
				w := r.submit(fmt.Sprint(step), draw(len(queues)-1), float64(1+draw(3)*draw(3)), minute<<draw(8))
				w.Priority, w.Declares, w.Lever = int64(draw(2)/2), draw(1) == 0, []Lever{Gate, Gate, NoLever}[draw(2)]
				if r.IsTooLarge(w) {
					r.Waiting = r.Waiting[:len(r.Waiting)-1]
				}
			}
			r.Now += cluster.Millis(1+step/40*20) * minute
			r.Running = slices.DeleteFunc(r.Running, func(w *Workload) bool { return ends[w] <= r.Now })
			r.Decide()
			started := slices.Clone(r.StartDecided())
			for _, w := range started {
				ends[w] = r.Now + w.median
			}
			audit(rt, r, started, total)
		}
	})
}

func audit(t *rapid.T, r *rig, started []*Workload, total float64) {
	used, gpusOf := map[*Queue]float64{}, func(w *Workload) float64 { return w.Needs[0][0][0].amount }
	for _, w := range r.Running {
		used[w.Queue] += gpusOf(w)
	}
	for _, q := range r.Queues {
		own := q.Quotas[gpu]
		if total -= max(used[q], own.Nominal-own.LendingLimit); used[q] > own.Nominal+own.BorrowingLimit || total < 0 {
			t.Fatalf("a quota is exceeded by %s", idsOf(started))
		}
	}
	for _, w := range r.Waiting {
		if !w.Verdict.IsHeld() {
			continue
		}
		isFor := func(other *Workload) bool { return other != nil && other.Queue == w.Queue }
		holder := slices.IndexFunc(slices.Concat(r.Waiting, started), func(h *Workload) bool { return h.ID == r.Holder && isFor(h) })
		if used[w.Queue]+gpusOf(w) <= w.Queue.Quotas[gpu].Nominal && holder < 0 && !isFor(r.Brief) {
			t.Fatalf("%s is held within its own quota for another queue", w.ID)
		}
		for _, other := range started {
			if other.Lever == Gate && other.Queue == w.Queue && other.Priority < w.Priority {
				t.Fatalf("%s passes %s, which has the higher priority and fits", other.ID, w.ID)
			}
		}
	}
}
