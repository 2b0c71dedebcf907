package plan

import (
	"context"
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
		if len(barred) == mostBarred || p.measure(ctx, false, best)[0].breach > 0 {
			return best
		}
		failed := p.disproof(ctx, best, choose)
		if failed == nil {
			return best
		}
		barred, starts = append(barred, failed), nil
		for _, i := range p.market.varying() {
			more := slices.Clone(failed)
			if more[i] += max(more[i]/100, 1) << (len(barred) - 1); failed[i] < p.market.most[i] {
				starts = append(starts, p.market.allowed(more))
			}
		}
		if starts == nil {
			return best
		}
	}
}

// disproof returns a mix, no smaller than t's, that breaks a promise on fresh runs, or nil. It also
// tries the present one, since a trace has no fresh runs but the same again.
func (p *planner) disproof(ctx context.Context, t trial, choose chooser) mix {
	if present := p.market.present; t.mix.within(present) && p.measure(ctx, true, choose(ctx, present)...)[0].breach > 0 {
		return present
	}
	if p.measure(ctx, true, t)[0].breach > 0 {
		return t.mix
	}
	return nil
}

// climb is a pattern search from the best of the starts. Its stride doubles while moves pay, and
// halves when none does.
func (p *planner) climb(ctx context.Context, starts []mix, choose chooser, barred []mix) trial {
	const firstStride, movesAtOnce = 0.04, 2
	m := p.market
	mostTrials := len(p.seen) + 60*(1+len(m.varying()))
	best := p.bestOf(ctx, choose(ctx, starts...), m.objectives)
	if p.measure(ctx, false, best)[0].breach > 0 {
		// A promise may be as badly broken on a few more nodes, and yet hold on many more.
		best = p.bestOf(ctx, append([]trial{best}, choose(ctx, m.farAbove(best.mix)...)...), m.objectives)
	}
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
