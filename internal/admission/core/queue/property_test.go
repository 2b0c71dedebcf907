package queue_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/testrun"
)

func drawCluster(t *rapid.T) *cluster.Spec {
	spec := &cluster.Spec{Resources: []string{"cpu", "gpu"}}
	for _, zone := range []string{"a", "b"} {
		spec.Pools = append(spec.Pools, cluster.Pool{
			Name: zone, Count: rapid.IntRange(1, 3).Draw(t, "nodes"), Devices: []int{1}, Labels: map[string]string{"zone": zone},
			Capacity: cluster.Vector{8 * cluster.Unit, cluster.Amount(rapid.IntRange(1, 4).Draw(t, "gpus")) * cluster.Unit},
		})
	}
	return spec
}

// drawJobs declares lifetimes truly or above, or if not honest, anyhow or not at all.
func drawJobs(t *rapid.T, honest bool) []job {
	jobs, at := make([]job, rapid.IntRange(20, 80).Draw(t, "jobs")), cluster.Millis(0)
	minutes := func(label string, most int) cluster.Millis {
		return cluster.Millis(rapid.IntRange(0, most).Draw(t, label)) * minute
	}
	for i := range jobs {
		j := gpus(rapid.SampledFrom([]float64{0, 0.25, 0.5, 0.75, 1, 2, 4}).Draw(t, "gpu"), minutes("lifetime", 200))
		j.Demand[0] *= cluster.Amount(rapid.IntRange(0, 8).Draw(t, "cpu"))
		j.Selector, _ = cluster.ParseSelector(rapid.SampledFrom([]string{"", "", "zone=a", "zone=b"}).Draw(t, "selector"))
		j.times(rapid.SampledFrom([]int{1, 1, 1, 2, 3, 6}).Draw(t, "count")).pays(float64(rapid.IntRange(0, 3).Draw(t, "price")))
		j.waitsFor(rapid.SampledFrom([]cluster.Millis{forever, forever, 0, 30 * minute, 3 * hour}).Draw(t, "patience"))
		if j.declares(minutes("declared", 100)); honest {
			j.DeclaredLifetime += j.lifetime + 1
		}
		at += minutes("gap", 8)
		jobs[i] = job{Request: j.Request, lifetime: j.lifetime, arrival: at}
	}
	return jobs
}

func (r *rig) play(jobs []job) []job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		r.submit(jobs[i].arrival, &jobs[i])
	}
	r.drain()
	return jobs
}

// audit recounts what is in use at each start, without the fleet's books.
func audit(t *rapid.T, spec *cluster.Spec, jobs []job, usable cluster.Vector) {
	fleet := place.New(spec, place.FirstFit)
	for _, starter := range jobs {
		cpus, devices, inAll := map[place.NodeID]cluster.Amount{}, map[[2]int]cluster.Amount{}, cluster.Vector{0, 0}
		for _, j := range jobs {
			if !j.ran() || j.settled > starter.settled || j.settled+j.lifetime <= starter.settled {
				continue
			}
			for _, seat := range j.seats {
				pool, got := fleet.Pool(seat.Node), cluster.Amount(0)
				for _, device := range seat.DeviceNumbers() {
					key, share := [2]int{int(seat.Node), device}, min(j.Demand[1], cluster.Unit)
					if got, devices[key] = got+share, devices[key]+share; devices[key] > cluster.Unit {
						t.Fatalf("device %v is overfull at %d", key, starter.settled)
					}
				}
				cpus[seat.Node] += j.Demand[0]
				inAll[0], inAll[1] = inAll[0]+j.Demand[0], inAll[1]+got
				if cpus[seat.Node] > pool.Capacity[0] || !pool.Accepts(&j.Request) || got != j.Demand[1] || len(j.seats) != j.Count {
					t.Fatalf("%+v is wrongly seated", j)
				}
			}
		}
		if !usable.Covers(inAll) {
			t.Fatalf("the headroom is in use at %d", starter.settled)
		}
	}
}

func drawHeadroom(t *rapid.T) workload.Terms {
	return workload.Terms{HeadroomNodes: rapid.IntRange(0, 1).Draw(t, "nodes of headroom")}
}

// drawRigs returns a cluster, what may be used of it beside the headroom, and a maker of like rigs for it.
func drawRigs(t *rapid.T) (spec *cluster.Spec, usable cluster.Vector, fresh func(queue.Discipline) *rig) {
	spec, held := drawCluster(t), drawHeadroom(t)
	p := choosy{leastPrice: float64(rapid.IntRange(0, 2).Draw(t, "least price"))}
	p.Placement = place.Rule(rapid.IntRange(0, 3).Draw(t, "placement"))
	for j, kept := range lp.Headroom(spec, held.HeadroomNodes) {
		usable = append(usable, spec.Capacity()[j]-kept)
	}
	return spec, usable, func(d queue.Discipline) *rig { return newRigUnder(held, spec, p, d) }
}

func drawDiscipline(t *rapid.T) queue.Discipline {
	return rapid.SampledFrom(disciplines).Draw(t, "discipline")
}

func TestEveryOutcomeIsSafeAndInTime(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		spec, usable, fresh := drawRigs(t)
		jobs, empty := fresh(drawDiscipline(t)).play(drawJobs(t, false)), place.New(spec, place.FirstFit)
		audit(t, spec, jobs, usable)
		for _, j := range jobs {
			copies := cluster.Amount(j.Count)
			couldRun := empty.CouldHold(&j.Request) && usable.Covers(cluster.Vector{copies * j.Demand[0], copies * j.Demand[1]})
			switch wait := j.settled - j.arrival; {
			case wait < 0, j.ran() && wait > j.Patience:
				t.Fatalf("settled out of time: %+v", j)
			case j.ran():
			case !couldRun && wait > 0, couldRun && j.Patience > 0 && wait != j.Patience+1:
				t.Fatalf("turned away at the wrong time: %+v", j)
			}
		}
	})
}

func TestNeitherTheFutureNorAQuestionChangesADecision(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		_, _, fresh := drawRigs(t)
		jobs, d := drawJobs(t, false), drawDiscipline(t)
		cut, asked := rapid.IntRange(1, len(jobs)-1).Draw(t, "cut"), fresh(d)
		asked.afterCommand = func() {
			asked.Try(asked.now, &jobs[cut].Request)
			if j := asked.jobs[len(asked.jobs)/2]; j.waiting != nil {
				asked.WhyWaiting(asked.now, j.waiting)
			}
		}
		whole := fresh(d).play(jobs)
		for i, j := range asked.play(jobs[:cut]) {
			w := whole[i]
			if min(j.settled, w.settled) < jobs[cut].arrival && (j.settled != w.settled || j.verdict != w.verdict || !slices.Equal(j.seats, w.seats)) {
				t.Fatalf("in the prefix %+v, in the whole %+v", j, w)
			}
		}
	})
}

func TestAReservationIsMetWhereDeclarationsHold(t *testing.T) {
	firm := []queue.Discipline{queue.Revenue, queue.EASY} // a learned order may hand a reservation on
	testrun.Property(t, func(t *rapid.T) {
		r := newRigUnder(drawHeadroom(t), drawCluster(t), policy.AdmitAll{}, rapid.SampledFrom(firm).Draw(t, "discipline"))
		promised := map[int64]cluster.Millis{}
		r.afterCommand = func() {
			if _, startAt, binds := r.Queue().Reservation(); binds {
				ticket := r.Queue().Holder().Ticket
				promised[ticket] = min(cmp.Or(promised[ticket], forever), startAt)
			}
		}
		jobs := r.play(drawJobs(t, true))
		for ticket, at := range promised {
			if jobs[ticket].settled > at {
				t.Fatalf("promised %d to %+v", at, jobs[ticket])
			}
		}
	})
}

func TestWithoutPatienceAQueueChangesNothing(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		_, _, fresh := drawRigs(t)
		jobs, queueless := drawJobs(t, false), fresh(nil)
		for i := range jobs {
			jobs[i].waitsFor(0)
		}
		want := queueless.play(jobs)
		if queueless.Queue() != nil {
			t.Fatal("a queue was opened, although none would wait")
		}
		for i, j := range fresh(drawDiscipline(t)).play(jobs) {
			if j.settled != j.arrival || j.verdict != want[i].verdict || !slices.Equal(j.seats, want[i].seats) {
				t.Fatalf("got %+v, want %+v", j, want[i])
			}
		}
	})
}

// textbookEASY schedules jobs of Count processors each, and returns their starts.
func textbookEASY(processors int, jobs []job) []cluster.Millis {
	starts, now, free := make([]cluster.Millis, len(jobs)), cluster.Millis(0), processors
	var running, waiting []int
	start := func(k int) {
		i := waiting[k]
		starts[i], free, running, waiting = now, free-jobs[i].Count, append(running, i), slices.Delete(waiting, k, k+1)
	}
	end := func(i int) cluster.Millis { return starts[i] + jobs[i].lifetime }
	due := func(i int) cluster.Millis { return max(starts[i]+jobs[i].DeclaredLifetime, now) }
	for next := 0; next < len(jobs) || len(running) > 0; {
		slices.SortFunc(running, func(a, b int) int { return cmp.Compare(end(a), end(b)) })
		if len(running) > 0 && (next == len(jobs) || end(running[0]) <= jobs[next].arrival) {
			now, free, running = end(running[0]), free+jobs[running[0]].Count, running[1:]
		} else {
			now, waiting, next = jobs[next].arrival, append(waiting, next), next+1
		}
		for len(waiting) > 0 && jobs[waiting[0]].Count <= free {
			start(0)
		}
		if len(waiting) == 0 {
			continue
		}
		slices.SortFunc(running, func(a, b int) int { return cmp.Compare(due(a), due(b)) })
		shadow, extra := now, free-jobs[waiting[0]].Count
		for _, i := range running {
			if extra < 0 || due(i) == shadow {
				shadow, extra = due(i), extra+jobs[i].Count
			}
		}
		for k := 1; k < len(waiting); k++ {
			j := &jobs[waiting[k]]
			if inTime := now+j.DeclaredLifetime <= shadow; j.Count <= free && (inTime || j.Count <= extra) {
				if !inTime {
					extra -= j.Count
				}
				start(k)
				k--
			}
		}
	}
	return starts
}

func TestEASYIsTheTextbooks(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		const processors = 16
		jobs := drawJobs(t, true) // the textbook kills what overruns
		for i := range jobs {
			j := &jobs[i]
			j.Demand, j.Selector = cluster.Vector{cluster.Unit}, nil
			j.lifetime += cluster.Millis(1 + i*i) // so that ends seldom tie, as their order is then open
			j.waitsFor(forever).times(rapid.IntRange(1, processors).Draw(t, "width")).declares(j.DeclaredLifetime + cluster.Millis(1+i*i))
		}
		spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "all", Count: 1, Capacity: cluster.Vector{processors * cluster.Unit}}}}
		want := textbookEASY(processors, jobs)
		for i, j := range newRig(spec, policy.AdmitAll{}, queue.EASY).play(jobs) {
			if j.settled != want[i] {
				t.Fatalf("job %d starts at %d, want %d", i, j.settled, want[i])
			}
		}
	})
}
