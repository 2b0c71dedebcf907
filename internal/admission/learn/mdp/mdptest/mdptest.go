// Package mdptest finds what any policy earns on a few nodes, free of noise.
// It is the yardstick by which tests judge each training method.
package mdptest

import (
	"cmp"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/mdp"
)

// Revenue returns what a fresh policy earns per node-hour in the long run.
// Its decisions must depend only on what the nodes hold.
func Revenue(t testing.TB, s *workload.Scenario, p policy.Policy) float64 {
	t.Helper()
	x, err := mdp.New(s, p.Needs().Placement)
	if err != nil {
		t.Fatal(err)
	}
	revenue, err := x.Revenue(t.Context(), PlanOf(x, s.Cluster, p))
	if err != nil {
		t.Fatal(err)
	}
	return revenue
}

// PlanOf asks a fresh policy, in a real scheduler, for its decision in every state.
// One that does not choose nodes itself gets those that a table would take.
func PlanOf(x *mdp.Space, spec *cluster.Spec, p policy.Policy) mdp.Plan {
	if _, places := p.(policy.Placer); !places {
		p = placedByTable{p, x.Table(x.AdmitAll()).New().(table)}
	}
	g := stage{
		Space: x, scheduler: scheduler.New(scheduler.Config{Cluster: spec, Policy: p}),
		shown: make([]policy.Alike, spec.Nodes()), allocations: make([][]place.AllocationID, spec.Nodes()*len(x.Types)),
	}
	named := map[string]mdp.State{}
	for s := range mdp.State(x.Len()) {
		named[string(policy.AppendState(nil, x.Nodes(s)))] = s
	}
	var plan mdp.Plan
	for s := range mdp.State(x.Len()) {
		g.show(s)
		for i, t := range x.Types {
			to := mdp.None
			if decision := g.scheduler.Try(0, &t.Request); decision.Verdict == cluster.Admitted {
				after := slices.Clone(g.shown)
				seat := &after[decision.Seats[0].Node]
				seat.Copies = slices.Clone(seat.Copies)
				seat.Copies[i]++
				to = named[string(policy.AppendState(nil, after))]
			}
			plan = append(plan, to)
		}
	}
	return plan
}

type table interface {
	Place(*policy.State, *cluster.Request) place.NodeID
	policy.Watcher
}

// placedByTable breaks ties between nodes by what they hold, and not by their numbers.
type placedByTable struct {
	policy.Policy
	table
}

func (p placedByTable) Started(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.table.Started(s, r, seats, start)
	if watcher, watches := p.Policy.(policy.Watcher); watches {
		watcher.Started(s, r, seats, start)
	}
}

func (p placedByTable) Ended(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.table.Ended(s, r, seats, start)
	if watcher, watches := p.Policy.(policy.Watcher); watches {
		watcher.Ended(s, r, seats, start)
	}
}

// A stage sets a scheduler to one state after another.
type stage struct {
	*mdp.Space
	scheduler   *scheduler.Scheduler
	shown       []policy.Alike         // by node
	allocations [][]place.AllocationID // by node and then by type
}

// show relies on the groups being runs of nodes, in order.
func (g *stage) show(s mdp.State) {
	nodes, node := g.Nodes(s), place.NodeID(0)
	slices.SortStableFunc(nodes, func(a, b policy.Alike) int { return cmp.Compare(a.Group, b.Group) })
	for _, alike := range nodes {
		for range alike.Nodes {
			g.shown[node] = policy.Alike{Contents: alike.Contents, Nodes: 1}
			g.fill(node, alike.Copies)
			node++
		}
	}
}

func (g *stage) fill(node place.NodeID, copies []int32) {
	allocations := g.allocations[int(node)*len(g.Types):]
	for i, wanted := range copies {
		for last := len(allocations[i]) - 1; last >= int(wanted); last-- {
			g.scheduler.End(0, allocations[i][last])
			allocations[i] = allocations[i][:last]
		}
	}
	for i, wanted := range copies {
		for r := &g.Types[i].Request; len(allocations[i]) < int(wanted); {
			seats := []place.Seat{g.scheduler.Fleet().SeatOn(node, r.Demand)}
			allocations[i] = append(allocations[i], g.scheduler.Adopt(0, place.Allocation{Request: r, Seats: seats}, 0))
		}
	}
}
