package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/learn/train"
)

// tune learns a policy for x, unless one was learned near it or the budget is spent.
func (p *planner) tune(ctx context.Context, x mix) {
	const near = 0.08
	if len(p.anchors) >= p.demand.lessons() || slices.ContainsFunc(p.anchors, func(a trial) bool { return p.market.distance(x, a.mix) < near }) {
		return
	}
	p.stage = "learning a policy"
	p.report("for a cluster of " + strconv.Itoa(p.market.realCounts(x).nodes()))
	courses, err := p.demand.learn(ctx, p.market.model(x))
	p.failure = cmp.Or(p.failure, err)
	for _, a := range p.anchors {
		courses = append(courses, a.course)
	}
	if len(courses) == 0 {
		courses = []*course{termsAlone}
	}
	trials := make([]trial, len(courses))
	for i, c := range courses {
		trials[i] = trial{x, c}
	}
	p.anchors = append(p.anchors, p.bestOf(ctx, trials, (*outcome).net))
}

// A chooser gives each mix its policy.
type chooser func(ctx context.Context, mixes ...mix) []trial

// usherOn is usher's chooser: the optimal policy where that is known, and else the nearest
// anchor's, or the terms alone where that earns more.
func (p *planner) usherOn(ctx context.Context, mixes ...mix) []trial {
	plain := p.plainCourse()
	var pairs, chosen []trial
	for _, x := range mixes {
		nearest := p.anchors[0]
		for _, a := range p.anchors {
			if p.market.distance(x, a.mix) < p.market.distance(x, nearest.mix) {
				nearest = a
			}
		}
		if nearest.course == termsAlone {
			nearest.course = plain
		}
		if table := p.solved(ctx, x); table != nil {
			pairs = append(pairs, trial{x, table}, trial{x, table})
		} else if p.market.sparesEvictions() {
			pairs = append(pairs, trial{x, nearest.course}, trial{x, nearest.course})
		} else {
			pairs = append(pairs, trial{x, plain}, trial{x, nearest.course})
		}
	}
	p.measure(ctx, false, pairs...)
	for pair := range slices.Chunk(pairs, 2) {
		chosen = append(chosen, p.bestOf(ctx, pair, (*outcome).net))
	}
	return chosen
}

// plainCourse admits all that the terms allow.
func (p *planner) plainCourse() *course {
	if !p.market.terms.Bind() && !p.demand.waits() {
		return baseline // which is then the same, and may have been measured
	}
	return termsAlone
}

// confirmed returns t, unless on fresh runs both admit-all and termsAlone, on the mix x,
// do better than it. A short search can favour a rule that was only lucky.
func (p *planner) confirmed(ctx context.Context, t trial, worth func(*outcome) []float64, x mix) trial {
	if p.market.sparesEvictions() {
		return t
	}
	if plain := (trial{x, p.plainCourse()}); p.beats(ctx, trial{x, baseline}, t, worth) && p.beats(ctx, plain, t, worth) {
		return plain
	}
	return t
}

// beats reports whether, on fresh runs, rival is worth more than t and keeps the promises as well.
func (p *planner) beats(ctx context.Context, rival, t trial, worth func(*outcome) []float64) bool {
	o := p.measure(ctx, true, rival, t)
	return o[0].breach <= o[1].breach && mean(worth(o[0])) > mean(worth(o[1]))
}

// solved returns the optimal policy of a cluster so small that it takes moments to find, or nil.
func (p *planner) solved(ctx context.Context, x mix) *course {
	const mostStates = 3000
	key := fmt.Sprint(x)
	if _, tried := p.tables[key]; !tried && p.tables != nil {
		p.tables[key] = nil
		if table := train.Solved(ctx, p.market.model(x), p.Placement, mostStates); table != nil {
			p.tables[key] = &course{first: table}
		}
	}
	return p.tables[key]
}
