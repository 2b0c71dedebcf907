package mdp

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Evaluate returns what a fresh policy earns per node-hour in the long run, free of noise.
// Its decisions must depend only on what the nodes hold. Unless it is a Placer, it is run
// through policy.ByContents. It is the yardstick by which tests judge each training method.
func Evaluate(ctx context.Context, s *workload.Scenario, p policy.Policy) (float64, error) {
	x, err := New(s, p.Needs().Placement)
	if err != nil {
		return 0, err
	}
	return x.Revenue(ctx, x.PlanOf(p))
}

// PlanOf asks a fresh policy, in a real scheduler, for its decision in every state; see Evaluate.
func (x *Space) PlanOf(p policy.Policy) Plan {
	if _, places := p.(policy.Placer); !places {
		p = policy.ByContents(p)
	}
	stage := stage{
		Space: x, scheduler: scheduler.New(scheduler.Config{Cluster: x.spec, Policy: p}),
		shown: make([]int32, x.spec.Nodes()), allocations: make([][]place.AllocationID, x.spec.Nodes()*len(x.Types)),
	}
	plan := slices.Repeat(Plan{None}, len(x.seatings))
	for s := range State(x.Len()) {
		stage.show(s)
		for i, t := range x.Types {
			decision := stage.scheduler.Try(0, &t.Request)
			if decision.Verdict != cluster.Admitted {
				continue
			}
			for _, option := range x.seatingsOf(s, i) {
				if option.filling == stage.shown[decision.Seats[0].Node] {
					plan[int(s)*len(x.Types)+i] = option.to
				}
			}
		}
	}
	return plan
}

// A stage sets a scheduler to one state after another.
type stage struct {
	*Space
	scheduler   *scheduler.Scheduler
	shown       []int32                // by node, its filling
	allocations [][]place.AllocationID // by node and then by type
}

func (g *stage) show(s State) {
	filled := make([]int, len(g.groups))
	for _, r := range g.states[s] {
		contents := g.fillings[r.filling].Contents
		for range r.nodes {
			node := g.groups[contents.Group].firstNode + filled[contents.Group]
			filled[contents.Group]++
			g.shown[node] = r.filling
			g.fill(place.NodeID(node), contents.Copies)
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
