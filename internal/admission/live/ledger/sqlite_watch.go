package ledger

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	sqlite3 "modernc.org/sqlite/lib"
)

// errTouched ends a lead. The next one begins by checking the whole ledger.
var errTouched = errors.New("another program has written to the ledger's files; checking them")

// A fileWatch notices what others do to the files of an open ledger. SQLite does not: it goes on writing to a file
// that has been deleted, and reading from its cache. The methods of a nil fileWatch do nothing.
type fileWatch struct {
	paths [2]string // the database and its log
	// pin is a connection that cannot write. While it is open, SQLite neither removes the log nor, as another
	// connection closes, copies a damaged one into the database.
	pin *sql.DB

	mutex   sync.Mutex
	files   [2]fs.FileInfo // as our own last write left them
	touched bool
}

func newFileWatch(path string) (*fileWatch, error) {
	w := &fileWatch{paths: [2]string{path, path + "-wal"}, pin: sqlitePool(path, "ro", nil)}
	_, err := w.pin.Exec("SELECT epoch FROM usher_head")
	if err == nil {
		err = w.look(true)
	}
	if err != nil {
		return nil, errors.Join(err, w.pin.Close())
	}
	return w, nil
}

// look returns a damage if a file has been deleted or replaced, and errTouched if another program has written to one.
// After a write of our own, only a file that has been cut short can show that.
func (w *fileWatch) look(afterOwnWrite bool) error {
	if w == nil {
		return nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for i, path := range w.paths {
		was := w.files[i]
		now, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && was != nil && !os.SameFile(was, now):
			return damage(filepath.Base(path) + " was deleted or replaced while in use")
		case err != nil:
			return err
		case was == nil:
		case afterOwnWrite:
			w.touched = w.touched || now.Size() < min(was.Size(), logBytes) // SQLite itself cuts the log back to logBytes
		default:
			w.touched = w.touched || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime())
		}
		w.files[i] = now
	}
	if w.touched {
		return errTouched
	}
	return nil
}

// checkIfTouched clears errTouched if the ledger is still sound.
func (w *fileWatch) checkIfTouched(ctx context.Context) error {
	err := w.look(false)
	if !errors.Is(err, errTouched) {
		return err
	}
	if err := checkPages(ctx, w.paths[0]); err != nil {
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
