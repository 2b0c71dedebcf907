package service

import (
	"context"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/counterfactual"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/learning"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/versions"
)

// A leader is the parts that the loop owns while this replica leads, and the wiring between them.
// Each part is told what it works with, and none of them knows the leader.
type leader struct {
	*files
	// ctx ends with the lead or when the service is told to stop. The ledger's calls outlast it,
	// so that a batch in hand is committed.
	ctx, ledgerCtx context.Context
	cancel         context.CancelFunc

	journal        *journal.Journal
	timers         timers.Queue[func()]
	pruner         pruner
	nodes          *inventory.Inventory
	book           *requests.Book
	mirror         *mirror.Mirror // nil unless the service follows another scheduler
	counterfactual *counterfactual.Counterfactual
	// counterfactuals has that one, and the one that tells what placement alone gains, whose scheduler is placementOnly.
	counterfactuals []*counterfactual.Counterfactual
	placementOnly   *scheduler.Scheduler // nil under a mirror
	versions        *versions.Versions
	accounts        accounts
	lifetimes       lifetime.Predictor
	learner         *auto.Learner
	trainer         *learning.Trainer
	calendar        *learning.Calendar

	hours              *history.Hours
	began              history.Watershed
	guesser            history.Guesser
	waits, shadowWaits *account.Waits
	hasPastWaits       bool
	recovered          bool
}

func (l *leader) end() {
	l.cancel()
	if l.trainer != nil {
		l.trainer.Wait()
	}
}

// Notify hands an event of the real scheduler to each part that consumes it.
func (l *leader) Notify(event *scheduler.Event) {
	e := l.book.Record(event)
	l.book.Estimator.Notify(event)
	l.nodes.Notify(event)
	l.learner.Notify(event)
	for _, f := range l.counterfactuals {
		f.Follow(event, e)
	}
	if e == nil {
		return // it is unmanaged
	}
	l.hours.Count(l.options.realSide(), event)
	countWait(l.waits, event)
	switch event.Kind {
	case scheduler.Started, scheduler.Rejected:
		l.trainer.Observe()
		l.announce(event, e.Set(event.Set))
	case scheduler.Cancelled:
		l.announce(event, e)
	case scheduler.Ended:
		l.trainer.Observe()
		l.guesser.Note(&e.Request)
	case scheduler.Evicted:
		l.trainer.Observe()
		if observer := l.options.Observer; observer != nil {
			l.journal.OnCommit(func() { observer.Evicted(e.Type) })
		}
	default:
	}
}

// countWait counts the patient requests alone. No lifetime is known yet.
func countWait(waits *account.Waits, event *scheduler.Event) {
	if event.Request.Patience > 0 {
		waits.Count(event, 0)
	}
}

// announce tells the observer and the mirror of an answer, once it is stored.
func (l *leader) announce(event *scheduler.Event, e *requests.Entry) {
	if observer := l.options.Observer; observer != nil && event.Kind != scheduler.Cancelled {
		l.journal.OnCommit(func() { observer.Decided(e.Type, string(e.Verdict)) })
	}
	if source := l.options.Mirror; source != nil && !event.AtArrival && event.Set == 0 {
		l.journal.OnCommit(func() { source.Answered(e.ID) })
	}
}

// advance moves time on, and ends each thing that falls due at its own instant.
// At one instant the queues go first, as in a replay.
func (l *leader) advance(to cluster.Millis) {
	for {
		wakeAt := l.book.Scheduler.WakeAt()
		for _, f := range l.counterfactuals {
			wakeAt = min(wakeAt, f.Scheduler.WakeAt())
		}
		at := min(wakeAt, l.timers.NextAt())
		if at > to {
			break
		}
		l.passTo(max(at, l.journal.Now))
		if wakeAt == at {
			l.book.Scheduler.Advance(l.journal.Now)
		} else {
			fire := l.timers.TakeNext()
			fire()
		}
		l.catchUp()
	}
	l.passTo(to)
}

// passTo sets the time. As an hour begins, types that have long been idle make room for new ones.
func (l *leader) passTo(now cluster.Millis) {
	if !l.hours.PassTo(now) {
		return
	}
	if scarce := l.book.Catalog.Types.PassTo(now); !scarce || !l.recovered {
		return
	}
	keep := map[string]bool{}
	for _, e := range l.book.All() {
		keep[e.Type] = true
	}
	for _, event := range l.calendar.Events() {
		keep[event.Type] = keep[event.Type] || event.To > now
	}
	if l.hours.FreeIdleTypes(keep) {
		l.versions.Install() // a policy at work knows types by number
	}
}

// closeBatch adds to the batch what follows from its calls.
func (l *leader) closeBatch() {
	l.catchUp()
	l.trainer.StartDue()
	l.accounts.store()
	l.book.StoreReservation()
	l.book.StoreUsage()
	if l.hours.Due() {
		l.hours.Store()
	}
	arrived, _ := l.journal.Rows()
	l.pruner.arrivals += arrived
	l.journal.Head.LastNode = l.nodes.LastUsed()
}

// recall has the history from before this lead read in the background. It is read again after an import.
func (l *leader) recall() {
	l.trainer.Recall(l.began, func(past *history.Past) {
		for _, end := range past.Ends {
			l.book.Scheduler.Queue().Learn(end.Request, end.Lifetime)
			l.counterfactual.Scheduler.Queue().Learn(end.Request, end.Lifetime)
		}
		if !l.hasPastWaits {
			l.waits.Add(past.Waits)
		}
		l.hasPastWaits = true
	})
}
