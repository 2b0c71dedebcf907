package service

import (
	"cmp"
	"context"
	"strconv"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Submit decides on an order. A repeat decides nothing, and returns the request as it now stands.
func (s *Service) Submit(ctx context.Context, id string, o Order) (Request, error) {
	return s.unlessRepeated(ctx, id, &o, s.catalog.entry, func(t *term, e *entry) {
		if t.hasTombstone(id) {
			t.enterReleased(e)
		} else {
			t.arrive(e)
		}
	})
}

// Try returns what Submit would, and changes nothing.
func (s *Service) Try(ctx context.Context, id string, o Order) (Request, error) {
	return s.unlessRepeated(ctx, id, &o, s.catalog.trialEntry, func(t *term, e *entry) {
		if t.hasTombstone(id) {
			t.fillInReleased(e)
		} else {
			t.rehearse(e)
		}
	})
}

func (s *Service) unlessRepeated(ctx context.Context, id string, o *Order, prepare func(string, *Order) (*entry, error), decide func(*term, *entry)) (Request, error) {
	if err := checkID(id); err != nil {
		return Request{}, err
	}
	// A repeat is answered even if the cluster file has since lost its type.
	e, invalid := prepare(id, o)
	digest := o.digest()
	r, err := ask(ctx, s, id, func(t *term) (Request, error) {
		switch row := t.find(id); {
		case row != nil && row.Digest == digest:
			return view(row), nil
		case row != nil:
			return Request{}, failure(Conflict, "the id %s belongs to another request; repeat that one unchanged, or use a new id", spelling.Quote(id))
		case invalid != nil:
			return Request{}, invalid
		}
		e.Digest = digest
		decide(t, e)
		return view(&e.Request), nil
	})
	return s.catalog.withNearMisses(r), err
}

// find returns the request with an id that the batch's calls name, unless that is unknown or forgotten.
func (t *term) find(id string) *ledger.Request {
	if e := t.live[id]; e != nil {
		return &e.Request
	}
	if row := t.batch.ended[id]; row != nil && row.Status != ledger.Tombstone && t.remembers(row) {
		return row
	}
	return nil
}

func (t *term) remembers(ended *ledger.Request) bool { return t.now-ended.End <= t.options.Remember }

func unknownRequest(id string) error {
	return failure(NotFound, "there is no request %s, or it ended too long ago", spelling.Quote(id))
}

// withRequest lets change, if given, act on the request if that is live, and then returns the request.
func (s *Service) withRequest(ctx context.Context, id string, change func(*term, *entry) error) (Request, error) {
	if err := checkID(id); err != nil {
		return Request{}, err
	}
	return ask(ctx, s, id, func(t *term) (Request, error) {
		row := t.find(id)
		if row == nil {
			return Request{}, unknownRequest(id)
		}
		if e := t.live[id]; e != nil && change != nil {
			if err := change(t, e); err != nil {
				return Request{}, err
			}
		}
		return view(row), nil
	})
}

// Release ends a request, unless it has ended already. An unknown id is NotFound, and gets a tombstone.
func (s *Service) Release(ctx context.Context, id string) (Request, error) {
	if err := checkID(id); err != nil {
		return Request{}, err
	}
	return ask(ctx, s, id, func(t *term) (Request, error) {
		row := t.find(id)
		if row == nil {
			t.leaveTombstone(id)
			return Request{}, unknownRequest(id)
		}
		if e := t.live[id]; e != nil {
			t.release(e)
			t.serveLines()
		}
		return view(row), nil
	})
}

// Resize changes the amounts that are given, on the nodes where the request runs. Without a new
// price, its price changes as its largest share of a node does.
func (s *Service) Resize(ctx context.Context, id string, amounts ledger.Amounts, pricePerHour *float64) (Request, error) {
	if len(amounts) == 0 {
		return Request{}, failure(Invalid, "give the new demand, of %s", spelling.List(s.catalog.resources))
	}
	if err := checkPrice(pricePerHour); err != nil {
		return Request{}, err
	}
	r, err := s.withRequest(ctx, id, func(t *term, e *entry) error { return t.resize(e, amounts, pricePerHour) })
	if err == nil && r.Status != ledger.Admitted {
		return Request{}, failure(Conflict, "the request %s is %s, and only one that runs can be resized", spelling.Quote(id), r.Status)
	}
	return r, err
}

// Requests returns a page of the ledger's requests, newest first.
func (s *Service) Requests(ctx context.Context, f ledger.Filter) (RequestPage, error) {
	const usualPage = 100
	limit, err := pageSize(f.Limit, usualPage)
	if err := cmp.Or(err, checkText("type", f.Type, MaxNameBytes), checkText("customer", f.Customer, MaxNameBytes), checkText("node", f.Node, MaxNameBytes)); err != nil {
		return RequestPage{}, err
	}
	f.NewestFirst, f.Limit, f.After = true, limit+1, new(int64) // imported rows lie below 0
	rows, err := s.options.Store.Requests(ctx, f)
	if err != nil {
		return RequestPage{}, s.unreadable(ctx, err)
	}
	page := RequestPage{Requests: []Request{}}
	if len(rows) > limit {
		rows, page.Next = rows[:limit], strconv.FormatInt(rows[limit-1].Position, 10)
	}
	for _, row := range rows {
		page.Requests = append(page.Requests, view(row))
	}
	return page, nil
}

func pageSize(asked, usual int) (int, error) {
	if asked < 0 || asked > MaxPage {
		return 0, failure(Invalid, "limit must be from 1 to %d", MaxPage)
	}
	return cmp.Or(asked, usual), nil
}
