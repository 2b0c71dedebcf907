package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// Requests with several sets and spread, some evictable, never overfill a node or share a domain, and those that the
// cluster could hold and that wait for ever all start, under every order and placement rule.
func TestGangsKeepTheirConstraintsAndAllStart(t *testing.T) {
	for seed := range numeric.Seed(320) {
		discipline := queue.Disciplines[int(seed)%len(queue.Disciplines)]
		g := newGangs(t, seed, discipline)
		for row, now := 0, cluster.Millis(0); row < 60; row, now = row+1, now+g.minutes(10) {
			g.run.PassTo(now)
			r, lifetime := g.request(), cluster.Minute+g.minutes(60)
			r.DeclaredLifetime = []cluster.Millis{0, lifetime, lifetime / 3}[g.random.IntN(3)]
			if r.Patience == cluster.Forever && g.run.Fleet().CouldHold(r) {
				g.owed[row] = r
			}
			g.run.Arrive(now, r, replay.Job{Lifetime: lifetime, Row: row}, false)
		}
		g.run.PassTo(365 * cluster.Day)
		for row, r := range g.owed {
			g.fail("request %d never started: %+v", row, *r)
		}
		if used := g.run.Fleet().TotalUsed(); g.run.Waiting() > 0 || slices.Max(used) > 0 {
			g.fail("at the end %d wait, and %v is used", g.run.Waiting(), used)
		}
	}
}

// gangs plays random requests to a scheduler, and keeps its own count of what they use.
type gangs struct {
	fail    func(format string, args ...any)
	random  *rand.Rand
	run     *replay.Run
	used    map[place.NodeID][2]cluster.Amount
	domains map[string]bool          // of the request that is starting
	owed    map[int]*cluster.Request // by row, those that must yet start

	rowOf       map[place.AllocationID]int
	setsRunning map[int]int // by row
	victims     []int
}

func newGangs(t *testing.T, seed numeric.Seed, discipline queue.Discipline) *gangs {
	g := &gangs{random: seed.Random(), used: map[place.NodeID][2]cluster.Amount{}, owed: map[int]*cluster.Request{}}
	g.rowOf, g.setsRunning = map[place.AllocationID]int{}, map[int]int{}
	spec, rule := &cluster.Spec{Resources: []string{"cpu", "gpu"}}, place.Rule(g.random.IntN(4))
	for i := range 1 + g.random.IntN(4) {
		pool := cluster.Pool{Name: fmt.Sprint("pool", i), Count: 1 + g.random.IntN(3), Capacity: cluster.Vector{g.units(4, 8), g.units(0, 2)}}
		if rack := g.random.IntN(4); rack > 0 {
			pool.Labels = map[string]string{"rack": fmt.Sprint(rack)}
		}
		spec.Pools = append(spec.Pools, pool)
	}
	g.fail = func(format string, args ...any) {
		t.Fatalf("seed %d, %s, %s, on %+v: %s", seed, discipline, rule, spec.Pools, fmt.Sprintf(format, args...))
	}
	admits := policy.AdmitAll{Placement: rule}.New()
	if g.random.IntN(2) == 0 { // it too admits all, but chooses whom to evict
		eviction := &policy.Eviction{UsualCost: 2, Penalty: 1, MeanHours: 1, StayHours: 2}
		admits = (&policy.Reserve{Placement: rule, Prices: []float64{1, 1}, Tiers: []policy.Tier{{}}, StayHours: 1, Eviction: eviction}).New()
	}
	g.run = replay.New(scheduler.Config{Cluster: spec, Policy: admits, Discipline: discipline}, nil)
	g.run.Observer = g.observe
	return g
}

func (g *gangs) units(least, most int) cluster.Amount {
	return cluster.Unit * cluster.Amount(least+g.random.IntN(most-least+1))
}

func (g *gangs) minutes(most int) cluster.Millis {
	return cluster.Minute * cluster.Millis(g.random.IntN(most+1))
}

var gangType = &cluster.Name{Text: "gang"}

func (g *gangs) request() *cluster.Request {
	r := &cluster.Request{
		Type: gangType, Spread: []string{"", "", cluster.ByNode, "rack"}[g.random.IntN(4)],
		Patience: []cluster.Millis{0, 20 * cluster.Minute, cluster.Forever, cluster.Forever}[g.random.IntN(4)],
	}
	r.Evictable = g.random.IntN(3) == 0
	sets := make([]cluster.Set, 1+g.random.IntN(3))
	for k := range sets {
		sets[k] = cluster.Set{Demand: cluster.Vector{g.units(1, 5), g.units(0, 1) * cluster.Amount(g.random.IntN(2))}, Count: 1 + g.random.IntN(2), PricePerHour: 1}
		sets[k].Selector, _ = cluster.ParseSelector([]string{"", "", "", "rack=1|2", "rack!=1"}[g.random.IntN(5)])
	}
	r.Divide(sets)
	return r
}

func (g *gangs) observe(e *scheduler.Event, job *replay.Job) {
	if e.Kind == scheduler.Ended || e.Kind == scheduler.Evicted {
		g.count(e, -1)
		g.setsRunning[g.rowOf[e.Allocation]]--
	}
	if e.Kind == scheduler.Evicted {
		g.victims = append(g.victims, job.Row)
		if !e.Request.Evictable || e.By.Request.Evictable {
			g.fail("%+v evicts %+v", *e.By.Request, *e.Request)
		}
	}
	if e.Kind != scheduler.Started {
		return
	}
	g.count(e, 1)
	for _, row := range g.victims {
		if g.setsRunning[row] > 0 {
			g.fail("only a part of request %d was evicted", row)
		}
	}
	g.rowOf[e.Allocation] = job.Row
	g.setsRunning[job.Row]++
	if e.Set == 0 {
		g.domains = map[string]bool{}
	}
	for _, seat := range e.Seats {
		labels := g.run.Fleet().Pool(seat.Node).Labels
		domain := labels["rack"]
		if e.Whole.Spread == cluster.ByNode {
			domain = fmt.Sprint(seat.Node)
		}
		if !e.Request.Selector.Matches(labels) || e.Whole.Spread != "" && (domain == "" || g.domains[domain]) {
			g.fail("set %d of %+v is on %v", e.Set, *e.Whole, e.Seats)
		}
		g.domains[domain] = true
	}
	if e.IsLastSet() {
		delete(g.owed, job.Row)
	}
}

func (g *gangs) count(e *scheduler.Event, sign cluster.Amount) {
	if len(e.Seats) != e.Request.Count {
		g.fail("%d copies have the seats %v", e.Request.Count, e.Seats)
	}
	for _, seat := range e.Seats {
		used := g.used[seat.Node]
		for j, amount := range e.Request.Demand {
			used[j] += sign * amount
		}
		g.used[seat.Node] = used
		if !g.run.Fleet().Pool(seat.Node).Capacity.Covers(used[:]) {
			g.fail("node %d is overfull, with %v", seat.Node, used)
		}
	}
}
