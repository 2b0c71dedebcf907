package service

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/rates"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

const maxEventFactor = 1000

func (t *term) sortedEvents() []ledger.Event {
	return slices.SortedFunc(maps.Values(t.events), func(a, b ledger.Event) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID)) })
}

func (t *term) tellEvents() {
	var events []rates.Event
	for _, e := range t.sortedEvents() {
		events = append(events, rates.Event{Type: e.Type, From: e.From, To: e.To, Factor: e.Factor})
	}
	t.learner.SetEvents(events)
	t.learning.outdated = true
}

func eventView(e ledger.Event) Event {
	return Event{ID: e.ID, Type: e.Type, From: timeOf(e.From), To: timeOf(e.To), Factor: e.Factor, Note: e.Note}
}

// Events returns the known events, past ones too, in order of their start.
func (s *Service) Events(ctx context.Context) ([]Event, error) {
	return ask(ctx, s, "", func(t *term) ([]Event, error) {
		events := []Event{}
		for _, e := range t.sortedEvents() {
			events = append(events, eventView(e))
		}
		return events, nil
	})
}

// Announce adds a known event, in the place of any with its id.
func (s *Service) Announce(ctx context.Context, event Event) (Event, error) {
	e := ledger.Event{
		ID: event.ID, Type: event.Type, Factor: event.Factor, Note: event.Note,
		From: cluster.Millis(event.From.UnixMilli()), To: cluster.Millis(event.To.UnixMilli()),
	}
	if err := cmp.Or(checkID(e.ID), checkText("type", e.Type, MaxNameBytes), checkText("note", e.Note, maxTextBytes)); err != nil {
		return Event{}, err
	}
	switch {
	case e.From <= 0 || e.To <= e.From || event.To.UTC().Year() > 9999:
		return Event{}, failure(Invalid, "an event needs a time from which it runs, and a later one to which it runs")
	case !(e.Factor >= 0 && e.Factor <= maxEventFactor):
		return Event{}, failure(Invalid, "the factor must be from 0 to %d; 3 means three times the usual arrivals", maxEventFactor)
	}
	if err := s.checkKnownType(e.Type); err != nil {
		return Event{}, err
	}
	return ask(ctx, s, "", func(t *term) (Event, error) {
		if _, replaces := t.events[e.ID]; !replaces && len(t.events) >= MaxEvents {
			oldest := slices.MinFunc(t.sortedEvents(), func(a, b ledger.Event) int { return cmp.Compare(a.To, b.To) })
			if oldest.To > t.now {
				return Event{}, failure(Conflict, "%d events are still to come; remove one first", MaxEvents)
			}
			t.writeEvent(oldest.ID, nil)
		}
		t.writeEvent(e.ID, &e)
		return eventView(e), nil
	})
}

// checkKnownType catches a misspelt type, whose event would silently do nothing.
func (s *Service) checkKnownType(text string) error {
	var known []string
	for _, slot := range s.catalog.types.taken() {
		known = append(known, slot.name.Text)
	}
	if text == "" || slices.Contains(known, text) {
		return nil
	}
	if len(known) == 0 {
		return failure(Invalid, "no type is known yet; leave the type out, or list it in the cluster file")
	}
	const mostListed = 20
	return failure(Invalid, "the type %s is neither in the cluster file nor among the requests so far, which have %s",
		spelling.Quote(text), spelling.List(known[:min(len(known), mostListed)]))
}

// Withdraw removes a known event.
func (s *Service) Withdraw(ctx context.Context, id string) error {
	return tell(ctx, s, func(t *term) error {
		if _, found := t.events[id]; !found {
			return failure(NotFound, "there is no event %s", spelling.Quote(id))
		}
		t.writeEvent(id, nil)
		return nil
	})
}

func (t *term) writeEvent(id string, e *ledger.Event) {
	if delete(t.events, id); e != nil {
		t.events[id] = *e
	}
	t.nextPosition()
	put(&t.batch.events, id, e)
	t.tellEvents()
}
