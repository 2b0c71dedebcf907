package plan

import (
	"context"
	"math"
	"slices"
)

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
	holds, finest := m.holds(x), true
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
	for k, i := range varying {
		for _, j := range varying[:k] {
			large, small := i, j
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
