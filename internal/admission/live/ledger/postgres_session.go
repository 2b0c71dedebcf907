package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// silenceAllowed is how long a leader may say nothing before it loses the lock.
	silenceAllowed = 4 * time.Second
	// recoveryPerRequest is added to that for each request of a snapshot, until the leader next speaks.
	recoveryPerRequest = 100 * time.Microsecond

	statementsPerTrip = 500
	notNullViolation  = "23502"
)

func inMillis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// tryLock sets the timeout in the same statement, so that the lock is never held without one.
const tryLock = `SELECT CASE WHEN pg_try_advisory_lock(` + leaderLock + `, 'usher_head'::regclass::oid::int)
	THEN set_config('idle_session_timeout', ?, false) IS NOT NULL ELSE false END`

// evictStalled ends a leader that froze halfway through sending a commit or reading an answer.
// PostgreSQL counts that session as active, so its own timeouts do not apply.
const evictStalled = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE pid IN (SELECT pid FROM ` + leaderLocks + `) AND usename = current_user
	AND state <> 'idle' AND wait_event_type = 'Client' AND state_change < clock_timestamp() - ?::bigint * interval '1 ms'`

var leaderSettings = []statement{
	sqlWith("SELECT set_config('idle_in_transaction_session_timeout', current_setting('idle_session_timeout'), false)"),
	sqlWith("SET statement_timeout = " + inMillis(answerWithin)),
	sqlWith("SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply'"),
	// Plans are kept, and one made while a table was small must not go on scanning it whole.
	sqlWith("SET plan_cache_mode = force_generic_plan"),
	sqlWith("SET enable_seqscan = off"),
	sqlWith("SET jit = off"),
}

// postgresSession holds the leader's lock, on the connection that commits: no commit can outlive the lock.
type postgresSession struct {
	conn       *sql.Conn
	numbered   map[string]string // by the text with "?"
	silence    time.Duration
	recovering bool
}

func (db *postgresDB) connect(ctx context.Context) (session, error) {
	if !db.writable {
		return nil, errReadOnly
	}
	if err := db.prepare(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	conn, err := db.electors.Conn(ctx)
	if err != nil {
		return nil, err
	}
	s := &postgresSession{conn: conn, numbered: map[string]string{}, silence: db.silence}
	var locked bool
	if err = s.query(ctx, sqlWith(tryLock, inMillis(s.silence)), into(&locked)); err == nil {
		if locked {
			err = s.exec(ctx, leaderSettings)
		} else {
			err = s.exec(ctx, []statement{sqlWith(evictStalled, answerWithin.Milliseconds())})
		}
	}
	if err != nil {
		discard(conn)
		return nil, err
	}
	if !locked {
		_ = conn.Close() // back to the pool, for the next try
		return nil, ErrNotLeader
	}
	return s, nil
}

// exec sends the statements together, so that a commit takes one round trip.
func (s *postgresSession) exec(ctx context.Context, statements []statement) error {
	if s.recovering {
		s.recovering = false
		statements = append([]statement{idleTimeout(s.silence)}, statements...)
	}
	for trip := range slices.Chunk(statements, statementsPerTrip) {
		err := s.send(ctx, trip)
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == notNullViolation && failure.ColumnName == "epoch" {
			return ErrNotLeader
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *postgresSession) send(ctx context.Context, statements []statement) error {
	var batch pgx.Batch
	for _, next := range statements {
		text, known := s.numbered[next.sql]
		if !known {
			text = numbered(next.sql)
			s.numbered[next.sql] = text
		}
		queued := batch.Queue(text, next.args...)
		if next.affected != nil {
			queued.Exec(func(tag pgconn.CommandTag) error {
				*next.affected = tag.RowsAffected()
				return nil
			})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return s.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}

func (s *postgresSession) query(ctx context.Context, q statement, read func(*sql.Rows) error) error {
	if err := s.exec(ctx, nil); err != nil { // ends a recovery
		return err
	}
	return queryBriefly(ctx, s.conn, q, read)
}

func (s *postgresSession) began(string) {}

func (s *postgresSession) confirm(ctx context.Context, epoch int64) error {
	var latest int64 // stays 0 if the head is gone, which the next attempt to lead reports
	err := s.query(ctx, sqlWith("SELECT epoch FROM usher_head"), into(&latest))
	if err == nil && latest != epoch {
		return ErrNotLeader
	}
	return err
}

func idleTimeout(d time.Duration) statement {
	return sqlWith("SELECT set_config('idle_session_timeout', ?, false)", inMillis(d))
}

func (s *postgresSession) allowRecovery(ctx context.Context, requests int) error {
	err := s.exec(ctx, []statement{idleTimeout(s.silence + time.Duration(requests)*recoveryPerRequest)})
	s.recovering = true
	return err
}

func (s *postgresSession) close() {
	// Closing frees the lock too, but only a moment after it returns.
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin/10)
	defer cancel()
	_, _ = s.conn.ExecContext(ctx, "ROLLBACK; SELECT pg_advisory_unlock_all()")
	discard(s.conn)
}
