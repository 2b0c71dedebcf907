// Package estimate says when a waiting request will start. It only watches a scheduler, so it changes no decision,
// and it works the same whoever starts the requests, and in whatever order.
//
// An estimate is made in three steps:
//
//  1. order.go learns, from who has started before whom, the order in which the queue is really served.
//  2. plan.go starts those who wait in that order, on predicted lifetimes, as room comes free.
//  3. model.go learns how real waits have compared with such plans. That takes in all that a plan leaves out:
//     later arrivals that overtake, gaps that are filled, fragmented nodes, and the site's limits.
package estimate

import (
	"fmt"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/spelling"
)

// Estimate is when a request will start, and what it waits for.
type Estimate struct {
	// Expected is the median, and nine in ten start by Latest.
	Expected, Latest cluster.Millis
	// Ahead is how many waiting requests are expected to start first, on nodes that this one could use.
	Ahead int
	// Resource is the one that it is short of for longest, or "" if the nodes have enough in sum.
	Resource string
}

// WaitsFor puts Ahead and Resource into words.
func (e Estimate) WaitsFor() string {
	room := "room on the nodes that suit it"
	if e.Resource != "" {
		room = "running requests to free " + e.Resource
	}
	switch {
	case e.Ahead > 0 && e.Resource != "":
		return fmt.Sprintf("%s, for it and for %s ahead of it", room, spelling.Counted(e.Ahead, "request"))
	case e.Ahead > 0:
		return fmt.Sprintf("its turn, behind %s", spelling.Counted(e.Ahead, "request"))
	default:
		return room
	}
}

// Options says what is known of the scheduler beforehand.
type Options struct {
	// Prior is the order to assume until starts show the real one.
	Prior Prior
	// Watches is true where every request waits for another scheduler, if only for a moment. Otherwise
	// one that waits is known to have been unable to start.
	Watches bool
	// Thrifty learns from only the first few of the requests that arrive at one instant, so that a burst costs little.
	Thrifty bool
}

// Estimator follows one scheduler, as a consumer of its events. It is not safe for concurrent use.
type Estimator struct {
	scheduler *scheduler.Scheduler
	options   Options
	random    *rand.Rand

	waiting  []*waiter
	byTicket map[int64]*waiter
	joined   int64
	kinds    map[kindKey]*kind
	runs     map[place.AllocationID]*run
	scopes   scopes
	// changes counts the events so far, and ends those that have taught the predictor.
	changes, ends int64
	plans         int64 // made so far
	atOnce        int   // arrivals at the instant of the latest

	order  order
	model  *model // nil until it is needed
	recent recent
}

// A waiter is a waiting request.
type waiter struct {
	request *cluster.Request
	arrival cluster.Millis
	kind    *kind
	number  int64 // in order of joining
	place   int   // in Estimator.waiting
	// examples are the estimates for it that the model learns from.
	examples []*example
	// told is the latest, which stands for as long as the plan that it came from, toldBy.
	told   Estimate
	toldBy int64
}

// New returns an estimator for a scheduler, whose every event it must then be told of.
func New(s *scheduler.Scheduler, options Options) *Estimator {
	return &Estimator{
		scheduler: s, options: options, random: numeric.Seed(1).Named("estimates").Random(),
		byTicket: map[int64]*waiter{}, kinds: map[kindKey]*kind{}, runs: map[place.AllocationID]*run{},
		order: newOrder(options.Prior),
	}
}

// Notify implements scheduler.Listener.
func (e *Estimator) Notify(event *scheduler.Event) {
	e.changes++
	switch {
	case event.Kind == scheduler.Queued:
		e.arrive(event)
	case event.Kind == scheduler.Ended:
		e.ends++
		delete(e.runs, event.Allocation)
	case event.Kind <= scheduler.Cancelled && !event.AtArrival && event.Set == 0:
		e.leave(event)
	}
}

// Add tells of a request that waits since arrival and has had no Queued event, as after a restart.
func (e *Estimator) Add(arrival cluster.Millis, r *cluster.Request, ticket int64) {
	e.changes++
	e.join(arrival, r, ticket)
}

func (e *Estimator) join(arrival cluster.Millis, r *cluster.Request, ticket int64) *waiter {
	if before := e.byTicket[ticket]; before != nil {
		e.remove(ticket, before)
	}
	w := e.newWaiter(arrival, r)
	e.joined++
	w.place = len(e.waiting)
	w.kind.waiting++
	e.waiting, e.byTicket[ticket] = append(e.waiting, w), w
	e.scopes.joined(w)
	return w
}

func (e *Estimator) newWaiter(arrival cluster.Millis, r *cluster.Request) *waiter {
	return &waiter{request: r, arrival: arrival, kind: e.kindOf(r), number: e.joined}
}

func (e *Estimator) remove(ticket int64, w *waiter) {
	last := len(e.waiting) - 1
	e.waiting[w.place] = e.waiting[last]
	e.waiting[w.place].place = w.place
	e.waiting[last], e.waiting = nil, e.waiting[:last]
	w.kind.waiting--
	w.place = -1
	delete(e.byTicket, ticket)
}

func (e *Estimator) arrive(event *scheduler.Event) {
	w := e.join(min(event.Arrival, event.At), event.Whole, event.Ticket)
	const mostAtOnce = 32
	if event.At != e.recent.arrivedAt {
		e.atOnce = 0
	}
	e.atOnce++
	e.recent.arrived(event.At)
	if e.options.Thrifty && e.atOnce > mostAtOnce {
		return
	}
	e.predict(event.At, w.kind)
	e.study(event.At, w)
	e.studyAnother(event.At)
}

func (e *Estimator) leave(event *scheduler.Event) {
	w := e.byTicket[event.Ticket]
	if w == nil {
		return
	}
	e.remove(event.Ticket, w)
	started := event.Kind == scheduler.Started
	for _, x := range w.examples {
		e.model.settle(x, event.At, started)
	}
	if started {
		e.refresh(event.At, w.kind) // one that was added after a restart, or in a burst, has had no prediction
		e.recent.started(w, event.At)
		e.learnOrder(event.At, w)
	}
}

// study estimates w's start, and keeps the case to learn from.
func (e *Estimator) study(now cluster.Millis, w *waiter) {
	if p := e.planFor(now, w); p.couldHold(w.request) {
		x := e.assess(now, w, p)
		w.examples = append(w.examples, x)
		e.model.add(now, x, e.random)
	}
}

// studyAnother now and then estimates anew for one that has waited, so that the model learns of those too.
func (e *Estimator) studyAnother(now cluster.Millis) {
	const every, mostEach = 3, 8
	if e.joined%every != 0 {
		return
	}
	if w := e.waiting[e.random.IntN(len(e.waiting))]; w.arrival < now && len(w.examples) < mostEach {
		e.study(now, w)
	}
}

// Of returns the estimate for a waiting request as things stand. There is none if the open nodes could never hold it.
// It costs a few microseconds, and now and then a new plan, whose cost is spread over the events since the last.
func (e *Estimator) Of(now cluster.Millis, ticket int64) (Estimate, bool) {
	if w := e.byTicket[ticket]; w != nil {
		return e.tell(now, w)
	}
	return Estimate{}, false
}

// Try returns the estimate that r would get if it had to wait from now.
func (e *Estimator) Try(now cluster.Millis, r *cluster.Request) (Estimate, bool) {
	w := e.newWaiter(now, r)
	e.predict(now, w.kind)
	return e.tell(now, w)
}

func (e *Estimator) tell(now cluster.Millis, w *waiter) (Estimate, bool) {
	p := e.planFor(now, w)
	if !p.couldHold(w.request) {
		return Estimate{}, false
	}
	if w.toldBy != p.number || w.told.Expected < now {
		e.assess(now, w, p)
	}
	return w.told, true
}

// assess tells w its start by a plan that could hold it, and returns the case.
func (e *Estimator) assess(now cluster.Millis, w *waiter, p *plan) *example {
	if e.model == nil {
		e.model = newModel()
	}
	prospect := p.prospectOf(now, w)
	x := e.newExample(now, w, p, &prospect)
	w.told, w.toldBy = Estimate{Ahead: prospect.ahead}, p.number
	w.told.Expected, w.told.Latest = e.model.estimate(x)
	if prospect.resource >= 0 {
		w.told.Resource = p.spec.Resources[prospect.resource]
	}
	return x
}
