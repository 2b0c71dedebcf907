package ledger

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// errTouched ends a lead. The next one begins by checking the whole ledger.
var errTouched = errors.New("another program has written to the ledger's files; checking them")

// statLogEvery rations the reading of the log's times. Once they have been read, Linux records the next write's time
// exactly, and the sync that follows takes about a fifth longer.
const statLogEvery = 20 * time.Millisecond

// A fileWatch notices what others do to the files of an open ledger. SQLite does not: it goes on writing to a file
// that has been deleted, and reading from its cache. The methods of a nil fileWatch do nothing.
type fileWatch struct {
	// pin is a connection that cannot write. While it is open, SQLite neither removes the log nor, as another
	// connection closes, copies a damaged one into the database.
	pin *sql.DB
	// openLog tells the log's size without its times. SQLite holds no lock on that file, which closing this would drop.
	openLog *os.File

	mutex         sync.Mutex
	database, log watchedFile
	logSize       int64
	logStatAt     time.Time
	touched       bool
}

type watchedFile struct {
	path    string
	seen    fs.FileInfo
	written bool // by us, since it was seen
}

func newFileWatch(path string) (*fileWatch, error) {
	w := &fileWatch{database: watchedFile{path: path}, log: watchedFile{path: path + "-wal"}, pin: sqlitePool(path, "ro", nil)}
	_, err := w.pin.Exec("SELECT epoch FROM usher_head")
	if err == nil {
		w.openLog, err = os.Open(w.log.path)
	}
	if err == nil {
		err = w.look(true)
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *fileWatch) close() error {
	_ = w.openLog.Close() // it was only read, and may be nil
	return w.pin.Close()
}

// look returns a damage if a file has been deleted or replaced, and errTouched if another program has written to one.
func (w *fileWatch) look(afterOwnWrite bool) error {
	const mustExist = 0 // F_OK
	if w == nil {
		return nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if afterOwnWrite {
		w.database.written, w.log.written = true, true
	}
	if err := w.stat(&w.database); err != nil {
		return err
	}
	if time.Since(w.logStatAt) >= statLogEvery || syscall.Access(w.log.path, mustExist) != nil {
		if err := w.stat(&w.log); err != nil {
			return err
		}
		if afterOwnWrite { // otherwise the look after the next write would never be a full one
			w.logStatAt = time.Now()
		}
	}
	size, err := w.openLog.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	w.touched = w.touched || size < min(w.logSize, logBytes) // SQLite itself cuts the log back to logBytes
	w.logSize = size
	if w.touched {
		return errTouched
	}
	return nil
}

// stat needs the mutex held. After a write of our own, only a file that has been cut short shows another's.
func (w *fileWatch) stat(f *watchedFile) error {
	now, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && f.seen != nil && !os.SameFile(f.seen, now):
		return damage(filepath.Base(f.path) + " was deleted or replaced while in use")
	case err != nil:
		return err
	case f.seen == nil:
	case f.written:
		w.touched = w.touched || now.Size() < min(f.seen.Size(), logBytes)
	default:
		w.touched = w.touched || now.Size() != f.seen.Size() || !now.ModTime().Equal(f.seen.ModTime())
	}
	f.seen, f.written = now, false
	return nil
}

// checkIfTouched clears errTouched if the ledger is still sound.
func (w *fileWatch) checkIfTouched(ctx context.Context) error {
	err := w.look(false)
	if !errors.Is(err, errTouched) {
		return err
	}
	if err := checkPages(ctx, w.database.path); err != nil {
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.touched = false
	return nil
}

// checkPages reads the whole file, on a connection of its own so that no cache answers for it.
func checkPages(ctx context.Context, path string) error {
	pool := sqlitePool(path, "ro", nil)
	defer pool.Close()
	var finding string
	if err := pool.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil || finding == "ok" {
		return err
	}
	lines := strings.Split(finding, "\n") // the first may be a heading
	return damage(ledgerFile + " is damaged (" + lines[len(lines)-1] + ")")
}

func isSQLiteDamage(err error) bool {
	const primary = 0xff
	code := sqliteCode(err)
	if code == sqlite3.SQLITE_ERROR { // it has no code of its own
		return strings.Contains(err.Error(), "no such table: usher_")
	}
	return code&primary == sqlite3.SQLITE_NOTADB || code&primary == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_IOERR_SHORT_READ
}
