package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/reconcile"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// record takes an order that says where it runs. It may follow the same order without its nodes, which was decided.
func (s *Service) record(ctx context.Context, id string, o *catalog.Order, dryRun bool) (view.Request, error) {
	if err := catalog.CheckID(id); err != nil {
		return view.Request{}, err
	}
	wish := *o
	wish.Nodes = nil
	digest, wishDigest := o.Digest(), wish.Digest()
	r, err := ask(ctx, s, func(l *leader) (_ view.Request, err error) {
		if o.Nodes, err = l.nodes.SpellAll(o.Nodes); err != nil {
			return view.Request{}, err
		}
		row := l.book.Find(id)
		switch {
		case row == nil:
			return l.recordNew(id, o, digest, dryRun)
		case isRepeat(row, digest), row.Digest == wishDigest && row.Status == ledger.Released:
		case row.Digest != wishDigest && !slices.Equal(o.Nodes, requests.NodesOf(row)) && row.Status == ledger.Admitted:
			return view.Request{}, failure.New(failure.Conflict, "%v; to move it, PATCH it with nodes", idTaken(id))
		case row.Digest != wishDigest:
			return view.Request{}, idTaken(id)
		case row.Reported && len(row.Seats) > 0:
			// A repeat may come after a later move, which it must not undo.
		case dryRun:
			_, err := l.nodes.FindAll(o.Nodes)
			r := view.RequestOf(row)
			r.Status, r.Nodes = ledger.Admitted, o.Nodes
			return r, err
		default:
			if err := l.book.Move(row, requests.Fact{Nodes: o.Nodes}); err != nil {
				return view.Request{}, err
			}
		}
		return l.withOverfull(view.RequestOf(l.book.Find(id))), nil
	}, id)
	return s.catalog().WithNearMisses(r), err
}

func (l *leader) recordNew(id string, o *catalog.Order, digest int64, dryRun bool) (view.Request, error) {
	prepare := l.book.Catalog.Prepare
	if dryRun {
		prepare = l.book.Catalog.PrepareDryRun
	}
	prepared, invalid := prepare(id, o)
	nodes, err := l.nodes.FindAll(o.Nodes)
	if err := cmp.Or(invalid, err); err != nil {
		return view.Request{}, err
	}
	e := requests.NewEntry(prepared)
	e.Digest = digest
	switch buried := l.book.HasTombstone(id); {
	case buried && dryRun:
		l.book.Bury(e, true)
	case buried:
		l.book.Bury(e, false)
		l.hours.CountRow(&e.Request)
	case dryRun:
		l.book.TryPlace(e, nodes)
		l.counterfactual.Try(e)
	default:
		l.book.Place(e, nodes)
	}
	return l.withOverfull(view.RequestOf(&e.Request)), nil
}

// withOverfull adds to a request's reasons the first of its nodes that is overfull.
func (l *leader) withOverfull(r view.Request) view.Request {
	for _, name := range r.Nodes {
		if id, err := l.nodes.Find(name); err == nil && r.Status == ledger.Admitted && l.book.Scheduler.Fleet().Overfull(id) {
			r.Reasons = append(r.Reasons, name+" is overfull, and takes nothing new")
			break
		}
	}
	return r
}

// Move records where a request runs now, whether or not it fits there.
func (s *Service) Move(ctx context.Context, id string, f requests.Fact) (view.Request, error) {
	if err := catalog.CheckPrice(f.PricePerHour); err != nil {
		return view.Request{}, err
	}
	var moved view.Request
	_, err := s.withRequest(ctx, id, func(l *leader, _ *requests.Entry) (err error) {
		row := l.book.Find(id)
		if f.Nodes, err = l.nodes.SpellAll(f.Nodes); err != nil || row == nil {
			return err
		}
		err = l.book.Move(row, f)
		moved = l.withOverfull(view.RequestOf(l.book.Find(id)))
		return err
	})
	if err != nil {
		return view.Request{}, err
	}
	return moved, nil
}

// Reconcile reports how the ledger differs from a list of VMs and, except in a dry run, mends that under one commit.
func (s *Service) Reconcile(ctx context.Context, list reconcile.List) (view.Drift, error) {
	ids, err := list.IDs()
	if err != nil {
		return view.Drift{}, err
	}
	return ask(ctx, s, func(l *leader) (view.Drift, error) { return reconcile.Run(l.book, &list) }, ids...)
}

// DeclareDead closes a node that has failed, and books what ran there on other nodes. A repeat tries again for what fit nowhere.
func (s *Service) DeclareDead(ctx context.Context, name string) (view.Evacuation, error) {
	answer := view.Evacuation{Moved: []view.Request{}, Stranded: []view.Request{}}
	node, err := s.changeNode(ctx, name, func(l *leader, name string) (place.NodeID, error) {
		moved, stranded, err := l.book.Evacuate(name)
		if err != nil {
			return place.None, err
		}
		for _, e := range moved {
			answer.Moved = append(answer.Moved, view.RequestOf(&e.Request))
		}
		for _, e := range stranded {
			answer.Stranded = append(answer.Stranded, view.RequestOf(&e.Request))
		}
		return l.nodes.Find(name)
	})
	if err != nil {
		return view.Evacuation{}, err
	}
	answer.Node = node
	return answer, nil
}
