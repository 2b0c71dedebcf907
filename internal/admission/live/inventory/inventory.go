// Package inventory keeps the service's nodes: their names and states, and how they differ from the cluster file.
package inventory

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Inventory has what the schedulers do not keep of the nodes, and makes each change in all of them, so that they
// number the nodes alike. A removed node stays, closed, until the ledger is next read.
type Inventory struct {
	catalog    *catalog.Catalog
	journal    *journal.Journal
	schedulers []*scheduler.Scheduler
	fleet      *place.Fleet // the real one
	filePools  int

	all      []node // by place.NodeID
	ids      map[string]place.NodeID
	names    *spelling.Names               // made when Spell first needs it
	replaced map[place.NodeID]place.NodeID // by Follow, until CarryOver
}

type node struct {
	ledger.Node
	inFile  bool // the cluster file has a node of this name
	drained bool // it was removed because it had become empty
	copies  int
}

// New returns the inventory of the nodes that the schedulers start with. The first scheduler is the real one.
func New(c *catalog.Catalog, j *journal.Journal, schedulers ...*scheduler.Scheduler) *Inventory {
	fleet := schedulers[0].Fleet()
	v := &Inventory{
		catalog: c, journal: j, schedulers: schedulers, fleet: fleet, filePools: len(fleet.Spec().Pools),
		all: make([]node, fleet.Len()), ids: make(map[string]place.NodeID, fleet.Len()), replaced: map[place.NodeID]place.NodeID{},
	}
	for id := range place.NodeID(fleet.Len()) {
		name := fleet.Name(id)
		v.all[id], v.ids[name] = node{Node: ledger.Node{Name: name, State: ledger.Open}, inFile: true}, id
	}
	return v
}

// Restore applies the ledger's records.
func (v *Inventory) Restore(records []ledger.Node) error {
	for _, record := range records {
		if record.Shape != nil {
			pool, err := v.catalog.Pool(record.Shape)
			if err != nil {
				return fmt.Errorf("for the added node %s, %w", spelling.Quote(record.Name), err)
			}
			v.join(record, pool)
		} else if id, found := v.ids[record.Name]; found {
			v.apply(id, record.State)
		}
	}
	return nil
}

// Find returns the node of that name, unless it has been removed.
func (v *Inventory) Find(name string) (place.NodeID, error) {
	if id, found := v.ids[name]; found && v.all[id].State != ledger.Removed {
		return id, nil
	}
	return place.None, failure.New(failure.NotFound, "there is no node %s", spelling.Quote(name))
}

// Added returns the name of a node that the cluster file lacks, or "".
func (v *Inventory) Added() string {
	if i := slices.IndexFunc(v.all, func(n node) bool { return n.Shape != nil && n.State != ledger.Removed }); i >= 0 {
		return v.all[i].Name
	}
	return ""
}

// Stored returns seats as the ledger keeps them.
func (v *Inventory) Stored(seats []place.Seat) []ledger.Seat {
	stored := make([]ledger.Seat, len(seats))
	for i, seat := range seats {
		stored[i] = ledger.Seat{Node: v.all[seat.Node].Name, Devices: seat.Devices}
	}
	return stored
}

// Notify counts the copies on each node, and removes a draining one once it is empty.
func (v *Inventory) Notify(e *scheduler.Event) {
	switch e.Kind {
	case scheduler.Started, scheduler.Adopted:
		v.count(e.Seats, 1)
	case scheduler.Moved:
		v.count(e.Seats, 1)
		v.count(e.Before.Seats, -1)
	case scheduler.Ended, scheduler.Evicted:
		v.count(e.Seats, -1)
	default:
	}
}

func (v *Inventory) count(seats []place.Seat, change int) {
	for _, seat := range seats {
		n := &v.all[seat.Node]
		n.copies += change
		switch { // either way it is closed already
		case n.copies == 0 && n.State == ledger.Draining:
			n.State, n.drained = ledger.Removed, true
			v.write(seat.Node)
		case n.copies > 0 && n.drained: // one list of facts has emptied it, and filled it again
			n.State, n.drained = ledger.Draining, false
			v.write(seat.Node)
		}
	}
}

// SetState opens, cordons, drains or removes a node, or marks it dead. Nothing that runs is ever stopped.
func (v *Inventory) SetState(name string, state ledger.NodeState) (place.NodeID, error) {
	id, err := v.Find(name)
	if err != nil {
		return id, err
	}
	switch n := &v.all[id]; {
	case state == ledger.Removed && n.copies > 0:
		return id, failure.New(failure.Conflict, "%s still runs %d copies of requests; drain it, and it goes once they have ended", name, n.copies)
	case state == ledger.Draining && n.copies == 0:
		v.apply(id, ledger.Removed)
	case state != n.State:
		v.apply(id, state)
	default:
		return id, nil
	}
	v.write(id)
	return id, nil
}

func (v *Inventory) apply(id place.NodeID, state ledger.NodeState) {
	wasDead := v.all[id].State == ledger.Dead
	v.all[id].State, v.all[id].drained = state, false
	for _, s := range v.schedulers {
		if wasDead || state == ledger.Dead {
			s.SetDead(id, state == ledger.Dead)
		}
		s.SetOpen(v.journal.Now, id, state == ledger.Open)
	}
}

func (v *Inventory) write(id place.NodeID) {
	n := v.all[id]
	switch {
	case n.State != ledger.Removed:
		v.journal.PutNode(n.Name, &n.Node)
	case n.inFile:
		v.journal.PutNode(n.Name, &ledger.Node{Name: n.Name, State: ledger.Removed})
	default:
		v.journal.PutNode(n.Name, nil)
	}
}

// join puts a node in the schedulers, in the place of any other of its name.
func (v *Inventory) join(record ledger.Node, pool cluster.Pool) place.NodeID {
	id, joined := place.NodeID(len(v.all)), node{Node: record}
	if before, found := v.ids[record.Name]; found {
		joined.inFile = v.all[before].inFile
		v.apply(before, ledger.Removed)
	}
	v.all, v.ids[record.Name] = append(v.all, joined), id
	if v.names != nil {
		v.names.Add(record.Name)
	}
	for _, s := range v.schedulers {
		s.AddNode(v.journal.Now, record.Name, &pool, record.State == ledger.Open)
		if record.State == ledger.Dead {
			s.SetDead(id, true)
		}
	}
	return id
}

// ReportLoad tells the schedulers of a node's load index.
func (v *Inventory) ReportLoad(name string, index float64) error {
	id, err := v.Find(name)
	if err != nil {
		return err
	}
	for _, s := range v.schedulers {
		s.Fleet().ReportLoad(v.journal.Now, id, index)
	}
	return nil
}

// LastUsed returns the name of the node that took the latest copy, from which round robin goes on.
func (v *Inventory) LastUsed() string {
	if id := v.schedulers[0].LastNode(); id != place.None {
		return v.all[id].Name
	}
	return ""
}

// SetLastUsed restores what LastUsed returned before a restart.
func (v *Inventory) SetLastUsed(name string) {
	if id, found := v.ids[name]; found {
		v.schedulers[0].SetLastNode(id)
	}
}
