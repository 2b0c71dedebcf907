package approx

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// Aggregation learns tables of aggregated states, as in Feldman et al., §3.3.
func Aggregation(ctx context.Context, s *workload.Scenario, o setup.Options) policy.Rule {
	p := newProblem(s, o)
	return p.choose(ctx, p.learn(ctx, newAggregation(p), learningShare*o.Budget))
}

// aggregation moves the cell of each visited state, at every level, towards the value that was
// seen to follow that state:
//
//	v_g(G_g(s)) ← (1 − β) v_g(G_g(s)) + β × (return − rents)
type aggregation struct {
	problem *problem
	rule    policy.Aggregation
	tables  []table
	paths   [walkers][]visit
	// rents and weights are small regressions of the returns: on booked hours, and on the levels.
	rents, weights *numeric.NonNegativeFit
}

type visit struct {
	reading                  []float64
	value, difference, hours float64
}

func newAggregation(p *problem) *aggregation {
	a := &aggregation{problem: p, rule: policy.Aggregation{StayHours: rounded(p.stayHours / 2), Levels: levelsOf(p)}}
	for _, j := range p.scarce() {
		a.rule.Rents = append(a.rule.Rents, policy.Rent{Resource: p.scenario.Cluster.Resources[j]})
	}
	_, measures := a.rule.Grids()
	a.rule.Frame = p.frame(measures)
	for _, l := range a.rule.Levels {
		a.tables = append(a.tables, table{make([]float64, len(l.Points)), map[string]float64{}, map[string]float64{}})
	}
	a.rents, a.weights = numeric.NewNonNegativeFit(len(a.rule.Rents)), numeric.NewNonNegativeFit(len(a.tables))
	return a
}

func (a *aggregation) valuer() *policy.Valuer { return a.rule.Valuer() }

func (a *aggregation) observe(walker int, v *policy.Valuer, s *step) {
	difference := s.reward
	if rate := a.problem.discountRate; rate > 0 {
		difference -= rate * s.hours * v.Value(s.probed)
	}
	for _, m := range s.moves {
		difference += m.weight * v.Rise(m.from, m.to)
	}
	a.paths[walker] = append(a.paths[walker], visit{slices.Clone(s.start), v.Value(s.start), difference, s.hours})
}

// returns ends the round's paths, and gives the λ-return of each state on them: its value
// plus the temporal differences that followed, fading with their distance.
func (a *aggregation) returns() (readings [][]float64, returns []float64) {
	const horizonStays = 0.25
	var gain, steps float64
	for _, path := range a.paths {
		for _, v := range path {
			gain, steps = gain+v.difference, steps+1
		}
	}
	for k, path := range a.paths {
		ahead := 0.0
		for _, v := range slices.Backward(path) {
			ahead = v.difference - gain/steps + ahead*math.Exp(-v.hours*(1/(horizonStays*a.problem.stayHours)+a.problem.discountRate))
			readings, returns = append(readings, v.reading), append(returns, v.value+ahead)
		}
		a.paths[k] = path[:0]
	}
	return readings, returns
}

func (a *aggregation) update(memory float64) {
	readings, returns := a.returns()
	if len(returns) == 0 {
		return
	}
	// The rents and weights go by the tables as they were before this round,
	// or a level would gain weight merely for having memorised this round's returns.
	grids, _ := a.rule.Grids()
	guesses := make([][]float64, len(grids))
	parallel.For(len(grids), func(g int) {
		guesses[g] = make([]float64, len(readings))
		for n, reading := range readings {
			guesses[g][n] = grids[g].Lookup(reading)
		}
	})
	a.fitRents(memory, readings, returns, guesses)

	const leastWeight = 0.02 // below which a level is not worth its look-ups
	for g, weight := range a.weights.Update(memory, guesses, returns) {
		if a.rule.Levels[g].Weight = min(weight, 1); weight < leastWeight {
			a.rule.Levels[g].Weight = 0
		}
	}
	// Values are relative, and a missing cell should count as an average one.
	floats.AddConst(-stat.Mean(returns, nil), returns)
	parallel.For(len(grids), func(g int) {
		if len(grids[g].Points) > 0 {
			a.tables[g].movePoints(&grids[g], memory, readings, returns, guesses[g])
		} else {
			a.tables[g].moveCells(&grids[g], memory, readings, returns)
		}
	})
}

// fitRents fits the rents to what the tables leave of the returns, and then takes them out of the returns.
func (a *aggregation) fitRents(memory float64, readings [][]float64, returns []float64, guesses [][]float64) {
	left := slices.Clone(returns)
	for g, guess := range guesses {
		floats.AddScaled(left, -a.rule.Levels[g].Weight, guess)
	}
	unbooked := make([][]float64, len(a.rule.Rents))
	for j := range unbooked {
		for _, reading := range readings {
			unbooked[j] = append(unbooked[j], -reading[j])
		}
	}
	for j, rent := range a.rents.Update(memory, unbooked, left) {
		a.rule.Rents[j].PerHour = rent
		floats.AddScaled(returns, -rent, unbooked[j])
	}
}

func (a *aggregation) snapshot() candidate {
	var rents []policy.Rent
	for _, rent := range a.rule.Rents {
		if rent.PerHour > 0 {
			rents = append(rents, policy.Rent{Resource: rent.Resource, PerHour: rounded(rent.PerHour)})
		}
	}
	var levels []policy.Level
	for _, l := range a.rule.Levels {
		if l.Weight > 0 {
			l.Points, l.Cells = slices.Clone(l.Points), maps.Clone(l.Cells)
			levels = append(levels, l)
		}
	}
	return func(s stretch) policy.Rule {
		rule := &policy.Aggregation{Rents: rents, StayHours: a.rule.StayHours}
		for _, l := range levels {
			rule.Levels = append(rule.Levels, stretched(l, s))
		}
		_, measures := rule.Grids()
		rule.Frame = a.problem.frame(measures)
		return rule
	}
}
