// Package order is the family of queue orders that usher learns from, as Feldman et al.'s parametric method does for
// admission: a few numbers say who goes first, and roll-outs choose them. It keeps no state.
//
// Brief and small requests go first, since that lowers the mean slowdown. That alone would starve the others, so each
// request also gains urgency as its wait nears a due time, and the wide, who find few gaps, gain it much sooner.
package order

import (
	"errors"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
)

// Order is one member of the family.
type Order struct {
	// Reservation ranks for the reservation, and Gap for the room that it leaves.
	Reservation Exponents `json:"reservation"`
	Gap         Exponents `json:"gap"`
	// Daring says how readily a request that may well end in time is let onto reserved nodes; see Dares.
	Daring float64 `json:"daring"`

	// Wide requests take WideShare of the cluster or more.
	WideShare float64 `json:"wide_share"`
	// DueMillis is the wait at which a wide request overtakes the brief ones. Where it is 0, DueAfter works it out.
	DueMillis cluster.Millis `json:"due_ms"`
	// DueFactor multiplies the due time that DueAfter would give by itself.
	DueFactor float64 `json:"due_factor"`

	// Rollouts counts the simulations that it was tuned by.
	Rollouts int `json:"rollouts"`
	// AsDeclared switches the predictor off, so that a lifetime is what was declared, or else an hour.
	AsDeclared bool `json:"as_declared,omitempty"`
}

// Exponents weigh what is known of a request. Before urgency, its rank is
//
//	wait^Wait / (harmonic mean lifetime^Brevity × mean lifetime^Length × share of the cluster^Width)
//
// The harmonic mean says how much its wait adds to the slowdown, and the mean how long it keeps others waiting.
type Exponents struct {
	Wait    float64 `json:"wait"`
	Brevity float64 `json:"brevity"`
	Length  float64 `json:"length"`
	Width   float64 `json:"width"`
}

// Prior is the order before any tuning.
func Prior() Order {
	return Order{
		Reservation: Exponents{Wait: 1, Brevity: 0.9, Length: 0.7, Width: 0.4},
		Gap:         Exponents{Wait: 0.2, Brevity: 1.1, Length: 0.7, Width: 0.2},
		Daring:      2, WideShare: 0.05, DueFactor: 1,
	}
}

// Check refuses numbers with which a request could wait for ever, or ranks would not compare.
func (o *Order) Check() error {
	const most = 10
	for _, e := range []Exponents{o.Reservation, o.Gap} {
		if max(math.Abs(e.Wait), math.Abs(e.Brevity), math.Abs(e.Length), math.Abs(e.Width)) > most {
			return errors.New("the order's exponents must be from -10 to 10")
		}
	}
	switch {
	case math.Abs(o.Daring) > most:
		return errors.New("daring must be from -10 to 10")
	case o.WideShare < 0 || o.WideShare > 1:
		return errors.New("wide_share must be from 0 to 1")
	case o.DueMillis < 0 || o.DueMillis > cluster.Forever || o.DueFactor <= 0 || o.DueFactor > most:
		return errors.New("due_ms must not be negative, and due_factor must be above 0 and at most 10")
	}
	return nil
}

// SlowdownBound is the least lifetime that a slowdown is measured against.
const SlowdownBound = 10 * cluster.Second

// Traits are what an order knows of a request, apart from its wait. The logarithms are kept, since ranking is hot.
type Traits struct {
	share, mean, logShare, logHarmonic, logMean float64
}

// Work returns how long the request is expected to take, had it the whole cluster to itself.
func (t *Traits) Work() cluster.Millis {
	return cluster.Millis(min(min(t.share, 1)*t.mean, float64(cluster.Forever)))
}

// TraitsOf returns those of a request that takes that share of the cluster, above 0, and has that lifetime.
func TraitsOf(share float64, d *lifetime.Distribution) Traits {
	mean, harmonic := d.Means(SlowdownBound)
	return Traits{share, mean, log(share), log(harmonic), log(mean)}
}

// Facts are all that a request is ranked by.
type Facts struct {
	Traits
	Waited cluster.Millis
	// Due is what DueAfter returned.
	Due cluster.Millis
}

// DueAfter returns the wait at which a wide request is due, where the work on the cluster has that typical lifetime.
func (o *Order) DueAfter(typical cluster.Millis) cluster.Millis {
	if o.DueMillis > 0 {
		return o.DueMillis
	}
	return o.DueFor(typical, 0)
}

// DueFor returns the due time that suits a cluster where, without usher, 99% of the wide start within usualTail.
// It is never less than a few typical lifetimes: room for a wide request takes about one to clear.
func (o *Order) DueFor(typical, usualTail cluster.Millis) cluster.Millis {
	const typicalLifetimes, ofTail = 3.5, 0.85
	return lifetime.Stretched(max(lifetime.Stretched(typical, typicalLifetimes), lifetime.Stretched(usualTail, ofTail), SlowdownBound), o.DueFactor)
}

// DueBehind returns the due time of a request that found so much Work waiting. In a backlog it would have waited
// for that work under any order, and to call it due sooner would only turn the queue into first come, first served.
func (o *Order) DueBehind(due, workAhead cluster.Millis) cluster.Millis {
	const shareOfWork = 0.5
	return max(due, cluster.Millis(shareOfWork*o.DueFactor*float64(workAhead)))
}

// narrowPatience is how many times as long a narrow request waits before it is due.
const narrowPatience = 20

// Lateness returns the wait as a share of the request's due time.
func (o *Order) Lateness(f *Facts) float64 {
	if f.share < o.WideShare {
		return float64(f.Waited) / (narrowPatience * float64(f.Due))
	}
	return float64(f.Waited) / float64(f.Due)
}

// Rank returns the logarithm of a request's claim to the reservation. It grows without bound as the request waits.
func (o *Order) Rank(f *Facts) float64 { return o.Reservation.rank(f) + o.urgency(f) }

// GapRank is Rank for a gap.
func (o *Order) GapRank(f *Facts) float64 {
	const urgencyInGaps = 0.7
	return o.Gap.rank(f) + urgencyInGaps*o.urgency(f)
}

func (e *Exponents) rank(f *Facts) float64 {
	// A head start keeps a brief newcomer from ranking below all who have waited a moment.
	const headStart = 1.0 / 100
	return e.Wait*log(float64(f.Waited)+headStart*float64(f.Due)) - e.Brevity*f.logHarmonic - e.Length*f.logMean - e.Width*f.logShare
}

// urgency is slight at first. At the due time it makes up for a lifetime some 500 times as long.
// A request is also urgent once it has waited for many of its own lifetimes, or else a backlog of due ones would keep
// those of a few seconds waiting for hours. That urgency is bounded, so that it starves nobody.
func (o *Order) urgency(f *Facts) float64 {
	const atDue, dueSlowdown, mostByBrevity = 10, 150, 5
	late := max(o.Lateness(f), min(float64(f.Waited)/(dueSlowdown*f.mean), mostByBrevity))
	squared := late * late
	return atDue * squared * (1 + squared) / 2
}

// Dares reports whether a request may use the holder's nodes, although it may not be gone within the gap that is left
// before the holder's start. It may if the delay to be expected is small beside the wait that it is spared,
// the more so the briefer it is than the holder, and the less so the nearer the holder is to being due.
func (o *Order) Dares(filler *Traits, fillerLifetime *lifetime.Distribution, holder *Facts, gap cluster.Millis) bool {
	const byBrevity, byLateness = 0.7, 4.3
	lateness := o.Lateness(holder)
	if gap <= 0 || lateness > Overdue {
		return false
	}
	delayOverGap := log(fillerLifetime.MeanBeyond(gap)+1) - log(float64(gap))
	return delayOverGap+byBrevity*(filler.logHarmonic-holder.logHarmonic)+byLateness*min(lateness, 1) <= o.Daring
}

// Overdue is the Lateness beyond which a holder's reservation is firm.
const Overdue = 1.5

// log is the natural logarithm to within 0.006, from the bits of x, at a fifth of math.Log's cost.
func log(x float64) float64 {
	const fractionBits, one = 52, 0x3ff0000000000000
	bits := math.Float64bits(x)
	fraction := float64(bits&(1<<fractionBits-1)) / (1 << fractionBits)
	return math.Ln2 * (float64(int64(bits)-one)/(1<<fractionBits) + 0.3466*fraction*(1-fraction))
}
