package inventory

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

// Query selects a page of nodes. A field that is zero selects all.
type Query struct {
	Pool     string
	State    ledger.NodeState
	Overfull bool
	After    string // the Next of the page before
	Limit    int
}

// Copy is a node as it was at one instant. The loop makes those, and leaves the costlier views to the caller.
type Copy struct {
	node view.Node
	pool *cluster.Pool
	used cluster.Vector
}

// Copy returns a node as it is now.
func (v *Inventory) Copy(id place.NodeID) Copy {
	n := &v.all[id]
	node := view.Node{Name: n.Name, State: n.State, Copies: n.copies, LoadIndex: v.fleet.LoadIndex(v.journal.Now, id)}
	return Copy{node, v.fleet.Pool(id), slices.Clone(v.fleet.Used(id))}
}

// View returns what callers are told of the node.
func (c Copy) View(names *catalog.Catalog) view.Node {
	n := c.node
	n.Pool, n.Labels, n.Capacity, n.Used = c.pool.Name, c.pool.Labels, names.Named(c.pool.Capacity), names.Named(c.used)
	n.Overfull = !c.pool.Capacity.Covers(c.used)
	if c.pool.Physical != nil {
		n.Physical = names.Named(c.pool.Physical)
	}
	return n
}

// Page returns up to q.Limit nodes, and where the next page begins if there is one.
func (v *Inventory) Page(q Query) (nodes []Copy, next string, err error) {
	first, err := strconv.ParseUint(cmp.Or(q.After, "0"), 10, 31)
	if err != nil {
		return nil, "", failure.New(failure.Invalid, "after must be the next of an earlier page")
	}
	for id := place.NodeID(first); int(id) < len(v.all); id++ {
		switch state := v.all[id].State; {
		case state == ledger.Removed || q.State != "" && state != q.State || q.Pool != "" && v.fleet.Pool(id).Name != q.Pool:
		case q.Overfull && !v.fleet.Overfull(id):
		case len(nodes) == q.Limit:
			return nodes, strconv.Itoa(int(id)), nil
		default:
			nodes = append(nodes, v.Copy(id))
		}
	}
	return nodes, "", nil
}

// Count returns how many nodes there are, and how many of them are open.
func (v *Inventory) Count() (nodes, open int) {
	for i := range v.all {
		if v.all[i].State != ledger.Removed {
			nodes++
		}
		if v.all[i].State == ledger.Open {
			open++
		}
	}
	return nodes, open
}
