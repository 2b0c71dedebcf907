package backtest

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

// Change is the policy's figure less that of the site's scheduler or else admit-all, over the requests that started under both.
type Change struct {
	Mean float64 `json:"mean"`
	// Low and High bound Mean with 95% confidence. They are nil with fewer than MinBlocks.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// pairs sums, by the period of arrival, how some requests fared differently in the two replays.
type pairs struct {
	difference, weight [Periods]float64
	size, squares      float64 // of the differences
}

func (p *pairs) add(period int, difference, weight float64) {
	p.difference[period] += difference
	p.weight[period] += weight
	p.size, p.squares = p.size+math.Abs(difference), p.squares+difference*difference
}

// change returns Σ difference / Σ weight, or nil if there are no pairs. Its blocks follow the rules
// of the Gain's: requests of one busy spell wait alike, and a few long waits are not a pattern.
func (p *pairs) change(seed numeric.Seed) *Change {
	difference, weight := p.difference[:], p.weight[:]
	if floats.Sum(weight) == 0 {
		return nil
	}
	change := &Change{Mean: floats.Sum(difference) / floats.Sum(weight)}
	forEnoughRequests := int(math.Ceil(Periods * ratio(requestsPerBlock*p.squares, p.size*p.size)))
	if block := max(numeric.BlockLength(difference, weight), forEnoughRequests, Periods/maxBlocks); Periods/block >= MinBlocks {
		interval := stretched(numeric.BlockBootstrap(difference, weight, block, seed.Named("waits")))
		change.Low, change.High = &interval.Low, &interval.High
	}
	return change
}

// stretched allows for skew. Rare, long spells of waiting make most of a change, so a trace without
// one shows too small a change and too small a spread at once. Taking the spread to grow with the
// change, the side away from zero gets longer by its own share of the mean, to twice its length at most.
func stretched(i numeric.Interval) numeric.Interval {
	more := i.HalfWidth() * min(ratio(i.HalfWidth(), math.Abs(i.Mean)), 1)
	if i.Mean > 0 {
		i.High += more
	} else {
		i.Low -= more
	}
	return i
}

// compareWaits fills in the changes in waiting, for all requests and for the groups that are listed.
func (r *Result) compareWaits(chosen, admitAll *side, seed numeric.Seed) {
	var waits, slowdowns pairs
	types, customers := newGroupPairs(r.Types), newGroupPairs(r.Customers)
	for i := range chosen.trace.Rows {
		if chosen.verdicts[i] != cluster.Admitted || admitAll.verdicts[i] != cluster.Admitted {
			continue
		}
		row := &chosen.trace.Rows[i]
		period, _ := chosen.window.locate(row.Arrival)
		own, base := chosen.waitOf(i), admitAll.waitOf(i)
		for _, p := range [...]*pairs{&waits, types[typeOf(&row.Request)], customers[customerOf(&row.Request)]} {
			if p != nil {
				p.add(period, float64(own-base)/float64(cluster.Second), 1)
			}
		}
		baseSlowdown := account.BoundedSlowdown(base, row.Lifetime)
		slowdowns.add(period, account.BoundedSlowdown(own, row.Lifetime)-baseSlowdown, baseSlowdown)
	}
	r.WaitChangeSec, r.SlowdownChangeShare = waits.change(seed), slowdowns.change(seed)
	if c := r.SlowdownChangeShare; c != nil && c.Low != nil {
		*c.Low = max(*c.Low, -1)
	}
	types.fillIn(r.Types, seed)
	customers.fillIn(r.Customers, seed)
}

// groupPairs are keyed by a Group's index.
type groupPairs map[int]*pairs

func newGroupPairs(groups []Group) groupPairs {
	byIndex := groupPairs{}
	for i := range min(len(groups), maxListedGroups) {
		byIndex[groups[i].index] = &pairs{}
	}
	return byIndex
}

func (g groupPairs) fillIn(groups []Group, seed numeric.Seed) {
	for i := range len(g) {
		groups[i].WaitChangeSec = g[groups[i].index].change(seed)
	}
}

// countDoubtfulWaits looks at both replays.
func (r *Result) countDoubtfulWaits(chosen, admitAll *side) {
	for i := range chosen.trace.Rows {
		if chosen.isStuck(i) || admitAll.isStuck(i) {
			r.StuckWaits++
		} else if max(chosen.waitOf(i), admitAll.waitOf(i)) > max(chosen.window.to-chosen.window.from, cluster.Day) {
			r.OverlongWaits++
		}
	}
}
