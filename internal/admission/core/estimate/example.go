package estimate

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

const inputs = 22

// An example is one estimate's facts and, in time, how it turned out.
type example struct {
	at cluster.Millis
	// plannedSec is the wait that the plan gave, and spread how many doublings more a cautious plan did.
	plannedSec, spread float64
	input              [inputs]float32
	isLater            bool // than the request's arrival

	latest  cluster.Millis // the bound that was given
	leftAt  cluster.Millis // or cluster.Forever while it waits
	started bool           // or else it was dropped, which shows only that it waited that long
	scored  bool           // against the bound
}

func (e *Estimator) newExample(now cluster.Millis, w *waiter, p *plan, from *prospect) *example {
	const leastSec, leastSpread, mostSpread = 1, 0.7, 6
	k, planned := w.kind, from.start
	waitedSec := seconds(max(now-w.arrival, 0))
	if planned == 0 && len(p.running) > 0 && !e.options.Watches {
		planned = p.nextEnd // there is room in sum but not for it, so something must end first
	}
	planned = max(planned, waitedSec/8, leastSec)
	x := &example{at: now, plannedSec: planned, isLater: waitedSec > 0, leftAt: cluster.Forever}
	x.spread = numeric.Clamp(math.Log2((from.cautious+leastSec)/planned), leastSpread, mostSpread)
	// Times are relative to the plan's, so that what is learned holds for jobs of seconds and of days.
	relative := func(sec float64) float64 { return numeric.Clamp(math.Log((sec+planned/1024)/planned)/3, -3, 3) }
	own := max(p.shareOf(k.total), 1e-6)
	freeShare := 1.0
	for j, amount := range k.total {
		if amount > 0 {
			freeShare = min(freeShare, max(p.free[j], 0)/p.capacity[j])
		}
	}
	input := [inputs]float64{
		relative(from.room), relative(from.cautious),
		relative(from.byHorizon[0]), relative(from.byHorizon[1]), relative(from.byHorizon[2]), relative(from.byHorizon[3]),
		relative(k.median), relative(k.long), relative(math.Expm1(k.traits[byDeclared])),
		relative(p.usualSec), relative(1 / (p.endsPerSec + 1e-9)), relative(waitedSec),
		relative(e.recent.waitSec(k, planned)),
		math.Log(own)/2 + 2, min(own*4, 2), math.Log((freeShare+1e-3)/own) / 3,
		math.Log1p(float64(from.ahead)) / 3, math.Log1p(float64(len(p.waiting)))/3 - 1,
		math.Log1p(float64(p.partyWaits[k.party])) / 3, float64(p.partyRuns[k.party]),
		math.Log1p(e.recent.arrivalsPerSec(now)*p.usualSec)/3 - 1,
		min(waitedSec, 1),
	}
	for i, value := range input {
		x.input[i] = float32(value)
	}
	return x
}

// recent is what the latest requests have met with.
type recent struct {
	// logWaits are moving means of ln(1 + wait [s]), by the doubling of the share of the cluster; 0 before the first.
	logWaits [16]float64
	// arrivals is a count that fades, as of arrivedAt.
	arrivals  float64
	arrivedAt cluster.Millis
}

func (r *recent) widthOf(k *kind) int { return min(int(-math.Log2(k.share)), len(r.logWaits)-1) }

func (r *recent) started(w *waiter, now cluster.Millis) {
	const weight = 0.2
	mean, logWait := &r.logWaits[r.widthOf(w.kind)], math.Log1p(seconds(max(now-w.arrival, 0)))
	if *mean == 0 {
		*mean = logWait
	}
	*mean += weight * (logWait - *mean)
}

func (r *recent) waitSec(k *kind, otherwise float64) float64 {
	if mean := r.logWaits[r.widthOf(k)]; mean > 0 {
		return math.Expm1(mean)
	}
	return otherwise
}

const arrivalsFadeIn = 2 * cluster.Hour

func (r *recent) arrived(now cluster.Millis) {
	r.arrivals, r.arrivedAt = r.arrivalsPerSec(now)*seconds(arrivalsFadeIn)+1, now
}

func (r *recent) arrivalsPerSec(now cluster.Millis) float64 {
	return r.arrivals * math.Exp(-float64(max(now-r.arrivedAt, 0))/float64(arrivalsFadeIn)) / seconds(arrivalsFadeIn)
}
