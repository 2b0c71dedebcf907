package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

type sqliteSession struct {
	db       *sqliteDB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	address  string
}

func (db *sqliteDB) connect(ctx context.Context) (session, error) {
	if db.writers == nil {
		return nil, errReadOnly
	}
	if err := db.watch.checkIfTouched(ctx); err != nil {
		return nil, err
	}
	conn, err := db.writers.Conn(ctx)
	if err != nil {
		return nil, err
	}
	// On a full disk the log cannot grow, but after a checkpoint it can start over.
	// If that fails too, the write that follows says so.
	_, _ = conn.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
	_ = db.watch.look(true) // likewise
	return &sqliteSession{db: db, conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

// Statements here run to their end whatever the context: they are short, and watching it costs a goroutine for each.

func (s *sqliteSession) prepare(text string) (stmt *sql.Stmt, err error) {
	if stmt = s.prepared[text]; stmt == nil {
		// OR FAIL spares SQLite a journal for undoing one statement: a failure undoes the whole transaction anyway.
		if stmt, err = s.conn.PrepareContext(context.Background(), strings.Replace(text, "INSERT INTO", "INSERT OR FAIL INTO", 1)); err == nil {
			s.prepared[text] = stmt
		}
	}
	return stmt, err
}

func (s *sqliteSession) exec(ctx context.Context, statements []statement) error {
	if err := cmp.Or(ctx.Err(), s.db.watch.look(false)); err != nil {
		return err
	}
	err := s.run(statements)
	return cmp.Or(s.db.watch.look(true), err)
}

func (s *sqliteSession) run(statements []statement) error {
	for _, next := range statements {
		stmt, err := s.prepare(next.sql) //nolint:sqlclosecheck // close does
		if err != nil {
			return err
		}
		result, err := stmt.Exec(next.args...)
		if err == nil && next.affected != nil {
			*next.affected, err = result.RowsAffected()
		}
		if err != nil {
			if strings.HasPrefix(next.sql, fence) && sqliteCode(err) == sqlite3.SQLITE_CONSTRAINT_NOTNULL {
				return ErrNotLeader
			}
			return err
		}
	}
	return nil
}

func (s *sqliteSession) query(ctx context.Context, q statement, read func(*sql.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stmt, err := s.prepare(q.sql) //nolint:sqlclosecheck // close does
	if err != nil {
		return err
	}
	rows, err := stmt.Query(q.args...)
	if err != nil {
		return err
	}
	return readRows(rows, read)
}

func (s *sqliteSession) began(address string) {
	s.address = address
	s.db.leader.Store(s)
}

// confirm needs no query: the folder's lock keeps other processes out.
func (s *sqliteSession) confirm(context.Context, int64) error {
	if s.db.leader.Load() != s {
		return ErrNotLeader
	}
	return s.db.watch.look(false)
}

func (s *sqliteSession) allowRecovery(context.Context, int) error { return nil }

func (s *sqliteSession) close() {
	s.db.leader.CompareAndSwap(s, nil)
	for _, stmt := range s.prepared {
		_ = stmt.Close()
	}
	discard(s.conn)
}
