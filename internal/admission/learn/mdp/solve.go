package mdp

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/usher/usher/internal/admission/core/policy"
)

// Plan is a policy: by state and then by type, the state that an arrival leads to, or None.
type Plan []State

// Goal is what Solve maximises, and over what.
type Goal struct {
	// Discount is γ, what a reward an hour from now counts for. 1 asks for the long-run average.
	Discount float64
	// ChooseNodes lets the policy pick the node as well.
	ChooseNodes bool
}

const tolerance = 1e-8

// AdmitAll returns the plan that refuses nothing.
func (x *Space) AdmitAll() Plan {
	plan := make(Plan, len(x.seatings))
	for k := range plan {
		plan[k] = x.Placed(State(k/len(x.Types)), k%len(x.Types))
	}
	return plan
}

// Solve finds the optimal plan by policy iteration from admit-all. Each round is at least as good
// as the one before, and the latest is returned once ctx is done.
func (x *Space) Solve(ctx context.Context, goal Goal, progress func(share float64)) (Plan, error) {
	const mostRounds = 200
	plan, values := x.AdmitAll(), make([]float64, x.Len())
	for round := range mostRounds {
		err := x.newChain(plan, -math.Log(goal.Discount)).solve(ctx, values, tolerance)
		if errors.Is(err, errUnsettled) {
			return nil, err
		}
		if ctx.Err() != nil || !x.Improve(plan, values, goal.ChooseNodes) {
			progress(1)
			return plan, nil //nolint:nilerr // cancellation keeps the best so far
		}
		progress(1 - math.Pow(0.7, float64(round+1))) // it seldom takes ten rounds
	}
	return nil, errUnsettled
}

// Improve makes each decision of plan the best by the values of the states, as in equation (5),
// and reports whether any changed. A near tie is left alone, so that rounding cannot cause a cycle.
func (x *Space) Improve(plan Plan, values []float64, chooseNodes bool) bool {
	margin := 0.0
	for i := range x.Types {
		margin = max(margin, 10*tolerance*x.Reward(i))
	}
	var changed atomic.Bool
	inBlocks(x.Len(), func(from, to int) {
		for k := from * len(x.Types); k < to*len(x.Types); k++ {
			s, reward := k/len(x.Types), x.Reward(k%len(x.Types))
			worth := func(next State) float64 {
				if next == None {
					return values[s]
				}
				return reward + values[next]
			}
			consider := func(next State) {
				if worth(next) > worth(plan[k])+margin {
					plan[k] = next
					changed.Store(true)
				}
			}
			for _, option := range x.seatings[k] {
				if consider(option.to); !chooseNodes {
					break
				}
			}
			consider(None)
		}
	})
	return changed.Load()
}

// Table returns a plan as a rule.
func (x *Space) Table(plan Plan) *policy.Table {
	table := &policy.Table{Placement: x.placement}
	for i, t := range x.Types {
		row := policy.TableType{Name: t.Name()}
		var admitted, refused []State
		for s := range State(x.Len()) {
			seatings, to := x.seatingsOf(s, i), plan[int(s)*len(x.Types)+i]
			switch {
			case len(seatings) == 0:
			case to == None:
				refused = append(refused, s)
			default:
				admitted = append(admitted, s)
				if k := slices.IndexFunc(seatings, func(option seating) bool { return option.to == to }); k > 0 {
					if row.Seats == nil {
						row.Seats = map[string]string{}
					}
					row.Seats[x.spell(s)] = x.fillings[seatings[k].filling].String()
				}
			}
		}
		row.States, row.Admit = len(admitted)+len(refused), len(admitted) >= len(refused)
		exceptions := admitted
		if row.Admit {
			exceptions = refused
		}
		for _, s := range exceptions {
			row.Except = append(row.Except, x.spell(s))
		}
		slices.Sort(row.Except)
		table.Types = append(table.Types, row)
	}
	return table
}

func (x *Space) spell(s State) string { return string(policy.AppendState(nil, x.Nodes(s))) }

// Nodes returns what the nodes hold in a state.
func (x *Space) Nodes(s State) []policy.Alike {
	nodes := make([]policy.Alike, len(x.states[s]))
	for k, r := range x.states[s] {
		nodes[k] = policy.Alike{Contents: x.fillings[r.filling].Contents, Nodes: int(r.nodes)}
	}
	return nodes
}

// Revenue returns what a plan earns per node-hour in the long run.
func (x *Space) Revenue(ctx context.Context, plan Plan) (float64, error) {
	c, values := x.newChain(plan, 0), make([]float64, x.Len())
	if err := c.solve(ctx, values, tolerance); err != nil {
		return 0, err
	}
	return c.anchor * values[0] / float64(x.spec.Nodes()), nil
}
