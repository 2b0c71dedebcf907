package service

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

var errRefusedOutsideShadow = failure.New(failure.Invalid,
	`"refused" reports a control plane's own decision to a service with --shadow; this one decides, so leave it out`)

// Submit decides on an order. A repeat decides nothing, and returns the request as it now stands.
func (s *Service) Submit(ctx context.Context, id string, o catalog.Order) (view.Request, error) {
	if o.Nodes != nil {
		return s.record(ctx, id, &o, false)
	}
	return s.unlessRepeated(ctx, id, &o, (*catalog.Catalog).Prepare, func(l *leader, e *requests.Entry) {
		switch {
		case l.book.HasTombstone(id):
			l.book.Bury(e, false)
			l.hours.CountRow(&e.Request)
		case o.Refused:
			l.book.ReportRefusal(e)
		default:
			l.book.Submit(e)
		}
	})
}

// Try returns what Submit would, and changes nothing.
func (s *Service) Try(ctx context.Context, id string, o catalog.Order) (view.Request, error) {
	if o.Nodes != nil {
		return s.record(ctx, id, &o, true)
	}
	return s.unlessRepeated(ctx, id, &o, (*catalog.Catalog).PrepareDryRun, func(l *leader, e *requests.Entry) {
		if l.book.HasTombstone(id) {
			l.book.Bury(e, true)
			return
		}
		l.book.Try(e)
		l.counterfactual.Try(e)
	})
}

func (s *Service) unlessRepeated(ctx context.Context, id string, o *catalog.Order,
	prepare func(*catalog.Catalog, string, *catalog.Order) (catalog.Prepared, error), decide func(*leader, *requests.Entry),
) (view.Request, error) {
	if err := catalog.CheckID(id); err != nil {
		return view.Request{}, err
	}
	// A repeat is answered even if the cluster file has since lost its type.
	names, digest := s.catalog(), o.Digest()
	prepared, invalid := prepare(names, id, o)
	r, err := ask(ctx, s, func(l *leader) (view.Request, error) {
		if names != l.catalog { // the cluster file has been reloaded meanwhile
			prepared, invalid = prepare(l.catalog, id, o)
		}
		prepared.Digest = digest
		e := requests.NewEntry(prepared)
		switch row := l.book.Find(id); {
		case row != nil && isRepeat(row, e.Digest):
			return l.viewOf(row), nil
		case row != nil:
			return view.Request{}, idTaken(id)
		case invalid != nil:
			return view.Request{}, invalid
		case o.Refused && !s.options.Shadow:
			return view.Request{}, errRefusedOutsideShadow
		}
		decide(l, e)
		return l.viewOfNew(e), nil
	}, id)
	return s.catalog().WithNearMisses(r), err
}

// isRepeat reports whether an order is the one that a row stands for. A row that reconciling added had none,
// so an order that comes late under its id is taken to be its own.
func isRepeat(row *ledger.Request, digest int64) bool {
	return row.Digest == digest || row.Verdict == ledger.Found && row.Digest == 0
}

func idTaken(id string) error {
	return failure.New(failure.Conflict, "the id %s belongs to another request; repeat that one unchanged, or use a new id", spelling.Quote(id))
}

// withRequest lets change act on the request, which is nil unless that is live, and then returns the request.
func (s *Service) withRequest(ctx context.Context, id string, change func(*leader, *requests.Entry) error) (view.Request, error) {
	if err := catalog.CheckID(id); err != nil {
		return view.Request{}, err
	}
	return ask(ctx, s, func(l *leader) (view.Request, error) {
		if err := change(l, l.book.Live(id)); err != nil {
			return view.Request{}, err
		}
		if row := l.book.Find(id); row != nil {
			return l.viewOf(row), nil
		}
		return view.Request{}, failure.New(failure.NotFound, "there is no request %s, or it ended too long ago", spelling.Quote(id))
	}, id)
}

// Release ends a request, unless it has ended already. An unknown id is NotFound, and gets a tombstone.
func (s *Service) Release(ctx context.Context, id string) (view.Request, error) {
	return s.withRequest(ctx, id, func(l *leader, e *requests.Entry) error {
		l.release(id, e)
		return nil
	})
}

func (l *leader) release(id string, e *requests.Entry) {
	if e != nil {
		l.book.Release(e)
	} else if l.book.Find(id) == nil {
		l.book.LeaveTombstone(id)
	}
}

// Resize changes the amounts that are given, on the nodes where the request runs. Without a new
// price, its price changes as its largest share of a node does.
func (s *Service) Resize(ctx context.Context, id string, amounts ledger.Amounts, pricePerHour *float64) (view.Request, error) {
	if len(amounts) == 0 {
		return view.Request{}, failure.New(failure.Invalid, "give the new demand, of %s", spelling.List(s.catalog().Resources))
	}
	if err := catalog.CheckPrice(pricePerHour); err != nil {
		return view.Request{}, err
	}
	r, err := s.withRequest(ctx, id, func(l *leader, e *requests.Entry) error {
		if e == nil || e.Status != ledger.Admitted {
			return nil
		}
		return l.book.Resize(e, amounts, pricePerHour, l.versions.CheckGeneral())
	})
	if err == nil && r.Status != ledger.Admitted {
		return view.Request{}, failure.New(failure.Conflict, "the request %s is %s, and only one that runs can be resized", spelling.Quote(id), r.Status)
	}
	return r, err
}

// Request returns a request as it now stands. If it is waiting, the call waits up to wait for its answer.
func (s *Service) Request(ctx context.Context, id string, wait time.Duration) (view.Request, error) {
	var answered, leadEnded <-chan struct{}
	look := func(l *leader, e *requests.Entry) error {
		if e != nil && e.Status == ledger.Waiting {
			l.book.Refresh(e)
			answered, leadEnded = e.Answered(), l.ctx.Done()
		}
		return nil
	}
	r, err := s.withRequest(ctx, id, look)
	if err != nil || r.Status != ledger.Waiting || wait <= 0 {
		return r, err
	}
	select {
	case <-answered:
	case <-leadEnded:
	case <-time.After(min(wait, MaxWait)):
	case <-ctx.Done():
		return view.Request{}, ctx.Err()
	}
	return s.withRequest(ctx, id, look)
}

// Follow takes in a mirror's changes under one commit, and answers each pending order by its id. It may be repeated.
func (s *Service) Follow(ctx context.Context, c mirror.Changes) (map[string]mirror.Answer, error) {
	orders := mirror.Prepare(s.catalog(), c.Pending)
	ids := make([]string, len(orders))
	for i := range orders {
		ids[i] = orders[i].ID
	}
	return ask(ctx, s, func(l *leader) (map[string]mirror.Answer, error) {
		l.journal.Fail(l.mirror.Follow(c.Nodes, c.Holdings))
		return l.mirror.Answer(orders), nil
	}, ids...)
}

// Requests returns a page of the ledger's requests, newest first.
func (s *Service) Requests(ctx context.Context, f ledger.Filter) (view.RequestPage, error) {
	page, err := s.storedRequests(ctx, f)
	s.addStarts(ctx, page.Requests)
	return page, err
}

// storedRequests is Requests with only what the rows say.
func (s *Service) storedRequests(ctx context.Context, f ledger.Filter) (view.RequestPage, error) {
	const usualPage = 100
	limit, err := pageSize(f.Limit, usualPage)
	if err := cmp.Or(err, catalog.CheckText("type", f.Type, catalog.MaxNameBytes), catalog.CheckText("customer", f.Customer, catalog.MaxNameBytes),
		catalog.CheckText("node", f.Node, catalog.MaxNameBytes)); err != nil {
		return view.RequestPage{}, err
	}
	if err := s.spellFilter(ctx, &f); err != nil {
		return view.RequestPage{}, err
	}
	f.NewestFirst, f.Limit, f.After = true, limit+1, cmp.Or(f.After, new(int64)) // imported rows lie below 0
	rows, err := s.options.Store.Requests(ctx, f)
	if err != nil {
		return view.RequestPage{}, s.unreadable(ctx, err)
	}
	page := view.RequestPage{Requests: []view.Request{}}
	if len(rows) > limit {
		rows, page.Next = rows[:limit], strconv.FormatInt(rows[limit-1].Position, 10)
	}
	for _, row := range rows {
		page.Requests = append(page.Requests, view.RequestOf(row))
	}
	return page, nil
}

func pageSize(asked, usual int) (int, error) {
	if asked < 0 || asked > MaxPage {
		return 0, failure.New(failure.Invalid, "limit must be from 1 to %d", MaxPage)
	}
	return cmp.Or(asked, usual), nil
}
