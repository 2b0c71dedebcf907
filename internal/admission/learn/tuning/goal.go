package tuning

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A goal is what a roll-out is judged by:
//
//	cost = slowdown / its long-run mean + ½ × wait / its long-run mean + price × late / 1%
//
// where late is the share of the widest tenth that waited longer than 99% of them do without usher. The means are those
// of the whole history, so a calm window teaches little and a congested one much. The price is the constraint's
// Lagrange multiplier: it rises steeply as the share of late ones in the whole history nears 1%.
type goal struct {
	wideShare float64
	usualTail cluster.Millis

	meanSlowdown, meanWait, price float64
}

const (
	// A little more than the widest tenth counts as wide, since where that tenth begins drifts.
	wideFrom  = 0.88
	tailShare = 0.01
	// A wait counts as late in part from lateFrom times the usual tail, and in full from lateBy times.
	lateFrom, lateBy = 1, 1.3
)

func newGoal(outcomes []outcome) *goal {
	var values []float32
	for _, o := range outcomes {
		if o.share > 0 {
			values = append(values, o.share)
		}
	}
	wide := quantile(values, wideFrom)
	values = values[:0]
	for _, o := range outcomes {
		if o.share >= wide {
			values = append(values, o.usualWait)
		}
	}
	// The shares were rounded, so the bound is lowered a little.
	return &goal{wideShare: min(float64(wide)*(1-1e-6), 1), usualTail: cluster.Millis(quantile(values, 1-tailShare))}
}

func quantile(values []float32, share float64) float32 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

// weigh sets the means and the price, by how the tuned orders have done.
func (g *goal) weigh(outcomes []outcome) {
	var all, wide, late float64
	for _, o := range outcomes {
		if o.share == 0 {
			continue
		}
		all, g.meanSlowdown, g.meanWait = all+1, g.meanSlowdown+float64(o.ownSlowdown), g.meanWait+float64(o.ownWait)
		if float64(o.share) >= g.wideShare {
			wide, late = wide+1, late+g.lateness(o.ownWait)
		}
	}
	g.meanSlowdown, g.meanWait = max(g.meanSlowdown/max(all, 1), 1), max(g.meanWait/max(all, 1), 1)
	const priceAtLimit, leastPrice, mostPrice = 0.2, 0.03, 0.5
	used := late / max(wide, 1) / tailShare
	g.price = min(max(priceAtLimit*used*used, leastPrice), mostPrice)
}

func (g *goal) lateness(waitMillis float32) float64 {
	return min(max((float64(waitMillis)/float64(max(g.usualTail, 1))-lateFrom)/(lateBy-lateFrom), 0), 1)
}

func (r *Round) cost(g *goal, out rollout) float64 {
	var wait, wide, late float64
	for i, own := range out.waits {
		wait += float64(own) / float64(len(out.waits))
		if float64(r.outcomes[r.jobs[i].record].share) >= g.wideShare {
			wide, late = wide+1, late+g.lateness(own)
		}
	}
	return r.slowdown(out)/g.meanSlowdown + wait/g.meanWait/2 + g.price*late/max(wide, 1)/tailShare
}
