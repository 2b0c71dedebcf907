package plan

import (
	"context"
	"math"
	"slices"
	"strconv"
)

// An anchor is a cluster for which a policy was learned. Others take that of the nearest.
type anchor = trial

// tune learns a policy for x, unless one was learned near it or the budget is spent.
func (p *planner) tune(ctx context.Context, x mix) {
	const near = 0.08
	if len(p.anchors) >= p.demand.lessons() || slices.ContainsFunc(p.anchors, func(a anchor) bool { return p.market.distance(x, a.mix) < near }) {
		return
	}
	p.stage = "learning a policy"
	p.report("for a cluster of " + strconv.Itoa(p.market.realCounts(x).nodes()))
	courses := p.demand.learn(ctx, p.market.model(x))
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

// usherOn is usher's chooser: the nearest anchor's policy, or the terms alone where that earns more.
func (p *planner) usherOn(ctx context.Context, mixes ...mix) []trial {
	plain := termsAlone
	if !p.market.terms.Bind() && !p.demand.waits() {
		plain = baseline // which is then the same, and may have been measured
	}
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
		pairs = append(pairs, trial{x, plain}, trial{x, nearest.course})
	}
	p.measure(ctx, false, pairs...)
	for pair := range slices.Chunk(pairs, 2) {
		chosen = append(chosen, p.bestOf(ctx, pair, (*outcome).net))
	}
	return chosen
}

// bestOf returns the first of the trials that break the promises least and then are worth most.
func (p *planner) bestOf(ctx context.Context, trials []trial, worth func(*outcome) []float64) trial {
	best, outcomes := 0, p.measure(ctx, false, trials...)
	for i, o := range outcomes {
		if lead := outcomes[best]; o.breach < lead.breach || o.breach == lead.breach && mean(worth(o)) > mean(worth(lead)) {
			best = i
		}
	}
	return trials[best]
}

// best climbs to a plan that keeps its promises on fresh runs too. A search favours mixes that were
// lucky, so one that fails there is barred, with all that is smaller, and the search goes on.
func (p *planner) best(ctx context.Context, starts []mix, choose chooser) trial {
	const mostBarred = 3
	var barred []mix
	for {
		best := p.climb(ctx, starts, choose, barred)
		if len(barred) == mostBarred || p.measure(ctx, true, best)[0].breach == 0 || p.measure(ctx, false, best)[0].breach > 0 {
			return best
		}
		barred, starts = append(barred, best.mix), nil
		for _, i := range p.market.varying() {
			more := slices.Clone(best.mix)
			if more[i] += max(more[i]/100, 1) << (len(barred) - 1); best.mix[i] < p.market.most[i] {
				starts = append(starts, p.market.allowed(more))
			}
		}
		if starts == nil {
			return best
		}
	}
}

// climb is a pattern search from the best of the starts. Its stride doubles while moves pay, and
// halves when none does.
func (p *planner) climb(ctx context.Context, starts []mix, choose chooser, barred []mix) trial {
	const firstStride, movesAtOnce = 0.04, 2
	m := p.market
	mostTrials := len(p.seen) + 60*(1+len(m.varying()))
	best := p.bestOf(ctx, choose(ctx, starts...), m.objectives)
	for stride, wins := firstStride, 0; ctx.Err() == nil && len(p.seen) < mostTrials; {
		moves, finest := m.moves(best.mix, stride)
		moves = slices.DeleteFunc(moves, func(x mix) bool { return slices.ContainsFunc(barred, x.within) })
		moved := false
		for some := range slices.Chunk(moves, movesAtOnce) {
			next := p.bestOf(ctx, append([]trial{best}, choose(ctx, some...)...), m.objectives)
			if moved = !slices.Equal(next.mix, best.mix); moved || len(p.seen) >= mostTrials {
				best = next
				break
			}
		}
		switch {
		case moved && wins > 0:
			stride, wins = min(2*stride, 0.5), 0
		case moved:
			wins++
		case finest:
			return best
		default:
			stride, wins = stride/2, 0
		}
	}
	return best
}

func (x mix) within(other mix) bool {
	for i := range x {
		if x[i] > other[i] {
			return false
		}
	}
	return true
}

// moves returns the mixes a stride from x, as a share of what it holds: with more or less of one
// shape, or with one traded for another. They are the finest if each is by one node.
func (m *market) moves(x mix, stride float64) (moves []mix, finest bool) {
	holds, finest := 0.0, true
	for i, count := range x {
		holds += float64(count) * m.shapes[i].size
	}
	step := func(i int) int { return max(int(stride*holds/m.shapes[i].size), 1) }
	add := func(i, more, j, fewer int) {
		y := slices.Clone(x)
		y[i] += more
		y[j] -= fewer
		if y = m.allowed(y); !slices.Equal(x, y) && !slices.ContainsFunc(moves, func(z mix) bool { return slices.Equal(y, z) }) {
			moves = append(moves, y)
		}
	}
	varying := m.varying()
	for _, i := range varying {
		add(i, step(i), i, 0)
		add(i, 0, i, step(i))
		finest = finest && step(i) == 1
	}
	for k, large := range varying {
		for _, small := range varying[:k] {
			large := large
			if m.shapes[large].size < m.shapes[small].size {
				large, small = small, large
			}
			// Shapes pack differently, so an even trade may be a node more or less than their sizes say.
			even := int(math.Round(float64(step(large)) * m.shapes[large].size / m.shapes[small].size))
			for _, traded := range []int{even, even + 1, even - 1} {
				if x[small] > 0 {
					add(large, step(large), small, traded)
				}
				if x[large] > 0 {
					add(small, traded, large, step(large))
				}
			}
		}
	}
	return moves, finest
}
