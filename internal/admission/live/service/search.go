package service

import (
	"context"
	"strconv"

	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

// searchPositions is how much of the ledger one call of Search reads at most.
const searchPositions = 250_000

// Search is Requests for a person who waits for the answer. However long the ledger is, it reads only a part,
// and says where to go on. Requests that wait or run have all that Describe says of them.
func (s *Service) Search(ctx context.Context, f ledger.Filter) (view.SearchPage, error) {
	return s.search(ctx, f, searchPositions)
}

func (s *Service) search(ctx context.Context, f ledger.Filter, positions int64) (view.SearchPage, error) {
	if err := catalog.CheckText("text", f.Text, catalog.MaxIDBytes); err != nil {
		return view.SearchPage{}, err
	}
	newest, err := s.rowBefore(ctx, f.Before)
	if newest == nil {
		return view.SearchPage{Requests: []view.Request{}}, err
	}
	f.After = new(int64)
	if !f.OnlyLive() { // those have an index
		*f.After = max(newest.Position-positions, 0)
	}
	stored, err := s.storedRequests(ctx, f)
	if err != nil {
		return view.SearchPage{}, err
	}
	page := view.SearchPage{Requests: stored.Requests, Next: stored.Next}
	if page.Next == "" {
		unread, err := s.rowBefore(ctx, new(*f.After+1))
		if err != nil {
			return view.SearchPage{}, err
		}
		if unread != nil {
			page.Next, page.SearchedTo = strconv.FormatInt(unread.Position+1, 10), view.Time(unread.Arrival)
		}
	}
	return page, s.bringUpToDate(ctx, page.Requests)
}

// rowBefore returns the newest request before a position, which may be nil, or nil if there is none.
func (s *Service) rowBefore(ctx context.Context, position *int64) (*ledger.Request, error) {
	rows, err := s.options.Store.Requests(ctx, ledger.Filter{After: new(int64), Before: position, NewestFirst: true, Limit: 1})
	if err != nil {
		return nil, s.unreadable(ctx, err)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return rows[0], nil
}

// bringUpToDate gives the rows that wait or run their present reasons and estimates.
func (s *Service) bringUpToDate(ctx context.Context, rows []view.Request) error {
	var ids []string
	for i := range rows {
		if rows[i].Status == ledger.Waiting || rows[i].Status == ledger.Admitted {
			ids = append(ids, rows[i].ID)
		}
	}
	live, err := s.describeLive(ctx, ids)
	for i := range rows {
		if r := live[rows[i].ID]; r.Position == rows[i].Position && r.Status == rows[i].Status {
			rows[i] = r
		}
	}
	return err
}

// LookUp is Describe for any request that the ledger keeps, also one whose id has been forgotten. An id may have been
// used more than once: position is that of the request that is meant, or 0 for the latest.
func (s *Service) LookUp(ctx context.Context, id string, position int64) (view.Request, error) {
	if err := catalog.CheckID(id); err != nil {
		return view.Request{}, err
	}
	latest := func(id string) (view.Request, error) { return s.latestRequest(ctx, id) }
	var r view.Request
	var err error
	if s.options.Steerer != nil {
		r, err = s.options.Steerer.Request(id, latest)
	} else {
		r, err = latest(id)
	}
	if position == 0 || r.Position == position || err != nil && !failure.Is(err, failure.NotFound) {
		return r, err
	}
	rows, err := s.options.Store.Requests(ctx, ledger.Filter{After: new(position - 1), Before: new(position + 1)})
	if err != nil {
		return view.Request{}, s.unreadable(ctx, err)
	}
	if len(rows) == 0 || rows[0].ID != id {
		return view.Request{}, notInLedger(id)
	}
	return view.RequestOf(rows[0]), nil
}

func (s *Service) latestRequest(ctx context.Context, id string) (view.Request, error) {
	live, err := s.describeBooked(ctx, []string{id})
	if r, found := live[id]; found || err != nil {
		return r, err
	}
	return ask(ctx, s, func(l *leader) (view.Request, error) {
		if e := l.book.Live(id); e != nil { // it has arrived just now
			return l.viewOf(&e.Request), nil
		}
		if row := l.journal.Ended(id); row != nil && row.Status != ledger.Tombstone {
			return view.RequestOf(row), nil
		}
		return view.Request{}, notInLedger(id)
	}, id)
}

func notInLedger(id string) error {
	return failure.New(failure.NotFound, "the ledger has no request %s", spelling.Quote(id))
}
