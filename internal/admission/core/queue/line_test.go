package queue

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/policy"
)

func forEach(t *testing.T, some []Discipline, test func(*testing.T, Discipline)) {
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
	forEach(t, disciplines, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(3), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, hour))
		r.occupy(1, gpus(1, hour))
		gang := r.submit(0, gpus(8, hour).times(2))
		if used := r.engine.Fleet().TotalUsed()[1]; r.Len() != 1 || used != 2*cluster.Unit {
			t.Errorf("%d wait and %s GPUs are in use, want 1 and 2", r.Len(), used)
		}
		r.drain()
		wantStart(t, gang, hour, hour)
	})
}

func TestLaterRequestsThatFitAreNotStuck(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(6, hour).declares(hour))
		r.occupy(1, gpus(5, 9*hour).declares(9*hour))
		large := r.submit(0, gpus(8, hour))
		// The fullest node is the reserved one, so this must be steered to the other.
		wantStart(t, r.submit(1, gpus(2, 9*hour)), 1, 1)
		wantStart(t, r.submit(2, gpus(2, minute).declares(minute)), 2, 2)
		if why := r.WhyWaiting(2, 0); why != "room is being cleared for it on n-0; by the declared lifetimes it starts within 60 min" {
			t.Error(why)
		}
		r.drain()
		wantStart(t, large, hour, hour)
	})
}

func TestArrivalsWithoutPatienceRespectTheReservation(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(1, hour))
		r.submit(0, gpus(8, hour))
		if j := r.submit(1, gpus(1, hour).waitsFor(0)); j.verdict != engine.NoRoom || !strings.Contains(j.why, "reserved") {
			t.Errorf("%s: %s", j.verdict, j.why)
		}
		r.Leave(1)
		wantStart(t, r.submit(2, gpus(1, hour).waitsFor(0)), 2, 2)
	})
}

// Small requests, dearer and briefer than the large one, keep coming faster than they can run.
func TestALargeRequestIsNotStarved(t *testing.T) {
	for name, declared := range map[string]cluster.Millis{"undeclared": 0, "true": 10 * minute, "understated": cluster.Second} {
		t.Run(name, func(t *testing.T) {
			forEach(t, disciplines[:2], func(t *testing.T, d Discipline) {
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
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, 1000*hour))
		r.occupy(1, gpus(7, 5*minute).declares(hour))
		large := r.submit(1, gpus(8, hour))
		if r.reservation.nodes[0] != 0 {
			t.Fatal("the test needs the first plan to be the bad one")
		}
		for at := minute; at < 12*hour; at += minute {
			r.submit(at, gpus(1, 5*minute).waitsFor(0))
		}
		wantStart(t, large, 0, hour)
	})
}

func TestAClosedNodeLosesItsReservation(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, d)
		r.occupy(0, gpus(1, hour).declares(hour))
		r.occupy(1, gpus(1, 2*hour).declares(2*hour))
		gang, large := r.submit(0, gpus(8, hour).times(2)), r.submit(0, gpus(8, hour))
		r.engine.SetOpen(0, false)
		r.serve()
		if j := r.submit(1, gpus(1, 9*hour).waitsFor(0)); j.ran() {
			t.Error("the open node was not reserved for the one that it can hold")
		}
		r.until(5 * hour)
		r.engine.SetOpen(0, true)
		r.serve()
		wantStart(t, large, 2*hour, 2*hour)
		wantStart(t, gang, 5*hour, 5*hour)
	})
}

func TestWhatCouldNeverRunIsRejectedAtOnce(t *testing.T) {
	r := newRig(gpuNodes(2), choosy{keptGPUs: 8}, Slowdown)
	for want, j := range map[engine.Verdict]*job{engine.TooLarge: gpus(9, hour), engine.Refused: gpus(5, hour).times(2)} {
		if r.submit(0, j); j.settled != 0 || j.verdict != want {
			t.Errorf("%s at %d, want %s at once", j.verdict, j.settled, want)
		}
	}
}

func TestPatienceEnds(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, Revenue)
	r.submit(0, gpus(8, hour))
	late, justInTime := r.submit(0, gpus(1, hour).waitsFor(hour-1)), r.submit(0, gpus(1, hour).waitsFor(hour))
	r.drain()
	if late.verdict != engine.NoRoom || late.settled != hour || !strings.Contains(late.why, "patience ended") {
		t.Errorf("%s at %d: %s", late.verdict, late.settled, late.why)
	}
	wantStart(t, justInTime, hour, hour)
}

func TestThePolicyJudgesButCannotHoldBackForEver(t *testing.T) {
	r := newRig(gpuNodes(1), choosy{leastPrice: 2}, Revenue)
	limited, endless := r.submit(0, gpus(1, hour).waitsFor(5*hour)), r.submit(0, gpus(1, hour))
	r.drain()
	if limited.verdict != engine.Refused || limited.settled != 5*hour+1 {
		t.Errorf("%s at %d: %s", limited.verdict, limited.settled, limited.why)
	}
	wantStart(t, endless, HoldBack, HoldBack)
}

// promising refuses everything, for the sake of a promise.
type promising struct{ choosy }

func (promising) RefusedForAPromise() bool         { return true }
func (promising) IsPromised(*cluster.Request) bool { return false }

func TestAPromiseCannotHoldBackForEver(t *testing.T) {
	for _, d := range []Discipline{Revenue, Slowdown} {
		r := newRig(gpuNodes(1), promising{choosy{leastPrice: 99}}, d)
		modest := r.submit(0, gpus(1, minute))
		wide := r.submit(hour, gpus(6, 9*PromiseHoldBack))
		limited := r.submit(hour, gpus(1, hour).waitsFor(5*hour))
		endless := []*job{r.submit(hour, gpus(1, hour)), r.submit(3*hour, gpus(1, hour))}
		if r.drain(); limited.verdict != engine.Refused {
			t.Errorf("%s: %s at %d", d, limited.verdict, limited.settled)
		}
		wantStart(t, modest, 0, 0)
		wantStart(t, wide, hour, hour)
		for _, j := range endless {
			wantStart(t, j, j.arrival+PromiseHoldBack, j.arrival+PromiseHoldBack)
		}
	}
}

func TestEachDisciplineHasItsOrder(t *testing.T) {
	for d, want := range map[Discipline]int{EASY: 0, FCFS: 0, Revenue: 1, Slowdown: 2} {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(8, hour))
		r.submit(0, gpus(8, hour)) // takes the reservation, having no rival
		rivals := []*job{gpus(8, hour).declares(hour), gpus(8, hour).declares(hour).pays(99), gpus(8, minute).declares(minute)}
		for _, j := range rivals {
			r.submit(1, j)
		}
		r.drain()
		wantStart(t, rivals[want], 2*hour, 2*hour)
	}
}

func TestSlowdownLearnsWhoOverstates(t *testing.T) {
	r, overstater := newRig(gpuNodes(1), policy.AdmitAll{}, Slowdown), &cluster.Name{Text: "cautious"}
	overstated := func() *job {
		j := gpus(8, minute).declares(10 * hour)
		j.Customer = overstater
		return j
	}
	r.submit(0, overstated())
	r.submit(0, gpus(8, hour).declares(hour))
	r.submit(0, gpus(8, hour).declares(hour))
	second := r.submit(0, overstated())
	r.drain()
	wantStart(t, second, hour+minute, hour+minute)
}

func TestSlowdownPutsTheBrieferFirstOnAnyTimeScale(t *testing.T) {
	for _, unit := range []cluster.Millis{minute, hour, 24 * hour} {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, Slowdown)
		honest := func(units cluster.Millis) *job { return r.submit(0, gpus(8, units*unit).declares(units*unit)) }
		honest(4)
		honest(4) // holds the reservation
		long, brief := honest(8), honest(1)
		r.drain()
		wantStart(t, brief, 8*unit, 8*unit)
		wantStart(t, long, 9*unit, 9*unit)
	}
}

func TestARestartNeedsOnlyTheRequests(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(4, hour).declares(hour))
		large, brief := r.submit(0, gpus(8, hour).declares(hour)), r.submit(0, gpus(1, hour).declares(9*hour).waitsFor(minute))
		r.Line, r.now = New(r.engine, d), 2*minute
		r.Join(0, &large.Request, 1)
		r.Join(0, &brief.Request, 2)
		r.serve()
		if intruder := r.submit(3*minute, gpus(1, 9*hour).waitsFor(0)); intruder.ran() || brief.verdict != engine.NoRoom {
			t.Errorf("the intruder is %s, and the one whose patience ended is %s", intruder.verdict, brief.verdict)
		}
		r.drain()
		wantStart(t, large, hour, hour)
	})
}

func TestAFullLineSaysSo(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, FCFS)
	request := &r.submit(0, gpus(8, hour)).Request
	for ticket := range int64(MaxWaiting) {
		r.Join(0, request, ticket)
	}
	if j := r.submit(0, gpus(1, hour)); j.settled != 0 || !strings.HasSuffix(j.why, "the line is full, with 1000000 waiting") {
		t.Errorf("%s at %d: %s", j.verdict, j.settled, j.why)
	}
}

func TestShapesOutOfViewGetTheirTurnInALull(t *testing.T) {
	forEach(t, backfilling, func(t *testing.T, d Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, gpus(4, 100*hour).declares(100*hour))
		r.submit(0, gpus(4, hour).declares(hour))
		var fitting []*job
		for i := range 4 * groupsInView {
			j := gpus(8, hour)
			if i%groupsInView == 7 {
				j = gpus(1, 9*hour).declares(9 * hour)
				fitting = append(fitting, j)
			}
			j.Demand[0] += cluster.Amount(i)
			r.submit(0, j)
		}
		r.until(2 * hour)
		for _, j := range fitting {
			wantStart(t, j, hour, hour+4*turnInLull)
		}
	})
}
