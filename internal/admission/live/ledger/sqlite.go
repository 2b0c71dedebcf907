package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/usher/usher/internal/fault"
)

const (
	// The log is copied into the database when it has checkpointPages, and cut back if it has passed logBytes.
	checkpointPages = 1000
	logBytes        = 8 << 20
	sqliteReaders   = 4
)

var writerPragmas = []string{
	"synchronous(FULL)",
	"fullfsync(ON)", // on macOS, fsync alone stops at the drive's cache
	"cache_size(-32768)",
	"temp_store(MEMORY)",
	fmt.Sprintf("wal_autocheckpoint(%d)", checkpointPages),
	fmt.Sprintf("journal_size_limit(%d)", logBytes),
}

type sqliteDB struct {
	path    string
	readers *sql.DB
	writers *sql.DB  // nil if it is read-only
	lock    *os.File // likewise

	leader       atomic.Pointer[sqliteSession]
	seenLogBytes atomic.Int64
}

func openSQLite(ctx context.Context, path string, writable bool) (*sqliteDB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db := &sqliteDB{path: absolute, readers: sqlitePool(absolute, "ro", nil)}
	db.readers.SetMaxOpenConns(sqliteReaders)
	db.readers.SetMaxIdleConns(sqliteReaders)
	if writable {
		db.writers = sqlitePool(absolute, "rw", writerPragmas)
	}
	if err := db.prepare(ctx); err != nil {
		_ = db.close()
		if code := sqliteCode(err) & 0xff; code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
			return nil, fault.At(path, 0, "this is not a ledger, or it is damaged", "give another data folder, or restore a backup")
		}
		if fault.IsInput(err) {
			return nil, err
		}
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func sqlitePool(absolutePath, mode string, pragmas []string) *sql.DB {
	options := url.Values{"mode": {mode}, "_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	name := url.URL{Scheme: "file", Path: absolutePath, RawQuery: options.Encode()}
	pool, _ := sql.Open("sqlite", name.String()) // fails only for an unknown driver
	return pool
}

// prepare checks that the file is a ledger, or empty, before it changes anything in it.
func (db *sqliteDB) prepare(ctx context.Context) error {
	pool := db.writers
	if pool == nil {
		pool = db.readers
	}
	var tables, ours int
	err := pool.QueryRowContext(ctx, "SELECT count(*), count(*) FILTER (WHERE name = ?) FROM sqlite_schema", migrationsTable).Scan(&tables, &ours)
	if err != nil {
		return err
	}
	current := false
	if ours > 0 {
		if current, err = isCurrent(ctx, pool, db.location()); err != nil {
			return err
		}
	} else if tables > 0 {
		return fault.At(db.path, 0, "this is a database, but not a ledger", "give another data folder")
	}
	if db.writers == nil {
		if !current {
			return fault.At(db.path, 0, "the ledger is empty or of an older format", "run `usher serve` on it first")
		}
		return nil
	}
	if _, err := pool.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil || current {
		return err
	}
	return migrate(ctx, pool, goose.DialectSQLite3, forSQLite)
}

// forSQLite translates a migration. Only a key declared INTEGER becomes the row's own key, with no index beside it.
func forSQLite(script string) string {
	return strings.NewReplacer("BIGINT", "INTEGER", "/* WITHOUT ROWID */", "WITHOUT ROWID").Replace(script)
}

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func (db *sqliteDB) query(ctx context.Context, s statement, read func(*sql.Rows) error) error {
	db.yieldToCheckpoint()
	rows, err := db.readers.QueryContext(ctx, s.sql, s.args...)
	if err != nil {
		return err
	}
	return readRows(rows, read)
}

// yieldToCheckpoint pauses a reader while the log is too long and still growing. The log starts over
// only at a moment when nobody reads it, and busy readers would otherwise never leave one.
func (db *sqliteDB) yieldToCheckpoint() {
	const pause, mostPauses = 20 * time.Millisecond, 10
	seen := db.seenLogBytes.Load()
	for range mostPauses {
		log, err := os.Stat(db.path + "-wal")
		if err != nil || log.Size() <= logBytes || log.Size() == seen {
			break
		}
		seen = log.Size()
		time.Sleep(pause)
	}
	db.seenLogBytes.Store(seen)
}

func (db *sqliteDB) location() string { return filepath.Dir(db.path) }

func (db *sqliteDB) leaderAddress(context.Context) (string, error) {
	if leader := db.leader.Load(); leader != nil {
		return leader.address, nil
	}
	return "", nil
}

func (db *sqliteDB) copyTo(ctx context.Context, path string) error {
	absolute, err := filepath.Abs(path) // so that it cannot be taken for a URI
	if err == nil {
		_, err = db.readers.ExecContext(ctx, "VACUUM INTO ?", absolute)
	}
	return err
}

func (db *sqliteDB) close() error {
	err := db.readers.Close()
	if db.lock != nil {
		// The last connection to close removes the log, if it may write, so there has to be such a one.
		// A log that stays is read at the next start.
		_, _ = db.writers.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	}
	if db.writers != nil {
		err = errors.Join(err, db.writers.Close())
	}
	if db.lock != nil {
		err = errors.Join(err, db.lock.Close())
	}
	return err
}
