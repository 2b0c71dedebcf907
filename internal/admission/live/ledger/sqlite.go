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
	path       string
	readers    *sql.DB
	readFormat int     // the ledger's, if it is read-only
	writers    *sql.DB // nil if it is read-only
	// These are nil unless it is the ledger of a data folder, and is open for writing.
	lock, witness *os.File
	watch         *fileWatch
	lost          atomic.Bool

	leader       atomic.Pointer[sqliteSession]
	seenLogBytes atomic.Int64
}

// openSQLite opens a ledger that must have reached the position acknowledged, or makes one of an empty file.
func openSQLite(ctx context.Context, path string, writable bool, acknowledged int64) (*sqliteDB, error) {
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
	if err := db.prepare(ctx, acknowledged); err != nil {
		_ = db.close()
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

// prepare checks the file before it changes anything in it.
func (db *sqliteDB) prepare(ctx context.Context, acknowledged int64) error {
	// A writer would remove a log as it closed, and with it whatever follows a damaged frame.
	pool := db.writers
	if pool == nil || exists(db.path+"-wal") {
		pool = db.readers
	}
	var tables, ours, format int
	err := pool.QueryRowContext(ctx, "SELECT count(*), count(*) FILTER (WHERE name = ?) FROM sqlite_schema", migrationsTable).Scan(&tables, &ours)
	switch {
	case err != nil:
	case ours > 0:
		format, err = readFormat(ctx, pool, db.location())
	case tables > 0:
		err = fault.At(db.path, 0, "this is a database, but not a ledger", "give another data folder")
	case hasContents(db.path):
		err = damage(ledgerFile + " has no tables")
	}
	if err == nil && ours > 0 {
		_, err = checkHead(ctx, db, acknowledged)
	}
	if err != nil {
		return err
	}
	if db.writers == nil {
		db.readFormat = format
		return nil
	}
	if _, err := db.writers.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil || format == len(migrations) {
		return err
	}
	return migrate(ctx, db.writers, goose.DialectSQLite3, forSQLite)
}

// forSQLite translates a migration or a query. Only a key declared INTEGER becomes the row's own key, with no index beside it.
func forSQLite(script string) string {
	return strings.NewReplacer("BIGINT", "INTEGER", "/* WITHOUT ROWID */", "WITHOUT ROWID", "strpos(", "instr(").Replace(script)
}

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func (db *sqliteDB) query(ctx context.Context, s statement, read func(*sql.Rows) error) error {
	db.yieldToCheckpoint()
	if db.readFormat != 0 {
		s.sql = forSQLite(inFormat(db.readFormat, s.sql))
	}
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

// noteLoss keeps close from writing. The next process will find the same signs.
func (db *sqliteDB) noteLoss(damage) { db.lost.Store(true) }

// close lets a writer be the last connection, which copies the log into the database and removes it.
// A ledger that has lost data is left as it is.
func (db *sqliteDB) close() error {
	var err error
	if (db.lost.Load() || db.watch.look(false) != nil) && db.writers != nil {
		err = db.writers.Close()
	}
	err = errors.Join(err, db.readers.Close())
	if db.watch != nil {
		err = errors.Join(err, db.watch.close())
		// This opens a writer if there is none. A log that stays is read at the next start.
		_, _ = db.writers.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	}
	if db.writers != nil {
		err = errors.Join(err, db.writers.Close())
	}
	for _, file := range []*os.File{db.witness, db.lock} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
