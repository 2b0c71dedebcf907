package learning

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

const (
	// MaxEvents bounds the events that are still to come.
	MaxEvents      = 1000
	maxEventFactor = 1000
)

// Calendar is the changes in demand that operators have announced.
type Calendar struct {
	trainer *Trainer
	byID    map[string]ledger.Event
}

// NewCalendar tells a trainer's learner of the stored events.
func NewCalendar(t *Trainer, stored []ledger.Event) *Calendar {
	c := &Calendar{t, map[string]ledger.Event{}}
	for _, e := range stored {
		c.byID[e.ID] = e
	}
	c.tellLearner()
	return c
}

// Events returns them all, past ones too, in order of their start.
func (c *Calendar) Events() []ledger.Event {
	return slices.SortedFunc(maps.Values(c.byID), func(a, b ledger.Event) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID)) })
}

func (c *Calendar) tellLearner() {
	var events []workload.Event
	for _, e := range c.Events() {
		events = append(events, workload.Event{Type: e.Type, From: e.From, To: e.To, Factor: e.Factor})
	}
	c.trainer.Learner.SetEvents(events)
	c.trainer.Refit()
}

// Announce adds an event, in the place of any with its id.
func (c *Calendar) Announce(e ledger.Event) error {
	if _, replaces := c.byID[e.ID]; !replaces && len(c.byID) >= MaxEvents {
		oldest := slices.MinFunc(c.Events(), func(a, b ledger.Event) int { return cmp.Compare(a.To, b.To) })
		if oldest.To > c.trainer.Journal.Now {
			return failure.New(failure.Conflict, "%d events are still to come; remove one first", MaxEvents)
		}
		c.drop(oldest.ID)
	}
	c.byID[e.ID] = e
	c.trainer.Journal.PutEvent(e.ID, &e)
	c.tellLearner()
	return nil
}

// Withdraw removes an event.
func (c *Calendar) Withdraw(id string) error {
	if _, found := c.byID[id]; !found {
		return failure.New(failure.NotFound, "there is no event %s", spelling.Quote(id))
	}
	c.drop(id)
	c.tellLearner()
	return nil
}

func (c *Calendar) drop(id string) {
	delete(c.byID, id)
	c.trainer.Journal.PutEvent(id, nil)
}

// CheckEvent returns an event as the ledger keeps it. Any goroutine may call it.
func CheckEvent(event view.Event, types *catalog.Types) (ledger.Event, error) {
	e := ledger.Event{
		ID: event.ID, Type: event.Type, Factor: event.Factor, Note: event.Note,
		From: cluster.Millis(event.From.UnixMilli()), To: cluster.Millis(event.To.UnixMilli()),
	}
	err := cmp.Or(catalog.CheckID(e.ID), catalog.CheckText("type", e.Type, catalog.MaxNameBytes), catalog.CheckText("note", e.Note, catalog.MaxTextBytes))
	switch {
	case err != nil:
		return e, err
	case e.From <= 0 || e.To <= e.From || event.To.UTC().Year() > 9999:
		return e, failure.New(failure.Invalid, "an event needs a time from which it runs, and a later one to which it runs")
	case !(e.Factor >= 0 && e.Factor <= maxEventFactor):
		return e, failure.New(failure.Invalid, "the factor must be from 0 to %d; 3 means three times the usual arrivals", maxEventFactor)
	}
	return e, checkKnownType(e.Type, types)
}

// checkKnownType catches a misspelt type, whose event would silently do nothing.
func checkKnownType(text string, types *catalog.Types) error {
	var known []string
	for _, name := range types.Names() {
		known = append(known, name.Text)
	}
	if text == "" || slices.Contains(known, text) {
		return nil
	}
	if len(known) == 0 {
		return failure.New(failure.Invalid, "no type is known yet; leave the type out, or list it in the cluster file")
	}
	const mostListed = 20
	return failure.New(failure.Invalid, "the type %s is neither in the cluster file nor among the requests so far, which have %s",
		spelling.Quote(text), spelling.List(known[:min(len(known), mostListed)]))
}
