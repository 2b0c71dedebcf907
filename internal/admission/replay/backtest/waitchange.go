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
func (p *pairs) change(widen allowance, seed numeric.Seed) *Change {
	difference, weight := p.difference[:], p.weight[:]
	if floats.Sum(weight) == 0 {
		return nil
	}
	change := &Change{Mean: floats.Sum(difference) / floats.Sum(weight)}
	forEnoughRequests := int(math.Ceil(Periods * ratio(requestsPerBlock*p.squares, p.size*p.size)))
	if block := max(numeric.BlockLength(difference, weight), forEnoughRequests, Periods/maxBlocks); Periods/block >= MinBlocks {
		interval := numeric.BlockBootstrap(difference, weight, block, seed.Named("waits"))
		low, high := widen(interval, floats.Norm(difference, 1)/floats.Sum(weight))
		change.Low, change.High = &low, &high
	}
	return change
}

// Rare, long spells of waiting make most of a change, so a trace without one shows too small a change and too small a
// spread at once. Each kind of change has an allowance for that, in half-widths, and most of it on the side away from zero.
const (
	nearAllowance = 1.3
	// A change in seconds gets up to moreForSeconds on top of that. A share gets farForShares in all.
	moreForSeconds, farForShares = 3.5, 3
)

// An allowance widens the bootstrap's interval. gross is the mean with each period's change counted as positive.
type allowance func(i numeric.Interval, gross float64) (low, high float64)

// forSeconds adds the more, the noisier the change is for its size. Where its sign is in doubt, either side may be the far one.
func forSeconds(i numeric.Interval, gross float64) (low, high float64) {
	half := i.HalfWidth()
	more := moreForSeconds * min(ratio(2*half, gross), 1)
	doubt := max(1-ratio(math.Abs(i.Mean), nearAllowance*half), 0)
	near, far := half*(nearAllowance+doubt*more), half*(nearAllowance+more)
	if i.Mean > 0 {
		return i.Mean - near, i.Mean + far
	}
	return i.Mean - far, i.Mean + near
}

// forShares works on the logarithm of the ratio, so that nothing falls by more than all of it.
func forShares(i numeric.Interval, _ float64) (low, high float64) {
	const mostLog = 5 // keeps a hopeless interval finite
	times, down, up := 1+i.Mean, float64(farForShares), nearAllowance
	if i.Mean > 0 {
		down, up = up, down
	}
	half := ratio(i.HalfWidth(), times)
	return i.Mean + times*math.Expm1(-down*half), i.Mean + times*math.Expm1(min(up*half, mostLog))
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
	r.WaitChangeSec, r.SlowdownChangeShare = waits.change(forSeconds, seed), slowdowns.change(forShares, seed)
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
		groups[i].WaitChangeSec = g[groups[i].index].change(forSeconds, seed)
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
