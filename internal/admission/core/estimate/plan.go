package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	// A plan is made again once one in so many of the requests in it may have changed. So an event costs
	// the planning of that many requests, however long the queue is.
	changesPerPlan = 12
	// Beyond mostRunning, a sample of the small running requests stands for them all.
	mostRunning = 2048
)

// Ranks change as requests age, so a plan lines them up several times: as they will rank after so many usual lifetimes.
var horizons = [...]float64{0, 1.0 / 8, 1, 8}

// A plan is how the requests of one scope would start if no more arrived. Its times are seconds from madeAt.
type plan struct {
	*scope
	scopes  *scopes
	spec    *cluster.Spec
	madeAt  cluster.Millis
	changes int64 // the estimator's, then
	number  int64 // from 1
	size    int
	order   order

	free      []float64 // by resource
	running   []load
	waiting   []load
	newcomers []*waiter
	// usualSec is the geometric mean of the predicted lifetimes, and endsPerSec how often something running should end.
	usualSec, endsPerSec float64
	nextEnd              float64
	// These are by party: the share of the scope that it runs on, and how many of its requests wait.
	partyRuns, partyWaits [256]float32

	lines    [len(horizons)]line
	cautious line     // as the first, on lifetimes that nine in ten keep within
	unqueued line     // as if nobody waited
	limits   *profile // nil until it is asked for
}

// A load is a request in a plan.
type load struct {
	demand []float64
	// These are the seconds that it still has to run: as likely as not, nine times in ten, and by its declared limit.
	median, long, limit float64
	waiter              *waiter // nil for one that runs
	standing            float64
}

func (e *Estimator) planFor(now cluster.Millis, w *waiter) *plan {
	in, isStale := e.scopeOf(now, w)
	if isStale {
		in.plan = e.beginPlan(now, in)
		in.plan.playOut()
	}
	e.refresh(now, w.kind)
	return in.plan
}

// scopeOf returns the scope that w is planned in, and whether that needs a new plan.
func (e *Estimator) scopeOf(now cluster.Millis, w *waiter) (in *scope, isStale bool) {
	fleet := e.scheduler.Fleet()
	e.scopes.follow(fleet)
	in = e.scopes.of(fleet.Spec(), w.kind)
	return in, in.plan == nil || in.plan.isStale(now, e.changes)
}

func (p *plan) isStale(now cluster.Millis, changes int64) bool {
	const restPerRequestSec = 1e-3 // so that a caller who polls cannot keep the scheduler planning
	age := seconds(now - p.madeAt)
	return (changes-p.changes)*changesPerPlan > int64(p.size) || age > max(p.usualSec/64, restPerRequestSec*float64(p.size))
}

// beginPlan copies what runs and waits into a plan, which playOut then completes.
func (e *Estimator) beginPlan(now cluster.Millis, in *scope) *plan {
	e.plans++
	p := &plan{
		scope: in, scopes: &e.scopes, spec: e.scheduler.Fleet().Spec(), madeAt: now, changes: e.changes, order: e.order,
		number: e.plans, free: slices.Clone(in.capacity), nextEnd: math.Inf(1),
	}
	logSum := e.addRunning(p) + e.addWaiting(p)
	p.size += len(p.running) + len(e.waiting)
	p.usualSec = math.Exp(logSum / float64(max(len(p.running)+len(p.waiting), 1)))
	return p
}

// playOut reads nothing that the estimator changes.
func (p *plan) playOut() {
	for h, lifetimes := range horizons {
		p.lines[h].lineUp(p, lifetimes*p.usualSec)
		p.lines[h].schedule(p, func(l *load) float64 { return l.median })
	}
	p.unqueued.schedule(p, func(l *load) float64 { return l.median })
	p.cautious.ranked = p.lines[0].ranked
	p.cautious.schedule(p, func(l *load) float64 { return l.long })
}

func (e *Estimator) addWaiting(p *plan) (logSum float64) {
	p.waiting = make([]load, 0, len(e.waiting))
	for _, w := range e.waiting {
		e.refresh(p.madeAt, w.kind)
		if l, competes := p.loadOf(w); competes {
			p.waiting = append(p.waiting, l)
			p.partyWaits[w.kind.party]++
			logSum += w.kind.traits[byMedian]
		}
	}
	return logSum
}

// loadOf returns the part of a waiting request that falls in the plan's scope, if any does.
func (p *plan) loadOf(w *waiter) (load, bool) {
	k := w.kind
	own := p.scopes.of(p.spec, k)
	part := p.scopes.overlap(p.scope, own)
	if part == 0 || !own.couldHold(w.request) {
		return load{}, false
	}
	l := load{demand: k.total, median: k.median, long: k.long, limit: k.median, waiter: w, standing: p.order.standing(k)}
	if declared := w.request.DeclaredLifetime; declared > 0 {
		l.limit = seconds(declared)
	}
	if own != p.scope {
		l.demand = make([]float64, len(k.total))
		for j, amount := range k.total {
			l.demand[j] = min(amount*part, p.capacity[j])
		}
	}
	return l, true
}

// slack allows for rounding, in sums of amounts that were exact.
const slack = 1e-7

func (s *scope) couldHold(r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount.Float()*float64(r.Count) > s.capacity[j]*(1+slack) {
			return false
		}
	}
	return s.nodes > 0
}

// shareOf returns the largest share of any of the scope's resources.
func (s *scope) shareOf(demand []float64) (share float64) {
	for j, amount := range demand {
		if s.capacity[j] > 0 {
			share = max(share, amount/s.capacity[j])
		}
	}
	return share
}

// A prospect is what a plan says of one request, in seconds from now.
type prospect struct {
	// start is the plan's answer, cautious that on long lifetimes, and room when it would fit if none were ahead.
	start, cautious, room float64
	byHorizon             [len(horizons)]float64
	ahead                 int
	resource              int // that it waits for, or -1
}

// prospectOf takes the first horizon by which the request would have started in that horizon's line.
func (p *plan) prospectOf(now cluster.Millis, w *waiter) prospect {
	own, _ := p.loadOf(w)
	age := seconds(now - p.madeAt)
	const mostSeen = 16 // of the newcomers, each of which then stands for several
	newcomers, stride := make([]load, 0, mostSeen), 1+len(p.newcomers)/mostSeen
	for i := 0; i < len(p.newcomers); i += stride {
		other := p.newcomers[i]
		if other.place < 0 || other == w {
			continue
		}
		if l, competes := p.loadOf(other); competes {
			newcomers = append(newcomers, l)
		}
	}
	result := prospect{start: math.Inf(1)}
	for h := range p.lines {
		line := &p.lines[h]
		rank := line.rankOf(p, &own)
		ahead, _ := slices.BinarySearchFunc(line.ranked, rank, byRank)
		at, resource := line.startAfter(p, ahead, own.demand)
		var delay float64
		for i := range newcomers {
			if l := &newcomers[i]; byRank(line.rankOf(p, l), rank) < 0 {
				delay += p.shareOf(l.demand) * l.median * float64(stride)
				ahead += stride
			}
		}
		result.byHorizon[h] = max(at+delay-age, 0)
		if start := max(result.byHorizon[h], line.horizonSec); start < result.start {
			result.start, result.ahead, result.resource = start, ahead, resource
		}
		if h == 0 {
			ahead, _ = slices.BinarySearchFunc(line.ranked, rank, byRank)
			at, _ = p.cautious.startAfter(p, ahead, own.demand)
			result.cautious = max(at+delay-age, 0)
		}
	}
	room, _ := p.unqueued.startAfter(p, 0, own.demand)
	result.room = max(room-age, 0)
	return result
}

// A rank is a request's place in a line.
type rank struct {
	tier   int32
	score  float64
	number int64
	load   *load
}

func byRank(a, b rank) int {
	switch {
	case a.tier != b.tier:
		return cmp.Compare(b.tier, a.tier)
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return 1
	default:
		return cmp.Compare(a.number, b.number)
	}
}
