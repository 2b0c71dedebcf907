package service

import (
	"cmp"
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// recover builds the state from the cluster file and the ledger's live rows.
// The history, which only learning needs, is read afterwards in the background.
func (t *term) recover() error {
	snapshot, err := t.leader.Snapshot(t.ctx)
	if err != nil {
		return err
	}
	t.head, t.now, t.lastVersion = snapshot.Head, snapshot.Head.At, snapshot.LastVersion
	if t.head.Position == 0 {
		t.now = t.clock.now()
		t.head.TalliedAt = t.now
	}
	if err := t.checkGap(snapshot.Held); err != nil {
		return err
	}
	t.clock.resume(t.now)
	t.catalog.types.passTo(t.now)
	if t.head.Mirrored != t.Mirrored() && len(snapshot.Held) > 0 {
		return fault.Usage("usher serve and usher kube cannot share a ledger, and this one holds the other's requests", "give each its own --data or --database")
	}
	t.head.Mirrored = t.Mirrored()
	if err := t.restoreTallies(); err != nil {
		return err
	}
	var truth Changes
	if t.Mirrored() {
		truth, err = t.askForTruth(snapshot.Held)
	} else {
		err = t.restoreNodes(snapshot.Nodes)
	}
	if err != nil {
		return err
	}
	waiting, err := t.restoreRequests(snapshot.Held)
	if err := cmp.Or(err, t.restoreAccounts(snapshot.Accounts)); err != nil {
		return err
	}
	for _, event := range snapshot.Events {
		t.events[event.ID] = event
	}
	t.tellEvents()
	t.learning.prospect = t.learner.Prospect(t.now)()
	if err := t.restorePolicy(snapshot); err != nil {
		return err
	}
	// The line fills only once the outage has passed, or a request could start and expire within it.
	t.advance(max(t.head.At, t.clock.now()))
	if t.Mirrored() {
		waiting = t.followTruth(truth, waiting)
	}
	for _, e := range waiting {
		t.live[e.ID] = e
		t.real.join(e)
		if verdict, shadow := e.Counterfactual, e.Shadow; shadow != t.options.Shadow || verdict == ledger.Undecided || verdict == ledger.VerdictOf(cluster.Admitted) {
			t.twin.join(e)
		}
	}
	t.learning.began = termStart{t.head.Position, t.now, t.tallies.arrivalsThisHour()}
	if err := t.step(nil, func() { t.serveLines(); t.storeTallies() }); err != nil {
		return err
	}
	t.recall()
	return nil
}

func misfit(cause string) error {
	return fault.Usage("the ledger does not fit the cluster file: "+cause,
		"start with the earlier cluster file, and drain a node before you take it out of the file or shrink it")
}

// startEngines starts both engines on an empty cluster.
func (t *term) startEngines(spec *cluster.Spec) {
	t.real, t.twin = t.newHall(engine.New(spec, policy.AdmitAll{}), t.realSide()), t.newHall(engine.New(spec, policy.AdmitAll{}), t.twinSide())
	t.real.CheckDeclarations()
	t.nodes = nodeTable{all: make([]node, spec.Nodes()), ids: make(map[string]place.NodeID, spec.Nodes())}
	for id := range place.NodeID(spec.Nodes()) {
		name := t.real.Fleet().Name(id)
		t.nodes.all[id], t.nodes.ids[name] = node{Node: ledger.Node{Name: name, State: ledger.Open}, inFile: true}, id
	}
}

func (t *term) restoreNodes(records []ledger.Node) error {
	t.startEngines(t.options.Scenario.Cluster)
	for _, record := range records {
		if record.Shape != nil {
			pool, err := t.catalog.pool(record.Shape)
			if err != nil {
				return misfit(fmt.Sprintf("for the added node %s, %v", spelling.Quote(record.Name), err))
			}
			t.join(record, pool)
		} else if id, found := t.nodes.ids[record.Name]; found {
			t.applyNodeState(id, record.State)
		}
	}
	return nil
}

// restoreRequests seats those that run, and returns those that wait.
func (t *term) restoreRequests(rows []*ledger.Request) (waiting []*entry, err error) {
	entries := make([]*entry, 0, len(rows))
	for _, row := range rows {
		e := newEntry(*row)
		if t.Mirrored() {
			t.fitToMirror(e)
		}
		if e.request, err = t.catalog.stored(&e.Request); err != nil {
			if e.Status == ledger.Rejected {
				continue // only the twin held it
			}
			return nil, misfit(fmt.Sprintf("for the request %s, %v", spelling.Quote(e.ID), err))
		}
		if entries = append(entries, e); e.Status == ledger.Waiting {
			waiting = append(waiting, e)
		}
		if e.Status != ledger.Admitted {
			continue
		}
		seats, err := t.seatsOf(e)
		if err != nil {
			return nil, err
		}
		t.seat(e, seats)
		t.learner.Resume(e.Start, e.request, e.lease)
	}
	for _, e := range entries {
		if t.heldByTwin(e) {
			t.restoreInTwin(e)
		}
	}
	if id, found := t.nodes.ids[t.head.LastNode]; found {
		t.real.SetLastNode(id)
	}
	return waiting, nil
}

// seatsOf returns the seats of a stored request, having checked that it still fits there.
func (t *term) seatsOf(e *entry) ([]place.Seat, error) {
	fleet, demand := t.real.Fleet(), e.request.Demand
	seats := make([]place.Seat, 0, len(e.Seats))
	if t.Mirrored() {
		for _, stored := range e.Seats {
			seats = append(seats, place.Seat{Node: t.nodeCalled(stored.Node)})
		}
		return seats, nil
	}
	defer func() { fleet.RemoveAll(seats, demand) }()
	for _, stored := range e.Seats {
		id, err := t.nodes.find(stored.Node)
		if err != nil {
			return nil, misfit(fmt.Sprintf("the request %s runs on %s, which the file lacks", spelling.Quote(e.ID), spelling.Quote(stored.Node)))
		}
		seat, fits := fleet.Reseat(place.Seat{Node: id, Devices: stored.Devices}, demand)
		if !fits || seat.Devices != stored.Devices {
			return nil, misfit(fmt.Sprintf("%s no longer holds all that runs there, such as the request %s", spelling.Quote(stored.Node), spelling.Quote(e.ID)))
		}
		fleet.Add(seat, demand)
		seats = append(seats, seat)
	}
	return seats, nil
}

// restoreTallies reads the hour that was being counted, and counts the few arrivals that came after it was stored.
func (t *term) restoreTallies() error {
	store, hour := t.options.Store, hourOf(t.head.TalliedAt)
	stored, err := store.Tallies(t.ctx, hour, hour+cluster.Hour)
	if err != nil {
		return err
	}
	t.tallies.hour = hour
	for _, tally := range stored {
		if name := t.catalog.types.use(MaxTypes, tally.Type, tally.Hour); name.Text == tally.Type {
			t.tallies.of(name).Tally = tally
		}
	}
	// Earnings since then are counted from the requests that are live now.
	t.now = t.head.TalliedAt
	return eachRow(t.ctx, store, ledger.Filter{After: &t.head.TalliedPosition}, func(row *ledger.Request) bool {
		t.tallies.count(row, t.catalog.types.use(MaxTypes, row.Type, row.Arrival))
		return true
	})
}
