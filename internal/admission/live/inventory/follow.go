package inventory

import (
	"errors"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// ErrCrowded means that removed nodes have used up a limit. Only a new Inventory forgets them.
var ErrCrowded = errors.New("too many nodes have come and gone; reading them afresh")

// Follow makes a node as another scheduler has it, which is gone where shape is nil. The ledger is not told, since
// that scheduler keeps the truth. What runs on the node stays on it, even where its shape changes.
func (v *Inventory) Follow(name string, shape *ledger.Shape, open bool) error {
	was, known := v.ids[name]
	if shape == nil {
		if known {
			v.apply(was, ledger.Removed)
		}
		return nil
	}
	pool, err := v.catalog.Pool(shape)
	if err != nil {
		return err
	}
	state := ledger.Cordoned
	if open {
		state = ledger.Open
	}
	if known && v.fleet.Pool(was).Like(&pool) {
		v.apply(was, state)
		return nil
	}
	if err := v.checkLimits(&pool); err != nil {
		if slices.ContainsFunc(v.all, func(n node) bool { return n.State == ledger.Removed }) {
			return errors.Join(err, ErrCrowded)
		}
		return err
	}
	id := v.join(ledger.Node{Name: name, State: state}, pool)
	if known {
		v.replaced[was] = id
	}
	return nil
}

// CarryOver moves all that runs on the nodes whose shape has changed to those that have taken their places.
func (v *Inventory) CarryOver() {
	if len(v.replaced) == 0 {
		return
	}
	for _, s := range v.schedulers {
		for id, a := range s.Fleet().Allocations() {
			moved := slices.Clone(a.Seats)
			for i := range moved {
				for to, found := v.replaced[moved[i].Node]; found; to, found = v.replaced[to] {
					moved[i].Node = to
				}
			}
			if !slices.Equal(moved, a.Seats) {
				s.Move(v.journal.Now, id, a.Request, moved)
			}
		}
	}
	clear(v.replaced)
}

// FindOrStandIn returns the node of that name. One that another scheduler has not yet told of gets a closed stand-in.
func (v *Inventory) FindOrStandIn(name string) place.NodeID {
	if id, known := v.ids[name]; known {
		return id
	}
	return v.join(ledger.Node{Name: name, State: ledger.Removed}, cluster.Pool{Capacity: make(cluster.Vector, len(v.catalog.Resources))})
}
