package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/usher/usher/internal/fault"
)

// The files of a data folder. SQLite adds ledger.db-wal and ledger.db-shm, with the mode of ledger.db.
const (
	ledgerFile = "ledger.db"
	lockFile   = "lock"
)

// OpenFolder opens the SQLite ledger in dir, and makes both if need be. It refuses a folder that is open already.
func OpenFolder(ctx context.Context, dir string) (*Store, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, ledgerFile)
	if err := createPrivate(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, errors.Join(err, lock.Close())
	}
	db, err := openSQLite(ctx, path, true)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	db.lock = lock
	return &Store{db}, nil
}

// ReadFolder opens the ledger in dir for reading, whether or not a service is running on it.
func ReadFolder(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, ledgerFile)
	if _, err := os.Stat(path); err != nil {
		return nil, fault.Usage(fmt.Sprintf("cannot read a ledger in %s (%v)", dir, errors.Unwrap(err)), "give the data folder of `usher serve`")
	}
	db, err := openSQLite(ctx, path, false)
	if err != nil {
		return nil, err
	}
	return &Store{db}, nil
}

// Backup writes a consistent copy, while commits go on, as a data folder that OpenFolder opens.
// It never replaces a ledger, and an interrupted backup leaves none.
func (s *Store) Backup(ctx context.Context, dir string) error {
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	path := filepath.Join(dir, ledgerFile)
	// SQLite would apply a log left from another ledger to the copy.
	for _, name := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(name); err == nil {
			return fault.Usage(name+" exists already", "back up to a new folder")
		}
	}
	scratch, err := os.MkdirTemp(dir, "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	partial := filepath.Join(scratch, ledgerFile)
	if err := createPrivate(partial); err != nil {
		return err
	}
	if err := s.db.copyTo(ctx, partial); err != nil {
		return fmt.Errorf("back up to %s: %w", dir, err)
	}
	if err := syncPath(partial); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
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
