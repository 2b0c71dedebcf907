// Package counterfactual runs the rule that the service compares itself with, on a second scheduler that gets the
// same requests. That rule is admit-all while the policy is in charge, and the policy in shadow mode.
//
// A request that really runs too ends here after the same lifetime. One that only the counterfactual admitted
// is never released by anyone, so it stays for a lifetime drawn from those that have been seen.
package counterfactual

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/timers"
)

// Config is what a Counterfactual works with.
type Config struct {
	Journal *journal.Journal
	Timers  *timers.Queue
	// Real is the fleet as it really is.
	Real *place.Fleet
	// Shadow is true where the counterfactual's rule is the policy.
	Shadow bool
	// GuessLifetime says how long a request that has not run would.
	GuessLifetime func(e *requests.Entry) cluster.Millis
	// Listener is told what happens here to the requests that usher decides.
	Listener scheduler.Listener
}

// Counterfactual consumes the real scheduler's events, and gives its own scheduler the commands that follow from them.
type Counterfactual struct {
	Config
	// Scheduler is always paused, so that its queue moves only after the real one has; see CatchUp.
	Scheduler *scheduler.Scheduler

	doubles   map[*requests.Entry]*double
	unmanaged map[place.AllocationID]place.AllocationID // by the real one
	undecided map[int64]*requests.Entry                 // by ticket
	silent    bool                                      // the command under way is about something unmanaged
}

// A double is a request that waits or runs here.
type double struct {
	*requests.Entry
	waiting    *queue.Entry
	allocation place.AllocationID
	start      cluster.Millis
	apart      bool // it started here at another time than it really did
	end        timers.Timer
}

// New returns a counterfactual with a scheduler of that configuration.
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
	switch d := f.doubles[e.Set(event.Set)]; {
	case event.AtArrival && event.IsLastSet():
		f.CatchUp()
		f.undecided[e.Position] = e
		f.Scheduler.Submit(event.At, event.Whole, e.Position)
	case d == nil:
	case event.Kind == scheduler.Cancelled && d.waiting != nil:
		f.Scheduler.Cancel(event.At, d.waiting)
	case d.allocation != place.NoAllocation:
		f.followRunning(event, d)
	}
}

func (f *Counterfactual) followRunning(event *scheduler.Event, d *double) {
	switch {
	case d.apart && event.Kind == scheduler.Started && event.Unasked:
		f.Timers.Clear(&d.end) // its lifetime will be known, so the guess is not needed
	case d.apart && event.Kind == scheduler.Ended:
		f.Timers.Set(&d.end, d.start+d.End-d.Start)
	case d.apart:
	case event.Kind == scheduler.Ended:
		f.leave(d)
	case event.Kind == scheduler.Resized:
		f.Scheduler.Resize(event.At, d.allocation, event.Request) // it stays as it was if it cannot grow here
	case event.Kind == scheduler.Moved && (len(event.Seats) != len(event.Before.Seats) || !slices.Equal(event.Request.Demand, event.Before.Request.Demand)):
		f.leave(d)
		f.seatAgain(d.Entry)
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
	delete(f.doubles, d.Entry)
	f.Scheduler.End(f.Journal.Now, d.allocation)
}
