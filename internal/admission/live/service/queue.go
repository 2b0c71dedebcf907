package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// Window is a page of a list that is counted: Limit entries, after the first Offset.
type Window struct{ Offset, Limit int }

// QueueQuery selects a page of the waiting requests. A text that is empty selects all.
type QueueQuery struct {
	Type, Customer string
	Text           string // a part of the id, the job's name or the user's
	Window

	anyCaseType, anyCaseCustomer bool
}

func selects(wanted, name string, anyCase bool) bool {
	return wanted == "" || name == wanted || anyCase && strings.EqualFold(name, wanted)
}

func (q *QueueQuery) matches(w *requests.Waiter) bool {
	return selects(q.Type, w.Type, q.anyCaseType) && selects(q.Customer, w.Customer, q.anyCaseCustomer) &&
		(strings.Contains(w.ID, q.Text) || strings.Contains(w.JobName, q.Text) || strings.Contains(w.User, q.Text))
}

// Queue returns a page of the waiting requests, oldest first.
func (s *Service) Queue(ctx context.Context, q QueueQuery) (view.QueuePage, error) {
	if err := cmp.Or(catalog.CheckText("type", q.Type, catalog.MaxNameBytes), catalog.CheckText("text", q.Text, catalog.MaxIDBytes),
		catalog.CheckText("customer", q.Customer, catalog.MaxNameBytes)); err != nil {
		return view.QueuePage{}, err
	}
	if err := s.catalog().Spell(&q.Type, &q.Customer); err != nil {
		return view.QueuePage{}, err
	}
	q.anyCaseType, q.anyCaseCustomer = s.catalog().IgnoresCase(q.Type, q.Customer)
	var ids []string
	total := 0
	err := s.eachWaiter(ctx, func(w requests.Waiter) {
		if !q.matches(&w) {
			return
		}
		if total >= q.Offset && len(ids) < q.Limit {
			ids = append(ids, w.ID)
		}
		total++
	})
	if err != nil {
		return view.QueuePage{}, err
	}
	live, err := s.describeLive(ctx, ids)
	if err != nil {
		return view.QueuePage{}, err
	}
	page := view.QueuePage{Requests: []view.Request{}, Total: total}
	for _, id := range ids {
		if r := live[id]; r.Status == ledger.Waiting { // or it has left the queue since the scan
			page.Requests = append(page.Requests, r)
		}
	}
	return page, nil
}

// inTurns calls turn on the loop until it reports that it is done. Decisions go on between the turns.
// Once it has failed, a turn may still be under way, so the caller must leave alone what turn writes to.
func (s *Service) inTurns(ctx context.Context, turn func(*leader) (done bool)) error {
	var first *leader
	for {
		done, err := ask(ctx, s, func(l *leader) (bool, error) {
			first = cmp.Or(first, l)
			if l != first { // a reload or a new lead has replaced what the earlier turns saw
				return false, errNotLeading
			}
			return turn(l), nil
		})
		if done || err != nil {
			return err
		}
	}
}

// eachWaiter visits the waiting requests, oldest first. A Steerer also knows of jobs that are held, which the book lacks.
func (s *Service) eachWaiter(ctx context.Context, visit func(requests.Waiter)) error {
	if steerer := s.options.Steerer; steerer != nil {
		for _, w := range steerer.Waiters() {
			visit(w)
		}
		return nil
	}
	var next int64
	return s.inTurns(ctx, func(l *leader) bool {
		next = l.book.ScanWaiting(next, visit)
		return next == 0
	})
}

// describeBooked returns those of the requests that wait or run, with their present reasons and estimates.
func (s *Service) describeBooked(ctx context.Context, ids []string) (map[string]view.Request, error) {
	live := make(map[string]view.Request, len(ids))
	d := &describer{ids: ids, found: live}
	for len(d.ids) > 0 {
		if err := s.inTurns(ctx, d.turn); err != nil {
			return nil, err
		}
		if d.draft != nil {
			d.draft.Finish()
		}
	}
	return live, nil
}

// describeLive is describeBooked, with what the Steerer knows besides.
func (s *Service) describeLive(ctx context.Context, ids []string) (map[string]view.Request, error) {
	live, err := s.describeBooked(ctx, ids)
	if err != nil || s.options.Steerer == nil {
		return live, err
	}
	lookUp := func(id string) (view.Request, error) {
		if r, found := live[id]; found {
			return r, nil
		}
		return view.Request{}, failure.New(failure.NotFound, "it neither waits nor runs")
	}
	steered := make(map[string]view.Request, len(ids))
	for _, id := range ids {
		if r, err := s.options.Steerer.Request(id, lookUp); err == nil {
			steered[id] = r
		}
	}
	return steered, nil
}

// A describer works through some ids, a few in each turn on the loop. When their estimates need a new plan, it stops
// with a draft for the caller to finish: for a long queue that takes too long to do on the loop.
type describer struct {
	ids   []string // still to do
	found map[string]view.Request

	draft   *estimate.Draft
	drafter *estimate.Estimator
}

func (d *describer) turn(l *leader) (stop bool) {
	const perTurn = 16 // a reason may take a search of the nodes
	estimator, hasPlan := l.book.Estimator, d.draft != nil && d.drafter == l.book.Estimator
	if hasPlan {
		estimator.Adopt(d.draft)
	}
	d.draft = nil
	for range min(perTurn, len(d.ids)) {
		if e := l.book.Live(d.ids[0]); e != nil {
			if !hasPlan {
				d.draft, d.drafter = estimator.Draft(l.journal.Now, e.Position), estimator
			}
			if d.draft != nil {
				return true
			}
			l.book.Refresh(e)
			d.found[e.ID] = l.viewOf(&e.Request)
		}
		d.ids, hasPlan = d.ids[1:], false
	}
	return len(d.ids) == 0
}
