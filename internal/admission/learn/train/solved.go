package train

import (
	"context"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// Solved returns auto's table for a scenario that it solves exactly, in at most that many states.
// It returns nil for any other, and where admit-all earns as much.
func Solved(ctx context.Context, s *workload.Scenario, placement place.Rule, mostStates int) *policy.Table {
	o := setup.Options{Placement: placement, Progress: func(float64) {}}
	if _, err := mdp.Count(s, placement, mostStates); err != nil || !solvable(s, o) {
		return nil
	}
	rule, _ := solveWithPlacement(ctx, s, o)
	table, _ := rule.(*policy.Table)
	return table
}
