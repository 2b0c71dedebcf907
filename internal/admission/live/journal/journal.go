// Package journal gathers what a leader changes, and commits it to the ledger in one batch.
package journal

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// markEvery is how often an idle leader stores its time, so that a longer gap in the ledger means an outage.
const markEvery = cluster.Hour

// Journal is the changes since the last commit. Each has a position, and happens at Now.
type Journal struct {
	Head ledger.Head
	Now  cluster.Millis
	// Version is that of the policy which decides.
	Version int64

	leader *ledger.Leader
	ctx    context.Context
	log    *slog.Logger

	committed int64 // the position of the last commit
	batch
}

type batch struct {
	stored  ledger.Batch
	changed bool
	// ended has the requests, among those that the batch's calls name, that are no longer live.
	ended map[string]*ledger.Request
	// A nil record drops the one with its key.
	nodes    map[string]*ledger.Node
	events   map[string]*ledger.Event
	tallyAt  map[tallyKey]int // the place of each in stored.Tallies
	failure  error
	onCommit []func()
}

type tallyKey struct {
	hour     cluster.Millis
	typeName string
}

// New returns the journal that goes on from head. ctx must outlast the last commit.
func New(ctx context.Context, leader *ledger.Leader, head ledger.Head, log *slog.Logger) *Journal {
	j := &Journal{Head: head, Now: head.At, leader: leader, ctx: ctx, log: log}
	j.reset()
	return j
}

func (j *Journal) reset() {
	j.committed, j.batch = j.Head.Position, batch{ended: map[string]*ledger.Request{}, onCommit: j.onCommit[:0]}
}

func (j *Journal) nextPosition() int64 {
	j.Head.Position++
	j.changed = true
	return j.Head.Position
}

// Write stores a request's row as it will be at the commit. A new row gets its position.
func (j *Journal) Write(row *ledger.Request) {
	position := j.nextPosition()
	switch {
	case row.Position == 0:
		row.Position = position
		j.stored.Arrived = append(j.stored.Arrived, row)
	case row.Changed <= j.committed:
		j.stored.Changed = append(j.stored.Changed, row)
	}
	row.Changed = position
}

// Rows returns how many requests the batch adds, and how many it writes in all.
func (j *Journal) Rows() (arrived, written int) {
	return len(j.stored.Arrived), len(j.stored.Arrived) + len(j.stored.Changed)
}

// LookUp reads the latest rows of requests that are no longer live, for Ended to return until the commit.
// Those stay in the ledger alone, so that memory follows the live requests.
func (j *Journal) LookUp(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := j.leader.Latest(j.ctx, ids)
	maps.Copy(j.ended, rows)
	return err
}

// AllowWork comes before work on very many requests; see ledger.Leader.AllowWork.
func (j *Journal) AllowWork(requests int) { j.Fail(j.leader.AllowWork(j.ctx, requests)) }

// Retire notes that a request has ended in this batch.
func (j *Journal) Retire(row *ledger.Request) { j.ended[row.ID] = row }

// Ended returns a row that LookUp has read or Retire has noted, or nil.
func (j *Journal) Ended(id string) *ledger.Request { return j.ended[id] }

// PutNode stores how a node differs from the cluster file, or with nil that it does not.
func (j *Journal) PutNode(name string, n *ledger.Node) {
	j.nextPosition()
	put(&j.nodes, name, n)
}

// Touch has the Head stored, even if nothing else changes.
func (j *Journal) Touch() { j.changed = true }

// PutEvent stores an announced event, or with nil drops it.
func (j *Journal) PutEvent(id string, e *ledger.Event) {
	j.nextPosition()
	put(&j.events, id, e)
}

// AddPolicy stores a new version of the policy.
func (j *Journal) AddPolicy(p ledger.Policy) { j.stored.Policies = append(j.stored.Policies, p) }

// Switch records that a version is live from the next position on, or has been pinned or unpinned.
func (j *Journal) Switch(version int64, pinned bool, why string) {
	j.stored.Switches = append(j.stored.Switches, ledger.Switch{Position: j.nextPosition(), At: j.Now, Version: version, Pinned: pinned, Why: why})
}

// PutAccount stores an account, or with no State drops it. Each key may come once in a batch.
func (j *Journal) PutAccount(a ledger.Account) {
	j.changed = true
	if a.State == nil {
		j.stored.DroppedAccounts = append(j.stored.DroppedAccounts, a)
	} else {
		j.stored.Accounts = append(j.stored.Accounts, a)
	}
}

// PutTally stores the sums of one type in one hour.
func (j *Journal) PutTally(tally ledger.Tally) {
	j.changed = true
	if j.tallyAt == nil {
		j.tallyAt = map[tallyKey]int{}
	}
	key := tallyKey{tally.Hour, tally.Type}
	if i, found := j.tallyAt[key]; found {
		j.stored.Tallies[i] = tally
		return
	}
	j.tallyAt[key], j.stored.Tallies = len(j.stored.Tallies), append(j.stored.Tallies, tally)
}

// Tallies returns those in the batch.
func (j *Journal) Tallies() []ledger.Tally { return j.stored.Tallies }

// Import stores the rows of an imported trace at once.
func (j *Journal) Import(rows []*ledger.Request) error { return j.leader.Import(j.ctx, rows) }

// Fail makes the commit fail, and so ends the lead. It ignores nil.
func (j *Journal) Fail(err error) { j.failure = cmp.Or(j.failure, err) }

// OnCommit runs then once the batch is durable.
func (j *Journal) OnCommit(then func()) { j.onCommit = append(j.onCommit, then) }

// HasChanges reports whether Commit will write.
func (j *Journal) HasChanges() bool { return j.changed || j.Now-j.Head.At >= markEvery }

// Commit stores the batch. One that changes nothing still proves that this replica leads,
// so that a deposed leader answers no read.
func (j *Journal) Commit() error {
	defer j.reset()
	if j.failure != nil {
		return j.failure
	}
	b := &j.stored
	if j.HasChanges() {
		j.Head.At, b.Head = j.Now, &j.Head
		b.Nodes, b.DroppedNodes = split(j.nodes)
		b.Events, b.DroppedEvents = split(j.events)
	}
	if err := j.leader.Commit(j.ctx, b); err != nil {
		return err
	}
	for _, then := range j.onCommit {
		then()
	}
	for _, s := range b.Switches {
		j.log.Info("policy is live", "version", s.Version, "position", s.Position, "pinned", s.Pinned, "why", s.Why)
	}
	for _, n := range b.Nodes {
		j.log.Info("node changed", "node", n.Name, "state", n.State)
	}
	for _, name := range b.DroppedNodes {
		j.log.Info("node changed", "node", name, "state", ledger.Removed)
	}
	return nil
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
