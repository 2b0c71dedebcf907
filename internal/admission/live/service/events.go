package service

import (
	"context"

	"github.com/usher/usher/internal/admission/live/learning"
	"github.com/usher/usher/internal/admission/live/view"
)

// Events returns the known events, past ones too, in order of their start.
func (s *Service) Events(ctx context.Context) ([]view.Event, error) {
	return ask(ctx, s, func(l *leader) ([]view.Event, error) {
		events := []view.Event{}
		for _, e := range l.calendar.Events() {
			events = append(events, view.EventOf(e))
		}
		return events, nil
	})
}

// Announce adds a known event, in the place of any with its id.
func (s *Service) Announce(ctx context.Context, event view.Event) (view.Event, error) {
	if err := s.catalog().Spell(&event.Type, new("")); err != nil {
		return view.Event{}, err
	}
	e, err := learning.CheckEvent(event, s.catalog().Types)
	if err != nil {
		return view.Event{}, err
	}
	return view.EventOf(e), tell(ctx, s, func(l *leader) error { return l.calendar.Announce(e) })
}

// Withdraw removes a known event.
func (s *Service) Withdraw(ctx context.Context, id string) error {
	return tell(ctx, s, func(l *leader) error { return l.calendar.Withdraw(id) })
}
