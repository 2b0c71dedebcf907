// Package counterfactual runs a rule that the service compares itself with, on another scheduler that gets the
// same requests. That rule is admit-all while the policy is in charge, and the policy in shadow mode.
// A second counterfactual admits all that fits and places as the policy does, which tells what placement alone gains.
//
// A request that really runs too ends here after the same lifetime. One that really was rejected or evicted
// is never released by anyone, so it stays for a lifetime drawn from those that have been seen.
package counterfactual

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Config is what a Counterfactual works with.
type Config struct {
	Journal *journal.Journal
	Timers  *timers.Queue[func()]
	// Real is the fleet as it really is.
	Real *place.Fleet
	// Shadow is true in shadow mode.
	Shadow bool
	// PlacementOnly marks the second counterfactual, whose verdicts are not recorded.
	PlacementOnly bool
	// GuessLifetime says how long a request would run in all that has not run, or was evicted after ranFor.
	GuessLifetime func(e *requests.Entry, ranFor cluster.Millis) cluster.Millis
	// Listener is told what happens here to the requests that usher decides.
	Listener scheduler.Listener
}

// Counterfactual consumes the real scheduler's events, and gives its own scheduler the commands that follow from them.
type Counterfactual struct {
	Config
	// Scheduler is always paused, so that its queue moves only after the real one has; see CatchUp.
	Scheduler *scheduler.Scheduler

	doubles      map[*requests.Entry]*double
	byAllocation []*double                                 // nil where what runs is unmanaged
	unmanaged    map[place.AllocationID]place.AllocationID // by the real one
	undecided    map[int64]*requests.Entry                 // by ticket
	silent       bool                                      // the command under way is about something unmanaged
	restored     bool
}

// A double is a request that waits or runs here.
type double struct {
	*requests.Entry
	waiting    *queue.Entry
	allocation place.AllocationID
	start      cluster.Millis
	apart      bool // it started here at another time than it really did
	end        timers.Timer[func()]
}

// New returns a counterfactual with a scheduler of that configuration. It follows adoptions only after Restore.
func New(c Config, schedulerConfig scheduler.Config) *Counterfactual {
	f := &Counterfactual{
		Config: c, doubles: map[*requests.Entry]*double{}, unmanaged: map[place.AllocationID]place.AllocationID{},
		undecided: map[int64]*requests.Entry{},
	}
	schedulerConfig.Listener = f
	f.Scheduler = scheduler.New(schedulerConfig)
	f.Scheduler.Pause()
	return f
}

// CatchUp starts and drops those who wait here, as far as is due.
func (f *Counterfactual) CatchUp() {
	f.Scheduler.Resume(f.Journal.Now)
	f.Scheduler.Pause()
}

// Try notes in a dry run's row what would be decided here.
func (f *Counterfactual) Try(e *requests.Entry) {
	f.noteVerdict(e, f.Scheduler.Try(f.Journal.Now, e.Whole()))
}

// Follow takes in an event of the real scheduler, and the request that it is about.
func (f *Counterfactual) Follow(event *scheduler.Event, e *requests.Entry) {
	if e == nil {
		f.followUnmanaged(event)
		return
	}
	if event.AtArrival && event.IsLastSet() {
		f.CatchUp()
		f.undecided[e.Position] = e
		f.Scheduler.Submit(event.At, event.Whole, e.Position)
		return
	}
	if event.Kind == scheduler.Started {
		e = e.Set(event.Set)
	}
	switch d := f.doubles[e]; {
	case event.Kind == scheduler.Adopted && f.restored:
		f.adopt(e)
	case d == nil:
	case event.Kind == scheduler.Cancelled && d.waiting != nil:
		f.Scheduler.Cancel(event.At, d.waiting)
	case d.allocation != place.NoAllocation:
		f.followRunning(event, d)
	}
}

func (f *Counterfactual) followRunning(event *scheduler.Event, d *double) {
	switch {
	case event.Kind == scheduler.Evicted:
		f.holdUntil(d, d.start+f.guess(d.Entry))
	case d.apart && event.Kind == scheduler.Started && event.Unasked:
		f.Timers.Clear(&d.end) // its lifetime will be known, so the guess is not needed
	case d.apart && event.Kind == scheduler.Ended:
		f.Timers.Set(&d.end, d.start+d.End-d.Start)
	case d.apart:
	case event.Kind == scheduler.Ended:
		f.leave(d)
	case event.Kind == scheduler.Resized:
		f.Scheduler.Resize(event.At, d.allocation, event.Request) // it stays as it was if it cannot grow here
	case event.Kind == scheduler.Moved && isRestated(event):
		nodes := nodesOf(f.Scheduler.Fleet(), d.allocation)
		f.leave(d)
		f.seatAgain(d.Entry, nodes)
	}
}

// isRestated reports whether a move has changed more of a request than its nodes.
func isRestated(move *scheduler.Event) bool {
	was, is := move.Before.Request, move.Request
	return len(move.Seats) != len(move.Before.Seats) || !slices.Equal(is.Demand, was.Demand) || is.Type != was.Type || is.PricePerHour != was.PricePerHour
}

// adopt seats a request that has been found running, which no rule could have decided.
func (f *Counterfactual) adopt(e *requests.Entry) {
	verdict := cluster.Admitted
	if !f.seatAgain(e, nodesOf(f.Real, e.Allocation())) {
		verdict = cluster.NoRoom
	}
	if !f.PlacementOnly {
		e.Shadow, e.Counterfactual = f.Shadow, ledger.VerdictOf(verdict)
	}
}

// followUnmanaged keeps what usher did not admit on the same nodes as it really is.
func (f *Counterfactual) followUnmanaged(event *scheduler.Event) {
	f.silent = true
	switch event.Kind {
	case scheduler.Adopted:
		f.unmanaged[event.Allocation] = f.Scheduler.Adopt(event.At, place.Allocation{Request: event.Request, Seats: event.Seats, Start: event.Start}, 0)
	case scheduler.Ended:
		f.Scheduler.End(event.At, f.unmanaged[event.Allocation])
		delete(f.unmanaged, event.Allocation)
	default:
		f.Scheduler.Move(event.At, f.unmanaged[event.Allocation], event.Request, event.Seats)
	}
	f.silent = false
}

func (f *Counterfactual) leave(d *double) {
	f.forget(d)
	f.Scheduler.End(f.Journal.Now, d.allocation)
}

func (f *Counterfactual) forget(d *double) {
	delete(f.doubles, d.Entry)
	f.byAllocation[d.allocation] = nil
	f.Timers.Clear(&d.end)
	*f.storedNodes(d.Entry) = nil
}
