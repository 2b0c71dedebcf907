package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
	"github.com/usher/usher/internal/admission/core/terms"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func TestSchedulerAgreesWithAScanOfTheNodes(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 5, 63, 64, 70}), 1, 3).Draw(t, "nodes by pool")
		h := newHistory(t, numeric.Seed(rapid.Uint64().Draw(t, "seed")), counts, rapid.IntRange(1, 4).Draw(t, "resources"))
		h.setPolicy(place.Rule(rapid.IntRange(0, 3).Draw(t, "rule")))
		h.evictableCopies = rapid.SampledFrom([]int{0, 1, 7}).Draw(t, "most copies of an evictable request")
		h.scatter(rapid.IntRange(0, 6).Draw(t, "requests a node"))
		for range rapid.IntRange(1, 300).Draw(t, "steps") {
			h.step()
			h.audit()
		}
	})
}

// Pools of like size share an index, and a selector then picks out some of its nodes.
func TestSchedulerAgreesWithAScanOfManySmallPools(t *testing.T) {
	for seed := range 12 {
		counts := slices.Repeat([]int{1, 1, 1 + seed%4*3}, []int{5, 40, 150, 400}[seed/3])
		h := newHistory(t, numeric.Seed(seed), counts, 1+seed%3)
		for rule := range place.Rule(4) {
			h.setPolicy(rule)
			h.scatter(2)
			for range 150 {
				h.step()
			}
			h.audit()
		}
	}
}

// The index keeps 64 nodes to a word and 2,048 to a block, and has more levels past 20,480.
func TestSchedulerAgreesWithAScanOfLargePools(t *testing.T) {
	for seed, counts := range [][]int{{1023, 2}, {2048}, {2100, 1100}, {2047}, {4200}, {21_000}, slices.Repeat([]int{700}, 12)} {
		h := newHistory(t, numeric.Seed(seed), counts, 1+seed%3)
		for rule := range place.Rule(4) {
			h.setPolicy(rule)
			h.scatter(2)
			for range 400_000 / h.spec.Nodes() {
				h.step()
			}
			h.audit()
		}
	}
}

// A history takes a scheduler and the model through the same random events.
type history struct {
	t         interface{ Fatalf(string, ...any) }
	random    *rand.Rand
	spec      *cluster.Spec
	scheduler *schedulertest.Driver
	model     model
	policy    *fickle
	running   []place.AllocationID
	// grain divides demands: coarse ones make ties, and fine ones near misses.
	grain cluster.Amount
	// least is added to every demand. Where it is above 0, and no one asks for the lowest
	// usages, the fleet keeps full nodes out of its index.
	least         cluster.Amount
	lowestWatched int
	// Half of the requests of up to evictableCopies are evictable.
	evictableCopies int
}

// A fickle policy refuses when told to, and counts what it sees running.
type fickle struct {
	policy.AdmitAll
	gauges  []cluster.Vector
	refuse  bool
	running int
}

func (p *fickle) Needs() policy.Needs { return policy.Needs{Placement: p.Placement, Gauges: p.gauges} }

func (p *fickle) Admit(*policy.State, *cluster.Request, []place.Seat) bool { return !p.refuse }

func (p *fickle) WhyNot(*policy.State, *cluster.Request, []place.Seat) string { return "not today" }

func (p *fickle) Started(*policy.State, *cluster.Request, []place.Seat, cluster.Millis) { p.running++ }

func (p *fickle) Ended(*policy.State, *cluster.Request, []place.Seat, cluster.Millis) { p.running-- }

func newHistory(t interface{ Fatalf(string, ...any) }, seed numeric.Seed, counts []int, resources int) *history {
	h := &history{t: t, random: seed.Random(), spec: &cluster.Spec{Resources: []string{"a", "b", "c", "d"}[:resources]}}
	h.grain = []cluster.Amount{cluster.Unit, cluster.Unit / 4, 1}[h.random.IntN(3)]
	h.least, h.lowestWatched = cluster.Unit*cluster.Amount(h.random.IntN(2)), max(h.random.IntN(9)-4, 0)
	for i, count := range counts {
		h.spec.Pools = append(h.spec.Pools, h.newPool(i, count))
	}
	h.scheduler, h.model.last = schedulertest.New(h.spec, policy.AdmitAll{}, nil), -1
	for i, count := range counts {
		for range count {
			h.model.nodes = append(h.model.nodes, emptyNode(&h.spec.Pools[i]))
		}
	}
	return h
}

// newPool draws the i-th pool. Most are like one of the first two, but for their labels and a little of their size.
func (h *history) newPool(i, count int) cluster.Pool {
	pool := cluster.Pool{Name: fmt.Sprint("pool", i), Count: count, Labels: map[string]string{"pool": fmt.Sprint(i), "rack": fmt.Sprint(i / 8)}}
	if zone := h.random.IntN(3); zone > 0 {
		pool.Labels["zone"] = fmt.Sprint(zone)
	}
	if like := h.random.IntN(5) / 2; like < min(len(h.spec.Pools), 2) {
		pool.Capacity, pool.Devices = slices.Clone(h.spec.Pools[like].Capacity), h.spec.Pools[like].Devices
		for j, amount := range pool.Capacity {
			if !slices.Contains(pool.Devices, j) {
				pool.Capacity[j] += amount / 16 * cluster.Amount(h.random.IntN(9)-4)
			}
		}
		return pool
	}
	for j := range h.spec.Resources {
		pool.Capacity = append(pool.Capacity, cluster.Unit*[]cluster.Amount{0, 2, 4, 4, 6, 6, 7, 8}[h.random.IntN(8)])
		if h.random.IntN(4) == 0 {
			pool.Devices = append(pool.Devices, j)
		}
	}
	return pool
}

func (h *history) check(holds bool, what string, got, want any) {
	if !holds {
		h.t.Fatalf("%s under %s: got %v, want %v\npools: %v", what, h.model.rule, got, want, h.spec.Pools)
	}
}

// demand draws amounts that are 0 or at least a quarter, so that the model can count copies.
func (h *history) demand() cluster.Vector {
	demand := make(cluster.Vector, len(h.spec.Resources))
	for j := range demand {
		most := cluster.Unit * []cluster.Amount{0, 1, 1, 3, 3, 7}[h.random.IntN(6)]
		if amount := cluster.Amount(h.random.Int64N(int64(most/h.grain)+1)) * h.grain; amount >= cluster.Unit/4 {
			demand[j] = amount
		}
		demand[j] += h.least
	}
	return demand
}

func (h *history) setPolicy(rule place.Rule) {
	h.policy, h.model.rule = &fickle{AdmitAll: policy.AdmitAll{Placement: rule}}, rule
	for range h.random.IntN(3) {
		if shape := h.demand(); slices.Max(shape) > 0 {
			h.policy.gauges = append(h.policy.gauges, shape)
		}
	}
	h.scheduler.SetPolicy(0, h.policy, terms.Enforced)
}

// scatter seats requests on random nodes, to reach full and ragged states quickly.
func (h *history) scatter(perNode int) {
	for range perNode * len(h.model.nodes) {
		id, r := h.random.IntN(len(h.model.nodes)), &cluster.Request{Demand: h.demand(), Count: 1}
		r.Evictable = h.evictableCopies > 0 && h.random.IntN(2) == 0
		devices, fits := h.model.nodes[id].seat(r.Demand)
		got := h.scheduler.Fleet().Fits(place.NodeID(id), r)
		h.check(got == (fits && !h.model.nodes[id].closed), "Fits", got, !got)
		if fits {
			seats := []place.Seat{{Node: place.NodeID(id), Devices: devices}}
			h.started(h.scheduler.Adopt(0, place.Allocation{Request: r, Seats: seats}, 0), seats, r.Demand)
		}
	}
}

func (h *history) started(id place.AllocationID, seats []place.Seat, demand cluster.Vector) {
	h.model.change(seats, demand, 1)
	h.running, h.model.last = append(h.running, id), int(seats[len(seats)-1].Node)
}

func (h *history) step() {
	switch dice := h.random.IntN(100); {
	case dice < 1 && len(h.model.nodes) < 1000:
		h.setPolicy(place.Rule(h.random.IntN(4)))
	case dice < 4:
		pool, name := &h.spec.Pools[h.random.IntN(len(h.spec.Pools))], fmt.Sprint("late", len(h.model.nodes))
		if h.random.IntN(2) == 0 {
			pool = new(h.newPool(len(h.model.nodes), 1))
		}
		got := h.scheduler.Fleet().Name(h.scheduler.AddNode(0, name, pool, true))
		h.check(got == name, "name", got, name)
		h.model.nodes = append(h.model.nodes, emptyNode(pool))
	case dice < 10:
		id, open := h.random.IntN(len(h.model.nodes)), h.random.IntN(2) == 0
		h.scheduler.SetOpen(0, place.NodeID(id), open)
		h.model.nodes[id].closed = !open
	case dice < 40 && len(h.running) > 0:
		i := h.random.IntN(len(h.running))
		ended := h.scheduler.Fleet().Lookup(h.running[i])
		h.model.change(ended.Seats, ended.Request.Demand, -1)
		h.scheduler.End(0, h.running[i])
		h.running = slices.Delete(h.running, i, i+1)
	default:
		h.arrive()
	}
}

// partialSeats returns the seats of those copies of r that find room, which a decision keeps only if all do.
func (h *history) partialSeats(r *cluster.Request) (seats []place.Seat) {
	p := h.scheduler.Fleet().Place(r, place.Method{Previous: h.scheduler.LastNode()})
	defer p.Undo()
	for _, b := range p.Batches() {
		seats = append(seats, slices.Repeat([]place.Seat{b.Seat}, b.Copies)...)
	}
	return seats
}

func (h *history) arrive() {
	w := &wish{Request: cluster.Request{Demand: h.demand(), Count: []int{1, 1, 1, 1, 2, 7}[h.random.IntN(6)]}}
	some := h.model.nodes[h.random.IntN(len(h.model.nodes))].pool.Labels
	switch h.random.IntN(10) {
	case 0, 1:
		w.selects("zone", "=", []string{"1", "2"}[:1+h.random.IntN(2)]...)
	case 2:
		w.selects("pool", "=", some["pool"])
	case 3:
		w.selects("rack", "=", some["rack"])
	case 4:
		w.selects("rack", "!=", some["rack"])
	}
	h.policy.refuse = h.random.IntN(10) == 0
	w.Evictable = w.Count <= h.evictableCopies && h.random.IntN(2) == 0
	if h.evictableCopies > 0 && !w.Evictable && !h.fitsWithout(w, nil) && h.fitsWithout(w, h.evictables()) {
		h.arriveEvicting(w)
		return
	}
	tried := h.scheduler.Try(0, &w.Request)
	found, missing := h.scheduler.Found()

	seats, whenEmpty, verdict := h.model.seats(w), h.model.copiesWhenEmpty(w), cluster.Admitted
	switch {
	case whenEmpty < w.Count:
		verdict = cluster.TooLarge
	case len(seats) < w.Count:
		verdict = cluster.NoRoom
	case h.policy.refuse:
		verdict = cluster.Refused
	}
	h.check(tried.Verdict == verdict, "verdict", tried.Verdict, verdict)
	h.check(missing == w.Count-len(seats), "copies without room", missing, w.Count-len(seats))
	if missing > 0 {
		found = h.partialSeats(&w.Request)
	}
	h.check(slices.Equal(found, seats), fmt.Sprint("seats of ", w.Demand), found, seats)
	for _, count := range []int{max(whenEmpty, 1), whenEmpty + 1} {
		gang := w.Request
		gang.Count = count
		got := h.scheduler.Fleet().CouldHold(&gang)
		h.check(got == (count <= whenEmpty), fmt.Sprint("CouldHold of ", count), got, !got)
	}
	why := tried.Explain()
	h.check(why != "" && !strings.Contains(why, "  "), "explanation", why, "a whole sentence")
	for k, shape := range h.policy.gauges {
		h.checkSlotsLost(k, shape, seats, w.Demand)
	}
	// A dry run must leave no trace, which the next audit checks.
	if h.random.IntN(10) == 0 {
		return
	}
	answer := h.scheduler.Ask(0, &w.Request)
	h.check(answer.Verdict == verdict && (answer.Allocation != place.NoAllocation) == (verdict == cluster.Admitted), "Submit", answer, verdict)
	if verdict == cluster.Admitted {
		h.check(slices.Equal(answer.Seats, seats), "seats taken", answer.Seats, seats)
		h.started(answer.Allocation, seats, w.Demand)
	}
}
