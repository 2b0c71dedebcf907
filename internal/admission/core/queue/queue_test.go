package queue_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
)

func forEach(t *testing.T, some []queue.Discipline, test func(*testing.T, queue.Discipline)) {
	t.Helper()
	for _, d := range some {
		t.Run(d.String(), func(t *testing.T) { test(t, d) })
	}
}

func wantStart(t *testing.T, j *job, earliest, latest cluster.Millis) {
	t.Helper()
	if !j.ran() || j.settled < earliest || j.settled > latest {
		t.Errorf("settled at %d ms (%s), want a start from %d to %d", j.settled, j.why, earliest, latest)
	}
}

func TestAGangWaitsHoldingNothing(t *testing.T) {
	forEach(t, disciplines, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(3), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, hour))
		r.occupy(1, gpus(1, hour))
		gang := r.submit(0, gpus(8, hour).times(2))
		if used := r.Fleet().TotalUsed()[1]; r.Waiting() != 1 || used != 2*cluster.Unit {
			t.Errorf("%d wait and %s GPUs are in use, want 1 and 2", r.Waiting(), used)
		}
		r.drain()
		wantStart(t, gang, hour, hour)
	})
}

func TestLaterRequestsThatFitAreNotStuck(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(6, hour).declares(hour))
		r.occupy(1, gpus(5, 9*hour).declares(9*hour))
		large := r.submit(0, gpus(8, hour))
		// The fullest node is the reserved one, so this must be steered to the other.
		wantStart(t, r.submit(1, gpus(2, 9*hour)), 1, 1)
		wantStart(t, r.submit(2, gpus(2, minute).declares(minute)), 2, 2)
		if why := r.WhyWaiting(2, large.waiting); why != "room is being cleared for it on n-0; by the declared lifetimes it starts within 60 min" {
			t.Error(why)
		}
		r.drain()
		wantStart(t, large, hour, hour)
	})
}

func TestNoStartIsPromisedAfterPatienceEnds(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, queue.EASY)
	r.occupy(0, gpus(6, hour).declares(hour))
	hasty := r.submit(0, gpus(8, hour).waitsFor(5*minute))
	if why := r.WhyWaiting(0, hasty.waiting); why != "room is being cleared for it on n-0" {
		t.Error(why)
	}
}

func TestArrivalsWithoutPatienceRespectTheReservation(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(1, hour))
		large := r.submit(0, gpus(8, hour))
		if j := r.submit(1, gpus(1, hour).waitsFor(0)); j.verdict != cluster.NoRoom || !strings.Contains(j.why, "reserved") {
			t.Errorf("%s: %s", j.verdict, j.why)
		}
		r.Cancel(1, large.waiting)
		wantStart(t, r.submit(2, gpus(1, hour).waitsFor(0)), 2, 2)
	})
}

// Small requests, dearer and briefer than the large one, keep coming faster than they can run.
func TestALargeRequestIsNotStarved(t *testing.T) {
	for name, declared := range map[string]cluster.Millis{"undeclared": 0, "true": 10 * minute, "understated": cluster.Second} {
		t.Run(name, func(t *testing.T) {
			forEach(t, disciplines[:2], func(t *testing.T, d queue.Discipline) {
				r, large := newRig(gpuNodes(3), policy.AdmitAll{}, d), gpus(8, 100*hour).times(2).declares(100*hour).pays(0.01)
				for at := cluster.Millis(0); at < 6*hour; at += 7 * cluster.Second {
					if r.submit(at, gpus(0.5, 10*minute).declares(declared)); len(r.jobs) == 60 {
						r.submit(at, large)
					}
				}
				wantStart(t, large, 7*minute, 2*hour)
			})
		})
	}
}

func TestAReservationMovesAwayFromWhatNeverEnds(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, 1000*hour))
		r.occupy(1, gpus(7, 5*minute).declares(hour))
		large := r.submit(1, gpus(8, hour))
		if nodes, _, _ := r.Queue().Reservation(); nodes[0] != 0 {
			t.Fatal("the test needs the first plan to be the bad one")
		}
		for at := minute; at < 12*hour; at += minute {
			r.submit(at, gpus(1, 5*minute).waitsFor(0))
		}
		wantStart(t, large, 0, hour)
	})
}

func TestAClosedNodeLosesItsReservation(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, hour).declares(hour))
		r.occupy(1, gpus(1, 2*hour).declares(2*hour))
		gang, large := r.submit(0, gpus(8, hour).times(2)), r.submit(0, gpus(8, hour))
		r.SetOpen(r.now, 0, false)
		if j := r.submit(1, gpus(1, 9*hour).waitsFor(0)); j.ran() {
			t.Error("the open node was not reserved for the one that it can hold")
		}
		r.until(5 * hour)
		r.SetOpen(r.now, 0, true)
		wantStart(t, large, 2*hour, 2*hour)
		wantStart(t, gang, 5*hour, 5*hour)
	})
}

func TestWhatCouldNeverRunIsRejectedAtOnce(t *testing.T) {
	r := newRigUnder(workload.Terms{HeadroomNodes: 1}, gpuNodes(2), policy.AdmitAll{}, queue.Slowdown)
	for want, j := range map[cluster.Verdict]*job{cluster.TooLarge: gpus(9, hour), cluster.Refused: gpus(5, hour).times(2)} {
		if r.submit(0, j); j.settled != 0 || j.verdict != want {
			t.Errorf("%s at %d, want %s at once", j.verdict, j.settled, want)
		}
	}
}

func TestPatienceEnds(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, queue.Revenue)
	r.submit(0, gpus(8, hour))
	late, justInTime := r.submit(0, gpus(1, hour).waitsFor(hour-1)), r.submit(0, gpus(1, hour).waitsFor(hour))
	r.drain()
	if late.verdict != cluster.NoRoom || late.settled != hour || !strings.Contains(late.why, "patience ended") {
		t.Errorf("%s at %d: %s", late.verdict, late.settled, late.why)
	}
	wantStart(t, justInTime, hour, hour)
}

func TestThePolicyJudgesButCannotHoldBackForEver(t *testing.T) {
	r := newRig(gpuNodes(1), choosy{leastPrice: 2}, queue.Revenue)
	limited, endless := r.submit(0, gpus(1, hour).waitsFor(5*hour)), r.submit(0, gpus(1, hour))
	r.drain()
	if limited.verdict != cluster.Refused || limited.settled != 5*hour+1 {
		t.Errorf("%s at %d: %s", limited.verdict, limited.settled, limited.why)
	}
	wantStart(t, endless, queue.HoldBack, queue.HoldBack)
}

// promising returns a rig of one node, all of which is kept for a promised type that has often been shut out.
func promising(t *testing.T, d queue.Discipline) *rig {
	t.Helper()
	promised := gpus(1, 0)
	promised.Type = &cluster.Name{Index: 1, Text: "promised"}
	promise := workload.Promise{Party: workload.Party{Name: promised.Type.Text}, MaxRejectedShare: 0.1, Window: workload.LongRun}
	r := newRigUnder(workload.Terms{Promises: []workload.Promise{promise}}, gpuNodes(1), policy.AdmitAll{}, d)
	for range 100 {
		r.config.Terms.Count(0, r.Fleet(), &promised.Request, cluster.NoRoom)
	}
	if why := r.Try(0, &gpus(1, hour).waitsFor(0).Request).Explain(); !strings.HasPrefix(why, "refused to keep the promise") {
		t.Fatalf("the test needs even the empty node to be kept: %s", why)
	}
	return r
}

func TestAPromiseCannotHoldBackForEver(t *testing.T) {
	for _, d := range []queue.Discipline{queue.Revenue, queue.Slowdown} {
		r := promising(t, d)
		modest := r.submit(0, gpus(1, minute))
		wide := r.submit(hour, gpus(6, 9*queue.PromiseHoldBack))
		limited := r.submit(hour, gpus(1, hour).waitsFor(5*hour))
		endless := []*job{r.submit(hour, gpus(1, hour)), r.submit(3*hour, gpus(1, hour))}
		if r.drain(); limited.verdict != cluster.Refused {
			t.Errorf("%s: %s at %d", d, limited.verdict, limited.settled)
		}
		wantStart(t, modest, 0, 0)
		wantStart(t, wide, hour, hour)
		for _, j := range endless {
			wantStart(t, j, j.arrival+queue.PromiseHoldBack, j.arrival+queue.PromiseHoldBack)
		}
	}
}

func TestEachDisciplineHasItsOrder(t *testing.T) {
	for d, want := range map[queue.Discipline]int{queue.EASY: 0, queue.FCFS: 0, queue.Revenue: 1, queue.Slowdown: 2} {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(8, hour))
		if d != queue.Slowdown { // which would hand it on
			r.submit(0, gpus(8, hour)) // takes the reservation, having no rival
		}
		firstFree := cluster.Millis(len(r.jobs)) * hour
		rivals := []*job{gpus(8, hour).declares(hour), gpus(8, hour).declares(hour).pays(99), gpus(8, minute).declares(minute)}
		for _, j := range rivals {
			r.submit(1, j)
		}
		r.drain()
		wantStart(t, rivals[want], firstFree, firstFree)
	}
}

func TestSlowdownLearnsWhoOverstates(t *testing.T) {
	r, overstater := newRig(gpuNodes(1), policy.AdmitAll{}, queue.Slowdown), &cluster.Name{Text: "cautious"}
	overstated := func() *job {
		j := gpus(8, minute).declares(10 * hour)
		j.Customer = overstater
		return j
	}
	honest := func() *job { return gpus(8, hour).declares(hour) }
	for range 10 {
		r.submit(0, overstated())
		r.submit(0, honest())
	}
	r.submit(20*hour, honest())
	r.submit(20*hour, honest())
	latest := r.submit(20*hour, overstated())
	r.drain()
	wantStart(t, latest, 21*hour, 21*hour)
}

func TestSlowdownPutsTheBrieferFirstOnAnyTimeScale(t *testing.T) {
	for _, unit := range []cluster.Millis{minute, hour, 24 * hour} {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, queue.Slowdown)
		honest := func(units cluster.Millis) *job { return r.submit(0, gpus(8, units*unit).declares(units*unit)) }
		r.Queue().Learn(&gpus(8, 0).Request, 4*unit) // which sets the time scale
		honest(4)
		honest(4) // loses the reservation
		long, brief := honest(8), honest(1)
		r.drain()
		wantStart(t, brief, 4*unit, 4*unit)
		wantStart(t, long, 9*unit, 9*unit)
	}
}

func TestARestartNeedsOnlyTheRequests(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(4, hour).declares(hour))
		large, brief := r.submit(0, gpus(8, hour).declares(hour)), r.submit(0, gpus(1, hour).declares(9*hour).waitsFor(minute))
		r.restart(2 * minute)
		if intruder := r.submit(3*minute, gpus(1, 9*hour).waitsFor(0)); intruder.ran() || brief.verdict != cluster.NoRoom {
			t.Errorf("the intruder is %s, and the one whose patience ended is %s", intruder.verdict, brief.verdict)
		}
		r.drain()
		wantStart(t, large, hour, hour)
	})
}

func TestAFullQueueSaysSo(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, queue.FCFS)
	request := &r.submit(0, gpus(8, hour)).Request
	r.Pause()
	for ticket := range int64(queue.MaxWaiting) {
		r.Requeue(0, request, ticket, false)
	}
	r.Resume(0)
	if j := r.submit(0, gpus(1, hour)); j.settled != 0 || !strings.HasSuffix(j.why, "the queue is full, with 1000000 waiting") {
		t.Errorf("%s at %d: %s", j.verdict, j.settled, j.why)
	}
}

func TestShapesOutOfViewGetTheirTurnInALull(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(4, 100*hour).declares(100*hour))
		r.submit(0, gpus(4, hour).declares(hour))
		var fitting []*job
		for i := range 4 * queue.GroupsInView {
			j := gpus(8, hour)
			if i%queue.GroupsInView == 7 {
				j = gpus(1, 9*hour).declares(9 * hour)
				fitting = append(fitting, j)
			}
			j.Demand[0] += cluster.Amount(i)
			r.submit(0, j)
		}
		r.until(2 * hour)
		for _, j := range fitting {
			wantStart(t, j, hour, hour+4*queue.TurnInLull)
		}
	})
}
