// Package mirror follows another scheduler, whose records of the nodes and of what runs on them are the truth.
// The service then only admits.
package mirror

import (
	"context"
	"errors"
	"log/slog"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// Source is the scheduler that is followed.
type Source interface {
	// Truth returns all that there is, given the requests that the ledger has as admitted. A leader asks for it
	// before any decision. An admitted request with no holding is released, and so is a waiting one that is not pending.
	Truth(ctx context.Context, admitted []view.Request) (Changes, error)
	// Answered tells that a request no longer waits, once that is stored. It must be quick.
	Answered(id string)
	// Accepts reports whether an order with that selector, which is the Source's own text and may be
	// empty, can run on a node with those labels. Any goroutine may call it.
	Accepts(selector string, labels map[string]string) bool
}

// Changes is news from a Source.
type Changes struct {
	Nodes    []Node
	Holdings []Holding
	Pending  []Pending
}

// Node is a node as the Source has it.
type Node struct {
	Name  string
	Shape *ledger.Shape // nil once it is gone
	Open  bool
}

// Mirror brings the service's nodes and requests into line with a Source's.
type Mirror struct {
	book      *requests.Book
	log       *slog.Logger
	unmanaged map[string]place.AllocationID // the Source knows of these, so the ledger need not
}

// New returns the mirror that keeps a book.
func New(book *requests.Book, log *slog.Logger) *Mirror {
	return &Mirror{book, log, map[string]place.AllocationID{}}
}

// Follow takes in the nodes and the holdings. Nothing is decided until all of them are up to date.
// It fails only with inventory.ErrCrowded.
func (m *Mirror) Follow(nodes []Node, holdings []Holding) (crowded error) {
	m.book.Scheduler.Pause()
	defer m.book.Scheduler.Resume(m.book.Journal.Now)
	for _, n := range nodes {
		err := m.book.Nodes.Follow(n.Name, n.Shape, n.Open)
		if err != nil {
			m.log.Warn("the node is left out", "node", n.Name, "error", err)
		}
		if errors.Is(err, inventory.ErrCrowded) {
			crowded = inventory.ErrCrowded
		}
	}
	m.book.Nodes.CarryOver()
	m.book.Scheduler.Advance(m.book.Journal.Now) // a reservation that had no hope is tried again as time passes
	for _, h := range holdings {
		if err := m.hold(h); err != nil {
			m.log.Warn("its room is not counted", "id", h.ID, "error", err)
		}
	}
	return crowded
}
