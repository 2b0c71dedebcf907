package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A session is the one connection that writes.
type session interface {
	querier
	// exec runs the statements in order, and stops at the first that fails.
	// It returns ErrNotLeader if that is a check of the epoch.
	exec(ctx context.Context, statements []statement) error
	// began notes that a leader with this address has committed its epoch.
	began(address string)
	// confirm returns an error unless epoch is still the latest and the session still leads.
	confirm(ctx context.Context, epoch int64) error
	// allowRecovery excuses the silence of a leader that is loading so many requests.
	allowRecovery(ctx context.Context, requests int) error
	// close rolls back what is not committed, and gives up the lead.
	close()
}

var (
	begin  = sqlWith("BEGIN")
	commit = sqlWith("COMMIT")
)

// fence fails, by breaking NOT NULL, unless the epoch is the one given. So the database itself
// aborts a deposed leader's transaction, and the leader need not wait for an answer halfway.
const fence = "UPDATE usher_head SET epoch = CASE WHEN epoch = ? THEN epoch END"

// writeHead changes no row if the head, or the live request at the position given, is gone.
const writeHead = fence + ", head = ? WHERE CAST(? AS BIGINT) = 0 OR EXISTS (SELECT 1 FROM usher_requests WHERE position = ?)"

var errClosed = errors.New("this leader has stepped down")

// Leader writes the ledger, from one goroutine. Any error ends its lead, and leaves it unknown
// whether the last commit was stored: call Lead again, and start from a Snapshot.
type Leader struct {
	store   *Store
	session session // nil once closed
	live    liveRows
	epoch   int64
	recent  recentIDs
	at      cluster.Millis // of the head
	pruned  int64          // the position that the pass of Prune under way has reached
}

// Lead tries once to become the leader, and returns ErrNotLeader while another replica leads.
// On SQLite it deposes any earlier leader. It writes, so it fails while the disk is full.
func (s *Store) Lead(ctx context.Context, address string) (*Leader, error) {
	if err := s.Loss(); err != nil {
		return nil, err
	}
	writer, err := s.db.connect(ctx)
	if errors.Is(err, ErrNotLeader) {
		return nil, cmp.Or(s.follow(ctx), err)
	}
	if err != nil {
		return nil, s.judge(err)
	}
	l := &Leader{store: s, session: writer}
	err = l.use(func(session) error { return l.raiseEpoch(ctx, address) })
	if err != nil {
		return nil, cmp.Or(s.Loss(), fmt.Errorf("take the lead: %w", err))
	}
	writer.began(address)
	return l, nil
}

// follow notes how far the leader has come, so that this replica too would notice a ledger that went back.
func (s *Store) follow(ctx context.Context) error {
	position, err := checkHead(ctx, s.db, s.seen.Load())
	if err == nil {
		s.seen.Store(position)
	}
	return s.judge(err)
}

func (l *Leader) raiseEpoch(ctx context.Context, address string) error {
	raise := sqlWith("UPDATE usher_head SET epoch = epoch + 1, address = ?", escape(address))
	if err := l.session.exec(ctx, []statement{begin, raise}); err != nil {
		return err
	}
	head, epoch, err := readHead(ctx, l.session)
	if err != nil {
		return err
	}
	if err := head.check(l.store.seen.Load()); err != nil {
		return err
	}
	if err := l.session.exec(ctx, []statement{commit}); err != nil {
		return err
	}
	l.epoch, l.at = epoch, head.At
	if err := l.acknowledge(head.Position); err != nil {
		return err
	}
	return l.recent.load(ctx, l.session)
}

func (l *Leader) acknowledge(position int64) error {
	l.store.seen.Store(position)
	return l.store.db.acknowledge(position)
}

// Close gives up the lead. It may be called again.
func (l *Leader) Close() {
	if l.session != nil {
		l.session.close()
		l.session = nil
	}
}

// use runs one use of the session, and steps down if that fails.
func (l *Leader) use(run func(session) error) error {
	if l.session == nil {
		return errClosed
	}
	err := l.store.Loss()
	if err == nil {
		err = run(l.session)
	}
	if err != nil {
		l.Close()
	}
	return l.store.judge(err)
}

func (l *Leader) exec(ctx context.Context, statements ...statement) error {
	return l.use(func(s session) error { return s.exec(ctx, statements) })
}

func (l *Leader) query(ctx context.Context, q statement, read func(*sql.Rows) error) error {
	return l.use(func(s session) error { return s.query(ctx, q, read) })
}

// Commit stores a batch durably, all or none. Without a Head it writes nothing, but still proves
// that l leads. A leader on PostgreSQL must commit at least once a second to keep the lead.
// Of a changed request it rewrites Demand, PricePerHour and the fields from Status on, except Arrival.
func (l *Leader) Commit(ctx context.Context, b *Batch) error {
	if b.Head == nil {
		return l.use(func(s session) error { return s.confirm(ctx, l.epoch) })
	}
	sentinel := l.live.sentinel
	l.live.note(b.Arrived)
	l.live.note(b.Changed)
	head := sqlWith(writeHead, l.epoch, toJSON(&storedHead{Head: *b.Head, Live: l.live.count()}), sentinel, sentinel)
	head.affected = new(int64)
	all := make([]statement, 0, 16+len(b.Changed))
	all = append(all, begin, head)
	all = requests.insert(all, b.Arrived)
	all = idEntries.insert(all, l.recent.arrived(b.Arrived))
	for _, r := range b.Changed {
		all = append(all, statement{sql: updateRequest, args: append(changingValues(make([]any, 0, changingWidth+1), r), r.Position)})
	}
	for _, name := range b.DroppedNodes {
		all = append(all, sqlWith("DELETE FROM usher_nodes WHERE name = ?", escape(name)))
	}
	for _, id := range b.DroppedEvents {
		all = append(all, sqlWith("DELETE FROM usher_events WHERE id = ?", escape(id)))
	}
	for _, a := range b.DroppedAccounts {
		all = append(all, sqlWith("DELETE FROM usher_accounts WHERE scope = ? AND name = ?", string(a.Scope), escape(a.Key)))
	}
	all = nodes.insert(all, b.Nodes)
	all = events.insert(all, b.Events)
	all = policies.insert(all, b.Policies)
	all = switches.insert(all, b.Switches)
	all = accounts.insert(all, b.Accounts)
	all = tallies.insert(all, b.Tallies)
	l.at = b.Head.At
	return l.use(func(s session) error {
		if err := s.exec(ctx, append(all, commit)); err != nil {
			return err
		}
		if *head.affected == 0 {
			return damage("rows have been deleted from its tables")
		}
		return l.acknowledge(b.Head.Position)
	})
}

// Import adds rows with positions below 0, all or none.
func (l *Leader) Import(ctx context.Context, rows []*Request) error {
	if slices.ContainsFunc(rows, func(r *Request) bool { return r.Position >= 0 }) {
		return errors.New("an imported row needs a position below 0")
	}
	if err := l.exec(ctx, begin, sqlWith(fence, l.epoch)); err != nil {
		return err
	}
	for page := range slices.Chunk(rows, pageRows) {
		if err := l.exec(ctx, requests.insert(nil, page)...); err != nil {
			return err
		}
	}
	return l.exec(ctx, commit)
}

// discard closes a connection for good, so that its transaction and its locks do not go back to the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
