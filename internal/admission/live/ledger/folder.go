package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/usher/usher/internal/fault"
)

// The files of a data folder. SQLite adds ledger.db-wal and ledger.db-shm, with the mode of ledger.db.
const (
	ledgerFile = "ledger.db"
	lockFile   = "lock"
)

// checkedAtOnceBytes is the largest ledger whose pages are all checked before it opens. A larger one is checked meanwhile.
const checkedAtOnceBytes = 32 << 20

// OpenFolder opens the SQLite ledger in dir, and makes both if there has been none. It refuses a folder that is open already.
func OpenFolder(ctx context.Context, dir string) (*Store, error) {
	lock, err := claimFolder(dir)
	if err != nil {
		return nil, err
	}
	db, err := openOrCreate(ctx, dir)
	if err != nil {
		return nil, errors.Join(asLoss(dir, err), lock.Close())
	}
	db.lock = lock
	db.witness, err = openWitness(dir)
	if err == nil {
		db.watch, err = newFileWatch(db.path)
	}
	s := newStore(db)
	if err == nil {
		err = s.startCheck(ctx, db.path)
	}
	if err != nil {
		return nil, errors.Join(s.judge(err), s.Close())
	}
	return s, nil
}

func (s *Store) startCheck(ctx context.Context, path string) error {
	if file, err := os.Stat(path); err != nil || file.Size() <= checkedAtOnceBytes {
		return checkPages(ctx, path)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var check sync.WaitGroup
	check.Go(func() {
		if err := checkPages(ctx, path); ctx.Err() == nil { // an interrupted check may report pages as unreadable
			_ = s.judge(err)
		}
	})
	s.stopCheck = func() {
		cancel()
		check.Wait()
	}
	return nil
}

// claimFolder is lockFolder for a service. A new folder gets an empty witness before its lock, so that a lock with no
// witness, as in a backup or a folder of format 1, always means that there should be a ledger.
func claimFolder(dir string) (*os.File, error) {
	if !exists(filepath.Join(dir, lockFile)) && os.MkdirAll(dir, 0o700) == nil {
		_ = createPrivate(filepath.Join(dir, witnessFile)) // lockFolder reports a folder that cannot be written
		_ = syncPath(dir)
	}
	return lockFolder(dir)
}

// neverHadLedger reports whether a folder is new, or its first start was cut short.
func neverHadLedger(dir string) bool {
	path, witness := filepath.Join(dir, ledgerFile), filepath.Join(dir, witnessFile)
	return !exists(path) && !exists(path+"-wal") && !hasContents(witness) && (exists(witness) || !exists(filepath.Join(dir, lockFile)))
}

func openOrCreate(ctx context.Context, dir string) (*sqliteDB, error) {
	if neverHadLedger(dir) {
		if err := install(dir, func(path string) error { return create(ctx, path) }); err != nil {
			return nil, err
		}
	}
	return openExisting(ctx, dir, true)
}

func create(ctx context.Context, path string) error {
	db, err := openSQLite(ctx, path, true, 0)
	if err != nil {
		return err
	}
	// It has to be one file, and closing would not report a failure to make it so.
	_, err = db.writers.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return errors.Join(err, db.close())
}

func openExisting(ctx context.Context, dir string, writable bool) (*sqliteDB, error) {
	acknowledged, err := readWitness(dir) // first, since a service may be adding to both
	if err != nil {
		return nil, err
	}
	return openIfThere(ctx, dir, writable, acknowledged)
}

func openIfThere(ctx context.Context, dir string, writable bool, acknowledged int64) (*sqliteDB, error) {
	path := filepath.Join(dir, ledgerFile)
	if file, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && file.Size() == 0 { // SQLite would take it for a new database, and delete its log
		return nil, damage(ledgerFile + " is empty or missing")
	}
	return openSQLite(ctx, path, writable, acknowledged)
}

// ReadFolder opens the ledger in dir for reading, whether or not a service is running on it.
func ReadFolder(ctx context.Context, dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, ledgerFile)); err != nil && neverHadLedger(dir) {
		return nil, fault.Usage(fmt.Sprintf("cannot read a ledger in %s (%v)", dir, errors.Unwrap(err)), "give the data folder of `usher serve`")
	}
	db, err := openExisting(ctx, dir, false)
	if err != nil {
		return nil, asLoss(dir, err)
	}
	return newStore(db), nil
}

// Files returns the paths of the files that the ledger in dir may have.
func Files(dir string) (paths []string) {
	for _, name := range []string{ledgerFile, ledgerFile + "-wal", ledgerFile + "-shm", witnessFile, lockFile} {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// IsDataFolder reports whether dir holds a ledger, or has held one.
func IsDataFolder(dir string) bool {
	has := func(name string) bool { return exists(filepath.Join(dir, name)) }
	return has(lockFile) && (has(ledgerFile) || has(witnessFile))
}

// Backup writes a consistent copy, while commits go on, as a data folder that OpenFolder opens.
// It never replaces a ledger, and an interrupted backup leaves none.
func (s *Store) Backup(ctx context.Context, dir string) error {
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	// A log or a witness that is left from another ledger would be applied to the copy.
	for _, name := range []string{ledgerFile, ledgerFile + "-wal", witnessFile} {
		if path := filepath.Join(dir, name); exists(path) {
			return fault.Usage(path+" exists already", "back up to a new folder")
		}
	}
	return install(dir, func(path string) error {
		if err := s.db.copyTo(ctx, path); err != nil {
			return s.judge(fmt.Errorf("back up to %s: %w", dir, err))
		}
		return nil
	})
}

// install has fill write a ledger to an empty file, and then puts that in dir. So a ledger there is never half made.
func install(dir string, fill func(path string) error) error {
	scratch, err := os.MkdirTemp(dir, "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	partial := filepath.Join(scratch, ledgerFile)
	if err := createPrivate(partial); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	if err := syncPath(partial); err != nil {
		return err
	}
	if err := os.Rename(partial, filepath.Join(dir, ledgerFile)); err != nil {
		return err
	}
	return syncPath(dir)
}

// lockFolder makes dir and takes a lock that lasts until the file is closed or the process dies.
func lockFolder(dir string) (*os.File, error) {
	var lock *os.File
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		lock, err = os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fault.Usage(fmt.Sprintf("cannot use %s as a data folder (%v)", dir, err), "give a folder that you may write to")
	}
	// SQLite syncs the folder, but not its entry in the one above, which need not be readable.
	_ = syncPath(filepath.Join(dir, ".."))
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fault.Usage("the data folder "+dir+" is in use by another usher", "stop that one, or give another folder")
	}
	return nil, fmt.Errorf("lock %s: %w", dir, err)
}

// createPrivate makes an empty file. It never opens one that exists: closing that would drop SQLite's locks on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func hasContents(path string) bool {
	file, err := os.Stat(path)
	return err == nil && file.Size() > 0
}
