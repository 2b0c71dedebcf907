package service

import (
	"cmp"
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

// nodeWork acts on the node of a name, which is in the cluster's own letter case.
type nodeWork func(l *leader, name string) (place.NodeID, error)

func (s *Service) withNode(ctx context.Context, typed string, work nodeWork) (view.Node, error) {
	return ask(ctx, s, func(l *leader) (view.Node, error) {
		name, err := l.nodes.Spell(typed)
		if err != nil {
			return view.Node{}, err
		}
		id, err := work(l, name)
		if err != nil {
			return view.Node{}, err
		}
		return l.nodes.Copy(id).View(s.catalog()), nil
	})
}

func (s *Service) changeNode(ctx context.Context, name string, change nodeWork) (view.Node, error) {
	if s.Mirrored() {
		return view.Node{}, failure.New(failure.Conflict, "the nodes are the scheduler's; change them there")
	}
	return s.withNode(ctx, name, change)
}

// Node returns one node.
func (s *Service) Node(ctx context.Context, name string) (view.Node, error) {
	return s.withNode(ctx, name, func(l *leader, name string) (place.NodeID, error) { return l.nodes.Find(name) })
}

// SetNodeState opens, cordons, drains or removes a node. Nothing that runs is ever stopped.
func (s *Service) SetNodeState(ctx context.Context, name string, state ledger.NodeState) (view.Node, error) {
	if !slices.Contains([]ledger.NodeState{ledger.Open, ledger.Cordoned, ledger.Draining, ledger.Removed}, state) {
		return view.Node{}, failure.New(failure.Invalid, "the state must be open, cordoned or draining")
	}
	return s.changeNode(ctx, name, func(l *leader, name string) (place.NodeID, error) {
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
	return s.changeNode(ctx, name, func(l *leader, name string) (place.NodeID, error) {
		return l.nodes.Add(name, shape, l.versions.CheckGeneral())
	})
}

// ReportLoad takes a node's load index: how long a job would take there, over its time on an idle reference host.
// Reports soon go stale, so the ledger does not keep them.
func (s *Service) ReportLoad(ctx context.Context, name string, index float64) error {
	const largest = 1e9
	if !(index > 0 && index <= largest) {
		return failure.New(failure.Invalid, "the load index must be above 0 and at most %g", largest)
	}
	return tell(ctx, s, func(l *leader) error {
		known, err := l.nodes.Spell(name)
		return cmp.Or(err, l.nodes.ReportLoad(known, index))
	})
}

// spellFilter puts a filter's type, customer and node in the letter case by which they are known.
func (s *Service) spellFilter(ctx context.Context, f *ledger.Filter) (err error) {
	if f.Node != "" && s.Leading() { // only the leader has the nodes
		typed := f.Node
		f.Node, err = ask(ctx, s, func(l *leader) (string, error) { return l.nodes.Spell(typed) })
	}
	f.AnyCaseType, f.AnyCaseCustomer = s.catalog().IgnoresCase(f.Type, f.Customer)
	return cmp.Or(err, s.catalog().Spell(&f.Type, &f.Customer))
}
