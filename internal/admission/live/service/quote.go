package service

import (
	"context"

	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/view"
)

// Quote returns the lowest price at which an order would be admitted now, and how many would fit. It changes nothing.
func (s *Service) Quote(ctx context.Context, o catalog.Order) (view.Quote, error) {
	if o.Nodes != nil {
		return view.Quote{}, failure.New(failure.Invalid, "a quote is for an order that is still to be decided; leave nodes out")
	}
	return ask(ctx, s, func(l *leader) (view.Quote, error) {
		prepared, err := l.book.Catalog.PrepareDryRun("quote", &o)
		if err != nil {
			return view.Quote{}, err
		}
		now, r := l.journal.Now, prepared.Asked
		q := l.book.Scheduler.Quote(now, r)
		quote := view.Quote{Price: r.PricePerHour, Fits: q.Fits, Reasons: []string{q.Reason}}
		quote.Admitted = l.book.Scheduler.Try(now, r).Kind == scheduler.Started
		if q.Admissible {
			quote.LowestPrice = &q.LowestPrice
		}
		return quote, nil
	})
}
