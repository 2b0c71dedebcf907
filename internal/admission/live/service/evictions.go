package service

import (
	"context"
	"time"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

const afterLostCursor = "compare what runs with GET /v1/requests?status=admitted, and then go on with after=%d"

// Evictions returns a page of those with a number above after, oldest first; where after is nil, from the oldest
// that is kept. If there are none, it waits up to wait for one. It never skips one: it fails with Gone instead.
func (s *Service) Evictions(ctx context.Context, after *int64, limit int, wait time.Duration) (view.EvictionPage, error) {
	const usualPage = 100
	limit, err := pageSize(limit, usualPage)
	if err != nil {
		return view.EvictionPage{}, err
	}
	var another, leadEnded <-chan struct{}
	look := func(l *leader) (int64, error) {
		another, leadEnded = l.book.NextEviction(), l.ctx.Done()
		return l.journal.Head.Evictions, nil
	}
	latest, err := ask(ctx, s, look)
	if err != nil {
		return view.EvictionPage{}, err
	}
	page, err := s.evictionsUpTo(ctx, after, latest, limit)
	if err != nil || len(page.Evictions) > 0 || wait <= 0 {
		return page, err
	}
	select {
	case <-another:
	case <-leadEnded:
	case <-time.After(min(wait, MaxWait)):
	case <-ctx.Done():
		return view.EvictionPage{}, ctx.Err()
	}
	return s.Evictions(ctx, &page.Cursor, limit, 0)
}

func (s *Service) evictionsUpTo(ctx context.Context, after *int64, latest int64, limit int) (view.EvictionPage, error) {
	page := view.EvictionPage{Evictions: []view.Request{}, Latest: latest}
	if after != nil {
		page.Cursor = *after
	}
	if page.Cursor > latest {
		return page, failure.New(failure.Gone, "the ledger has had %s, so the cursor %d is from another ledger, or from before a restore; "+afterLostCursor,
			spelling.Counted(int(latest), "eviction"), page.Cursor, latest)
	}
	if page.Cursor == latest {
		return page, nil
	}
	rows, err := s.options.Store.Evictions(ctx, page.Cursor, limit)
	if err != nil {
		return page, s.unreadable(ctx, err)
	}
	if after == nil {
		page.Cursor = latest
		if len(rows) > 0 {
			page.Cursor = rows[0].EvictionNumber - 1
		}
	}
	for _, row := range rows {
		if row.EvictionNumber != page.Cursor+1 || page.Cursor == latest {
			break
		}
		page.Evictions, page.Cursor = append(page.Evictions, view.RequestOf(row)), row.EvictionNumber
	}
	if len(page.Evictions) == 0 && page.Cursor < latest {
		return page, failure.New(failure.Gone, "the cursor is too old: eviction %d is past the --retention; "+afterLostCursor, page.Cursor+1, latest)
	}
	return page, nil
}

// ReportEviction is Release for a request that the caller has evicted. It would have run on,
// so no lifetime is learned from it, and it stays in the counterfactual.
func (s *Service) ReportEviction(ctx context.Context, id string) (view.Request, error) {
	return s.withRequest(ctx, id, func(l *leader, e *requests.Entry) error {
		if e != nil && e.Status == ledger.Admitted {
			l.book.ReportEviction(e)
		} else {
			l.release(id, e)
		}
		return nil
	})
}
