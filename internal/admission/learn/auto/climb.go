package auto

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// scores holds a policy's revenue in each future of a set.
type scores []float64

// beats reports whether s is above other by more than that many standard errors.
func (s scores) beats(other scores, standardErrors float64) bool {
	differences := make([]float64, len(s))
	for i := range s {
		differences[i] = s[i] - other[i]
	}
	mean, deviation := stat.MeanStdDev(differences, nil)
	return mean > standardErrors*deviation/math.Sqrt(float64(len(s)))
}

// over puts into words how much more s is than other, which it beats.
func (s scores) over(other scores) string {
	if share := floats.Sum(s)/floats.Sum(other) - 1; share >= 0.0005 && share < 100 {
		return fmt.Sprintf("%.1f%% more", 100*share)
	}
	return "more"
}

// A climb turns one knob at a time, and keeps a turn that earns clearly more.
type climb struct {
	profile *profile
	score   func(knobs) scores
	trials  int // how many more settings the budget allows
	// steady knobs need the same evidence to turn either way.
	steady []knob
	only   []knob // to turn; nil for all
	tried  map[knobs]scores
}

// from returns the best knobs that it finds from k.
func (c *climb) from(ctx context.Context, k knobs) knobs {
	c.tried = map[knobs]scores{k: c.score(k)}
	// Revenue is flat where a level never or always binds, so the main knob also leaps.
	turns := []struct {
		knob  knob
		rungs int
	}{
		{slack, 2}, {slack, 1}, {freeShare, 1}, {freeShare, 2}, {sizeExponent, 1}, {restraint, 1}, {grouping, 1}, {penalty, 1},
		{foresight, 1}, {steepness, 1}, {stayExponent, 1}, {allSlots, 1},
		{cheapSlots, 2}, {balance, 1}, {alignment, 1}, {freeShare, 4}, {cheapSlots, 1},
	}
	for moved := true; moved; {
		moved = false
		for _, turn := range turns {
			if !c.profile.matters(turn.knob, k) || c.only != nil && !slices.Contains(c.only, turn.knob) {
				continue
			}
			better := c.walk(ctx, k, turn.knob, turn.rungs)
			if better == k {
				better = c.walk(ctx, k, turn.knob, -turn.rungs)
			}
			k, moved = better, moved || better != k
		}
	}
	return k
}

// walk turns a knob in one direction for as long as that pays.
func (c *climb) walk(ctx context.Context, k knobs, which knob, rungs int) knobs {
	for {
		next := k
		next[which] = min(max(k[which]+rungs, 0), len(ladders[which])-1)
		if c.tried[next] != nil || c.trials <= 0 || ctx.Err() != nil {
			return k
		}
		c.trials--
		c.tried[next] = c.score(next)
		// The model of the future is rough, and room kept in vain is a sure loss:
		// so keeping more must be better supported than keeping less.
		evidence := 1.5
		if rungs < 0 && !slices.Contains(c.steady, which) {
			evidence = 0.5
		}
		if which == slack {
			evidence = 0 // it trades revenue in the quiet futures for evictions in the busy ones, so they never agree
		}
		if !c.tried[next].beats(c.tried[k], evidence) {
			return k
		}
		k = next
	}
}
