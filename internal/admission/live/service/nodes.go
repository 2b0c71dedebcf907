package service

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

// Nodes returns a page of the nodes.
func (s *Service) Nodes(ctx context.Context, q inventory.Query) (page view.NodePage, err error) {
	const usualPage = 1000
	if q.Limit, err = pageSize(q.Limit, usualPage); err != nil {
		return page, err
	}
	var next string
	var names *catalog.Catalog
	copies, err := ask(ctx, s, func(l *leader) (copies []inventory.Copy, err error) {
		names = l.catalog
		copies, next, err = l.nodes.Page(q)
		return copies, err
	})
	if err != nil {
		return page, err
	}
	page = view.NodePage{Nodes: make([]view.Node, len(copies)), Next: next}
	for i, n := range copies {
		page.Nodes[i] = n.View(names)
	}
	return page, nil
}

func (s *Service) withNode(ctx context.Context, work func(l *leader) (place.NodeID, error)) (view.Node, error) {
	return ask(ctx, s, func(l *leader) (view.Node, error) {
		id, err := work(l)
		if err != nil {
			return view.Node{}, err
		}
		return l.nodes.Copy(id).View(s.catalog()), nil
	})
}

func (s *Service) changeNode(ctx context.Context, change func(l *leader) (place.NodeID, error)) (view.Node, error) {
	if s.Mirrored() {
		return view.Node{}, failure.New(failure.Conflict, "the nodes are the scheduler's; change them there")
	}
	return s.withNode(ctx, change)
}

// Node returns one node.
func (s *Service) Node(ctx context.Context, name string) (view.Node, error) {
	return s.withNode(ctx, func(l *leader) (place.NodeID, error) { return l.nodes.Find(name) })
}

// SetNodeState opens, cordons, drains or removes a node. Nothing that runs is ever stopped.
func (s *Service) SetNodeState(ctx context.Context, name string, state ledger.NodeState) (view.Node, error) {
	if !slices.Contains([]ledger.NodeState{ledger.Open, ledger.Cordoned, ledger.Draining, ledger.Removed}, state) {
		return view.Node{}, failure.New(failure.Invalid, "the state must be open, cordoned or draining")
	}
	return s.changeNode(ctx, func(l *leader) (place.NodeID, error) {
		hadDead := l.book.Scheduler.Fleet().HasDead()
		id, err := l.nodes.SetState(name, state)
		if err == nil && hadDead {
			l.book.ForgetDisplaced(name)
		}
		return id, err
	})
}

// AddNode adds an open node. A repeat changes nothing.
func (s *Service) AddNode(ctx context.Context, name string, shape ledger.Shape) (view.Node, error) {
	if err := catalog.CheckText("node's name", name, catalog.MaxNameBytes); err != nil {
		return view.Node{}, err
	}
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return view.Node{}, failure.New(failure.Invalid, "a node needs a name with no spaces")
	}
	return s.changeNode(ctx, func(l *leader) (place.NodeID, error) { return l.nodes.Add(name, shape, l.versions.CheckGeneral()) })
}

// ReportLoad takes a node's load index: how long a job would take there, over its time on an idle reference host.
// Reports soon go stale, so the ledger does not keep them.
func (s *Service) ReportLoad(ctx context.Context, name string, index float64) error {
	const largest = 1e9
	if !(index > 0 && index <= largest) {
		return failure.New(failure.Invalid, "the load index must be above 0 and at most %g", largest)
	}
	return tell(ctx, s, func(l *leader) error { return l.nodes.ReportLoad(name, index) })
}
