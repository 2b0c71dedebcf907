package service

import (
	"context"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// estimatesPerCall keeps each turn on the loop to a few milliseconds.
const estimatesPerCall = 256

// Estimates says when each of those requests will start. It leaves out any that is not waiting, or that the open nodes
// could never hold. It takes several turns on the loop, so that decisions go on between them.
func (s *Service) Estimates(ctx context.Context, ids []string) (map[string]view.Start, error) {
	all := make(map[string]view.Start, len(ids))
	for some := range slices.Chunk(ids, estimatesPerCall) {
		found, err := ask(ctx, s, func(l *leader) (map[string]view.Start, error) {
			starts := make(map[string]view.Start, len(some))
			for _, id := range some {
				if start := l.startOf(l.book.Live(id)); !start.ExpectedStart.IsZero() {
					starts[id] = start
				}
			}
			return starts, nil
		})
		if err != nil {
			return nil, err
		}
		maps.Copy(all, found)
	}
	return all, nil
}

// viewOf returns what callers are told of a row, with its start if it waits.
func (l *leader) viewOf(row *ledger.Request) view.Request {
	r := view.RequestOf(row)
	if row.Status == ledger.Waiting {
		r.Start = l.startOf(l.book.Live(row.ID))
	}
	return r
}

// viewOfNew is viewOf for an entry that has just been decided, perhaps in a dry run.
func (l *leader) viewOfNew(e *requests.Entry) view.Request {
	r := l.viewOf(&e.Request)
	if e.Status == ledger.Waiting && l.book.Live(e.ID) != e {
		r.Start = view.StartOf(l.book.Estimator.Try(l.journal.Now, e.Whole()))
	}
	return r
}

// startOf takes an entry that may be nil.
func (l *leader) startOf(e *requests.Entry) view.Start {
	if e == nil || e.Status != ledger.Waiting {
		return view.Start{}
	}
	return view.StartOf(l.book.Estimator.Of(l.journal.Now, e.Position))
}

// addStarts gives the waiting requests of a page their starts. A replica that does not lead has none to give.
func (s *Service) addStarts(ctx context.Context, page []view.Request) {
	var ids []string
	for i := range page {
		if page[i].Status == ledger.Waiting {
			ids = append(ids, page[i].ID)
		}
	}
	starts, err := s.Estimates(ctx, ids)
	for i := 0; i < len(page) && err == nil; i++ {
		if page[i].Status == ledger.Waiting {
			page[i].Start = starts[page[i].ID]
		}
	}
}
