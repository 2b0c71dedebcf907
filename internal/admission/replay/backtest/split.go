package backtest

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
)

// GainSplit has the two parts of a gain, as shares of the revenue that it is measured against.
type GainSplit struct {
	// PlacementShare is what admitting all that fits gains, with the policy's placement.
	PlacementShare float64 `json:"placement_share"`
	// AdmissionShare is the rest, which comes of whom the policy admits, evicts and serves first.
	AdmissionShare float64 `json:"admission_share"`
}

// split gives each gain its parts.
func (r *Result) split(ctx context.Context, chosen, admitAll *side) error {
	placed, err := chosen.placements.revenue(ctx, admitAll)
	if err != nil {
		return err
	}
	if !r.IsBaseline {
		r.GainSplit = splitGain(r.Revenue, placed, r.AdmitAll.Revenue)
	}
	if facts := r.Recorded; facts != nil && facts.Gain != nil {
		facts.GainSplit = splitGain(r.Revenue, placed, facts.Revenue)
	}
	return nil
}

func splitGain(revenue, placedRevenue, against float64) *GainSplit {
	if against < negligibleRevenue {
		return nil
	}
	return &GainSplit{(placedRevenue - against) / against, (revenue - placedRevenue) / against}
}

// placements is the Learner that admits all that fits, and places as another side did at each arrival.
type placements struct {
	frozen
	steps    []placementStep
	arrivals int
}

// A placementStep is a policy's placement, from a row on.
type placementStep struct {
	row    int
	policy policy.Policy
}

func (p *placements) add(row int, fresh policy.Policy) {
	p.steps = append(p.steps, placementStep{row, policy.PlacementOnly(fresh)})
}

func (p *placements) Retune(context.Context, cluster.Millis, *scheduler.Scheduler) (why string, err error) {
	for len(p.steps) > 0 && p.steps[0].row <= p.arrivals {
		p.policy, p.steps[0], p.steps, why = p.steps[0].policy, placementStep{}, p.steps[1:], "the policy changed"
	}
	p.arrivals++
	return why, nil
}

// revenue replays the history, unless the placement was always admit-all's.
func (p *placements) revenue(ctx context.Context, admitAll *side) (float64, error) {
	placed := admitAll
	if slices.ContainsFunc(p.steps, func(s placementStep) bool { return s.policy != baseline }) {
		p.policy = baseline
		placed = admitAll.newSide(p, terms.Observed, queue.EASY)
		if err := placed.play(ctx); err != nil {
			return 0, err
		}
	}
	revenue := 0.0 // summed as an Outcome's is, so that the same decisions give a part of exactly 0
	for _, group := range placed.types {
		revenue += tallyOf(&placed.run.Tally, &placed.run.Tally.ByType[group.index]).Revenue
	}
	return revenue, nil
}
