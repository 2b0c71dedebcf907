package mdp

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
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

// PlanOf asks a fresh policy, in a real engine, for its decision in every state; see Evaluate.
func (x *Space) PlanOf(p policy.Policy) Plan {
	if _, places := p.(policy.Placer); !places {
		p = policy.ByContents(p)
	}
	stage := stage{
		Space: x, engine: engine.New(x.spec, p),
		shown: make([]int32, x.spec.Nodes()), leases: make([][]engine.Lease, x.spec.Nodes()*len(x.Types)),
	}
	plan := slices.Repeat(Plan{None}, len(x.seatings))
	var decision engine.Decision
	for s := range State(x.Len()) {
		stage.show(s)
		for i, t := range x.Types {
			if stage.engine.Decide(0, &t.Request, &decision); decision.Verdict != engine.Admitted {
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

// A stage sets an engine to one state after another.
type stage struct {
	*Space
	engine *engine.Engine
	shown  []int32          // by node, its filling
	leases [][]engine.Lease // by node and then by type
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
	leases := g.leases[int(node)*len(g.Types):]
	for i, wanted := range copies {
		for last := len(leases[i]) - 1; last >= int(wanted); last-- {
			g.engine.Release(0, leases[i][last])
			leases[i] = leases[i][:last]
		}
	}
	for i, wanted := range copies {
		for r := &g.Types[i].Request; len(leases[i]) < int(wanted); {
			seats := []place.Seat{g.engine.Fleet().SeatOn(node, r.Demand)}
			leases[i] = append(leases[i], g.engine.Restore(engine.Running{Request: r, Seats: seats}))
		}
	}
}
