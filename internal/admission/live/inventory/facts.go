package inventory

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// FindAll returns the nodes that a fact names. One that is unknown is a mistake in the call, and not a fact to record.
func (v *Inventory) FindAll(names []string) ([]place.NodeID, error) {
	ids := make([]place.NodeID, len(names))
	for i, name := range names {
		id, err := v.Find(name)
		if err != nil {
			return nil, failure.New(failure.Invalid, "%v; %s", err, v.hint(name))
		}
		ids[i] = id
	}
	return ids, nil
}

func (v *Inventory) hint(name string) string {
	if _, found := v.ids[name+"-0"]; found {
		return fmt.Sprintf("that is a pool, whose first node is %s-0; to call a host by its own name, list it under names: in the cluster file", name)
	}
	short := func(name string) string { return spelling.Fold(strings.SplitN(name, ".", 2)[0]) }
	for i, wanted := 0, short(name); i < len(v.all); i++ {
		if n := &v.all[i]; n.State != ledger.Removed && short(n.Name) == wanted {
			return "did you mean " + spelling.Quote(n.Name) + "?"
		}
	}
	return "add it to the cluster file and reload that, or use usher nodes add"
}

// Evacuate has each scheduler move what runs on a dead node to where there is room.
func (v *Inventory) Evacuate(id place.NodeID) {
	for _, s := range v.schedulers {
		s.Evacuate(v.journal.Now, id)
	}
}

// Overfull returns the names of the nodes on which more runs than they hold.
func (v *Inventory) Overfull() []string {
	names := []string{}
	for id := range place.NodeID(len(v.all)) {
		if v.all[id].State != ledger.Removed && v.fleet.Overfull(id) {
			names = append(names, v.all[id].Name)
		}
	}
	return names
}

// CountDead returns how many nodes are dead, and how many copies of requests are still booked on them.
func (v *Inventory) CountDead() (nodes, stranded int) {
	for i := range v.all {
		if v.all[i].State == ledger.Dead {
			nodes, stranded = nodes+1, stranded+v.all[i].copies
		}
	}
	return nodes, stranded
}

// IsDead reports whether a node of that name has been declared dead.
func (v *Inventory) IsDead(name string) bool {
	id, found := v.ids[name]
	return found && v.all[id].State == ledger.Dead
}
