package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// ErrNotLeader says that another leads, or has led since.
var ErrNotLeader = errors.New("another replica leads")

var errReadOnly = errors.New("the ledger is open only for reading")

// Store is an open ledger. Its methods may be called from any goroutine, and never hold up commits.
type Store struct {
	db database
	// seen is the latest position that this process knows to have been stored.
	seen atomic.Int64
	// lost ends, with an ErrLost as its cause, once the ledger is known to have lost data.
	lost        context.Context
	declareLost context.CancelCauseFunc
	stopCheck   func() // ends the check that runs in the background, if any
}

func newStore(db database) *Store {
	s := &Store{db: db, stopCheck: func() {}}
	s.lost, s.declareLost = context.WithCancelCause(context.Background())
	return s
}

func (s *Store) query(ctx context.Context, q statement, read func(*sql.Rows) error) error {
	if err := s.Loss(); err != nil {
		return err
	}
	return s.judge(s.db.query(ctx, q, read))
}

// database is what differs between SQLite and PostgreSQL.
type database interface {
	querier
	location() string
	// connect returns the connection that may write, or ErrNotLeader.
	connect(ctx context.Context) (session, error)
	leaderAddress(ctx context.Context) (string, error)
	// acknowledge and noteLoss keep a stored position and a sign of loss for other processes, as far as they need it.
	acknowledge(position int64) error
	noteLoss(sign damage)
	// copyTo writes a consistent copy to an empty SQLite file.
	copyTo(ctx context.Context, path string) error
	close() error
}

// A querier calls read for each row of a query. Queries are kept short, by paging: a long one would
// let SQLite's log grow, and could not be told from a PostgreSQL that has gone silent.
type querier interface {
	query(ctx context.Context, s statement, read func(*sql.Rows) error) error
}

type statement struct {
	sql      string
	args     []any
	affected *int64 // if not nil, receives the number of rows changed
}

func sqlWith(text string, args ...any) statement { return statement{sql: text, args: args} }

// into returns a reader for a query of at most one row.
func into(fields ...any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return rows.Scan(fields...) }
}

func readRows(rows *sql.Rows, read func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Location says where the ledger is, with no secret.
func (s *Store) Location() string { return s.db.location() }

// Close closes the ledger. Close its Leader first.
func (s *Store) Close() error {
	s.stopCheck()
	return s.db.close()
}

// LeaderAddress returns the address that the leader gave to Lead, or "" while none leads.
func (s *Store) LeaderAddress(ctx context.Context) (string, error) { return s.db.leaderAddress(ctx) }

// Tallies returns those with from <= Hour < to, by Hour and then by Type.
func (s *Store) Tallies(ctx context.Context, from, to cluster.Millis) ([]Tally, error) {
	var found []Tally
	page := sqlWith(tallies.selectAll+" WHERE hour >= ? AND hour < ? ORDER BY hour, type LIMIT ?", int64(from), int64(to), pageRows)
	for {
		had := len(found)
		if err := s.query(ctx, page, tallies.collect(&found)); err != nil {
			return nil, err
		}
		if len(found)-had < pageRows {
			break
		}
		last := found[len(found)-1]
		page = sqlWith(tallies.selectAll+" WHERE (hour, type) > (?, ?) AND hour < ? ORDER BY hour, type LIMIT ?",
			int64(last.Hour), escape(last.Type), int64(to), pageRows)
	}
	// The database's order of text depends on its locale.
	slices.SortFunc(found, func(a, b Tally) int { return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Type, b.Type)) })
	return found, nil
}

// Policy returns a version of the policy, or nil if there is none.
func (s *Store) Policy(ctx context.Context, version int64) (*Policy, error) {
	return readPolicy(ctx, s, version)
}

func readPolicy(ctx context.Context, q querier, version int64) (*Policy, error) {
	var found []Policy
	err := q.query(ctx, sqlWith(policies.selectAll+" WHERE version = ?", version), policies.collect(&found))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Switches returns the latest switches, newest first; all of them if limit is 0.
func (s *Store) Switches(ctx context.Context, limit int) ([]Switch, error) {
	return readSwitches(ctx, s, limit)
}

func readSwitches(ctx context.Context, q querier, limit int) ([]Switch, error) {
	var found []Switch
	err := q.query(ctx, sqlWith(switches.selectAll+" ORDER BY position DESC LIMIT ?", orUnlimited(limit)), switches.collect(&found))
	return found, err
}
