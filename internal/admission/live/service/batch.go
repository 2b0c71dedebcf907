package service

import (
	"maps"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A batch gathers the changes of one commit.
type batch struct {
	ledger.Batch
	changed bool
	entries []*entry
	// Those whose verdict is now final, and those among them that had waited.
	concluded, answered []*entry
	// ended has the requests, among those that the batch's calls name, that are no longer live.
	ended map[string]*ledger.Request
	// A nil record drops the one with its key.
	nodes   map[string]*ledger.Node
	events  map[string]*ledger.Event
	tallyAt map[tallyKey]int // the place of each in Tallies
	// broken is a failure of the ledger inside a call.
	broken error
	recall bool // it adds history, which the learner must read once that is stored
}

func (b *batch) reset() {
	for _, e := range b.entries {
		e.inBatch = false
	}
	*b = batch{entries: b.entries[:0], concluded: b.concluded[:0], ended: map[string]*ledger.Request{}}
}

// nextPosition numbers a change.
func (t *term) nextPosition() int64 {
	t.head.Position++
	t.batch.changed = true
	return t.head.Position
}

// write puts a request's row, as it will be at the commit, in the batch.
func (t *term) write(e *entry) {
	e.Changed = t.nextPosition()
	b := &t.batch
	switch {
	case e.inBatch:
		return
	case e.Position == 0:
		e.Position = e.Changed
		b.Arrived = append(b.Arrived, &e.Request)
		t.arrivedSincePrune++
	default:
		b.Changed = append(b.Changed, &e.Request)
	}
	e.inBatch, b.entries = true, append(b.entries, e)
}

func put[T any](records *map[string]*T, key string, record *T) {
	if *records == nil {
		*records = map[string]*T{}
	}
	(*records)[key] = record
}

func split[T any](records map[string]*T) (kept []T, dropped []string) {
	if len(records) == 0 {
		return nil, nil
	}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if record := records[key]; record != nil {
			kept = append(kept, *record)
		} else {
			dropped = append(dropped, key)
		}
	}
	return kept, dropped
}

// lookUp reads the ended requests that the calls name. They stay in the ledger alone,
// so that memory follows the live ones.
func (t *term) lookUp(calls []*call) (err error) {
	var ids []string
	for _, c := range calls {
		for _, id := range c.ids {
			if t.live[id] == nil {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	rows, err := t.leader.Latest(t.ledgerCtx, ids)
	maps.Copy(t.batch.ended, rows)
	return err
}

// commit stores the batch. One that changes nothing still proves that this replica leads,
// so that a deposed leader answers no read.
func (t *term) commit(calls int) error {
	b := &t.batch
	defer b.reset()
	b.changed = b.changed || t.now-t.head.At >= markEvery
	if b.changed {
		t.head.At, t.head.LastNode = t.now, ""
		if id := t.real.LastNode(); id != place.None {
			t.head.LastNode = t.nodes.all[id].Name
		}
		b.Head = &t.head
		if err := t.storeAccounts(); err != nil {
			return err
		}
		b.Nodes, b.DroppedNodes = split(b.nodes)
		b.Events, b.DroppedEvents = split(b.events)
	}
	began := time.Now()
	err := t.leader.Commit(t.ledgerCtx, &b.Batch)
	if observer := t.options.Observer; observer != nil && (b.changed || err != nil) {
		observer.Committed(calls, time.Since(began), err)
	}
	if err == nil {
		t.announceCommitted()
		if b.recall {
			t.recall()
		}
	}
	return err
}

func (t *term) announceCommitted() {
	if observer := t.options.Observer; observer != nil {
		for _, e := range t.batch.concluded {
			observer.Decided(e.Type, string(e.Verdict))
		}
	}
	for _, e := range t.batch.answered {
		if e.answered != nil {
			close(e.answered)
		}
		if t.Mirrored() {
			t.options.Mirror.Answered(e.ID)
		}
	}
	for _, s := range t.batch.Switches {
		t.log.Info("policy is live", "version", s.Version, "position", s.Position, "pinned", s.Pinned, "why", s.Why)
	}
	for _, n := range t.batch.Nodes {
		t.log.Info("node changed", "node", n.Name, "state", n.State)
	}
	for _, name := range t.batch.DroppedNodes {
		t.log.Info("node changed", "node", name, "state", ledger.Removed)
	}
}
