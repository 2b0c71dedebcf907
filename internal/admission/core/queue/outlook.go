package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// A request is planned to run for as long as plannedShare of its like do, and fills a gap that sureShare would.
const plannedShare, sureShare = 0.95, 0.9

// An outlook is what the predictor says of requests that are alike, in the forms that the queue uses.
type outlook struct {
	forecast lifetime.Forecast
	traits   order.Traits
	// These are for a request that declares declared.
	declared, planned, sure cluster.Millis
	stretch                 float64 // of its declaration
	outruns                 bool    // whether most of its like have outrun theirs
}

// outlooks is what the queue knows of lifetimes.
type outlooks struct {
	order order.Order
	due   cluster.Millis // by that order

	backlog    cluster.Millis // the work of all who wait
	typical    order.Typical
	meanMillis float64 // of the recent lifetimes
	ended      int

	// The latest request to be asked about, and its outlook: its group's, or else loose.
	request *cluster.Request
	latest  *outlook
	loose   outlook
}

// SetOrder sets what a discipline that Predicts goes by. nil stands for the prior.
func (q *Queue) SetOrder(o *order.Order) {
	s := &q.outlooks
	s.order = order.Prior()
	if o != nil {
		s.order = *o
	}
	s.due, q.calm = s.order.DueAfter(s.typical.Lifetime()), false
}

// Order returns the order that is in force, to read.
func (q *Queue) Order() *order.Order { return &q.outlooks.order }

// Learn takes in the lifetime of a request that has ended, here or before a restart.
func (q *Queue) Learn(r *cluster.Request, lifetime cluster.Millis) {
	const memory = 256
	s := &q.outlooks
	s.ended = min(s.ended+1, memory)
	s.meanMillis += (float64(lifetime) - s.meanMillis) / float64(s.ended)
	if q.rules.Predicts && s.order.DueMillis == 0 {
		s.typical.Add(q.shareOf(r), lifetime)
		s.due = s.order.DueAfter(s.typical.Lifetime())
	}
}

// MeanLifetimeMillis returns the mean of the recent lifetimes, which is 0 until a request has ended.
func (q *Queue) MeanLifetimeMillis() float64 { return q.outlooks.meanMillis }

// shareOf returns the largest share of any resource of the cluster that r asks for, which is above 0.
func (q *Queue) shareOf(r *cluster.Request) float64 {
	const tiny = 1e-12 // for a request that needs nothing
	return max(r.ClusterShare(q.Fleet.TotalCapacity()), tiny)
}

// Facts returns what the Order ranks a request by. It need not have joined the queue.
func (q *Queue) Facts(now cluster.Millis, e *Entry) order.Facts {
	return order.Facts{Traits: q.outlookFor(now, e).traits, Waited: max(now-e.Arrival, 0), Due: q.Order().DueBehind(q.outlooks.due, e.ahead)}
}

// addWork counts a request that has joined in the backlog.
func (q *Queue) addWork(e *Entry) {
	if q.rules.Predicts {
		const longest = 365 * cluster.Day // so that a full queue adds up without overflow
		e.ahead, e.work = q.outlooks.backlog, min(q.outlookFor(e.Arrival, e).traits.Work(), longest)
		q.outlooks.backlog += e.work
		q.addToOwnBacklog(e)
	}
}

func (q *Queue) outlookFor(now cluster.Millis, e *Entry) *outlook {
	if e.group == nil || e.group.outlook == nil {
		return q.outlookOf(now, e.Request)
	}
	q.update(now, e.group.shape, e.group.outlook)
	return e.group.outlook
}

// attend notes that the next questions will be about e's request, so that its group can answer them.
func (q *Queue) attend(e *Entry) {
	if e.group.outlook != nil {
		q.outlooks.request, q.outlooks.latest = e.Request, e.group.outlook
	}
}

// outlookOf returns an outlook that holds until the next call.
func (q *Queue) outlookOf(now cluster.Millis, r *cluster.Request) *outlook {
	s := &q.outlooks
	if s.request != r {
		s.request, s.latest, s.loose = r, &s.loose, outlook{}
	}
	q.update(now, r, s.latest)
	return s.latest
}

func (q *Queue) update(now cluster.Millis, r *cluster.Request, o *outlook) {
	predictor := q.Predictor
	if q.outlooks.order.AsDeclared || !predictor.IsEstablished() {
		predictor = nil
	}
	if !predictor.Update(now, r, &o.forecast) {
		return
	}
	d := &o.forecast.Distribution
	// A declaration that most of its like have outrun gets no credit for being short.
	usually := q.Predictor.Stretch(now, r, half)
	o.outruns = usually > 1
	if o.outruns {
		*d = d.Given(lifetime.Stretched(r.DeclaredLifetime, usually/2))
	}
	o.traits, o.stretch = order.TraitsOf(q.shareOf(r), d), q.Predictor.Stretch(now, r, nearlyAll)
	o.declared, o.planned, o.sure = r.DeclaredLifetime, d.Quantile(plannedShare), d.Quantile(sureShare)
}

// within returns one of the outlook's lifetimes as it applies to r, whose declaration may be a little other.
func (o *outlook) within(predicted cluster.Millis, r *cluster.Request) cluster.Millis {
	switch {
	case r.DeclaredLifetime == 0:
		return predicted
	case o.stretch > 1 || predicted >= o.declared || r.DeclaredLifetime >= cluster.Forever:
		return lifetime.Stretched(r.DeclaredLifetime, o.stretch)
	default:
		return min(predicted, r.DeclaredLifetime)
	}
}

// plansByPrediction reports whether reservations rest on predicted lifetimes, and not on declared ones.
func (q *Queue) plansByPrediction() bool {
	return q.rules.Predicts && !q.rules.Baseline && q.Predictor.IsEstablished()
}

// isFluid reports whether a reservation may move later, as it does when a request that was let onto its nodes stays.
// It becomes firm once its holder is overdue.
func (q *Queue) isFluid(now cluster.Millis, res *reservation) bool {
	if !q.plansByPrediction() {
		return false
	}
	holder := q.Facts(now, res.holder)
	return q.Order().Lateness(&holder) <= order.Overdue
}

// predictedBeside returns how long r counts as running, when it would pass a reservation of its own tier.
// Where the order takes a chance on it, that is no longer than the gap.
func (q *Queue) predictedBeside(now cluster.Millis, r *cluster.Request, res *reservation) cluster.Millis {
	o, gap := q.outlookOf(now, r), res.startAt-now
	sure := max(o.within(o.sure, r), 1)
	// No chance is taken on one whose like break their word, nor on one that would not wait anyway.
	if sure <= gap || r.Patience == 0 || r.DeclaredLifetime >= cluster.Forever || o.outruns {
		return sure
	}
	holder, d := q.Facts(now, res.holder), o.forecast.Declaring(r.DeclaredLifetime)
	if q.Order().Dares(&o.traits, &d, &holder, gap) {
		return gap
	}
	return sure
}
