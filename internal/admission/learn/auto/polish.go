package auto

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/replay/sim"
)

// blockRuns runs share their requests, and in them each lever is down, still and up equally often.
const blockRuns = 6

// polish pulls all levers at once, at random, and finds each one's effect by regression: every
// run then informs every lever, which one-at-a-time trials cannot afford at this noise.
func (t *trainer) polish(ctx context.Context, trial sim.Trial, p *policy.Reserve, levers []lever, step, budgetShare float64) *policy.Reserve {
	blocks := int(budgetShare * t.Budget / (blockRuns * trial.Events()))
	if len(levers) == 0 || blocks*(blockRuns-1) < 2*len(levers)+4 {
		return p
	}
	seed := t.nextSeed()
	random, pulls := seed.Random(), mat.NewDense(blocks*blockRuns, len(levers), nil)
	for block := range blocks {
		for d := range levers {
			for i, turn := range random.Perm(blockRuns) {
				pulls.Set(block*blockRuns+i, d, float64(turn%3-1))
			}
		}
	}
	pulled := func(amounts []float64) *policy.Reserve {
		moved := clone(p)
		for d, l := range levers {
			l.pull(moved, amounts[d], step)
		}
		return moved
	}
	revenues := t.run(trial, blocks*blockRuns, func(i int) float64 {
		return trial.Revenue(ctx, pulled(pulls.RawRowView(i)).New(), seed.Child(i/blockRuns))
	})
	if ctx.Err() != nil {
		return p
	}
	return pulled(bestPulls(pulls, revenues))
}

// bestPulls fits revenue = Σ_d slope_d × pull_d − bend_d × pull_d² within each block, and returns
// the pulls near the top of each parabola. Noise holds a lever still.
func bestPulls(pulls *mat.Dense, revenues scores) []float64 {
	runs, levers := pulls.Dims()
	design, centred := mat.NewDense(runs, 2*levers, nil), mat.NewVecDense(runs, nil)
	for i := range runs {
		centred.SetVec(i, revenues[i]-stat.Mean(revenues[i/blockRuns*blockRuns:][:blockRuns], nil))
		for d, pull := range pulls.RawRowView(i) {
			design.Set(i, 2*d, pull)
			design.Set(i, 2*d+1, 2.0/3-pull*pull)
		}
	}
	best := make([]float64, levers)
	var fit, residuals mat.VecDense
	if fit.SolveVec(design, centred) != nil {
		return best
	}
	residuals.MulVec(design, &fit)
	residuals.SubVec(&residuals, centred)
	freedom := runs - runs/blockRuns - 2*levers
	slopeError := math.Sqrt(mat.Dot(&residuals, &residuals) / float64(freedom) / (float64(runs) * 2 / 3))
	for d := range best {
		slope, bend := fit.AtVec(2*d), fit.AtVec(2*d+1)
		if math.Abs(slope) > slopeError {
			best[d] = min(max(slope/(2*max(bend, 0)+2*slopeError), -1), 1)
		}
	}
	return best
}
