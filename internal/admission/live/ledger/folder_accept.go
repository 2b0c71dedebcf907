package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// AcceptLossInFolder lets a data folder that has lost data be used again. A ledger that is only behind stays. One that is
// damaged is moved aside, for an empty one to take its place. It says what was wrong and what it did, or "" if nothing was.
func AcceptLossInFolder(ctx context.Context, dir string) (string, error) {
	lock, err := claimFolder(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if neverHadLedger(dir) {
		return "", nil
	}
	sign, err := acceptIfSound(ctx, dir)
	what := string(sign)
	if sign := damageIn(err); sign != "" {
		var aside string
		aside, err = moveAside(dir)
		what = fmt.Sprintf("%s; starting with an empty ledger, and keeping what was left in %s", sign, aside)
	}
	if err != nil || what == "" {
		return "", err
	}
	return what, resetWitness(dir)
}

func acceptIfSound(ctx context.Context, dir string) (damage, error) {
	acknowledged, err := readWitness(dir)
	if err != nil {
		return "", err
	}
	db, err := openIfThere(ctx, dir, true, 0)
	if err != nil {
		return "", err
	}
	defer db.close() //nolint:errcheck // what it wrote is committed
	if err := checkPages(ctx, db.path); err != nil {
		return "", err
	}
	return acceptWhatIsLeft(ctx, db, acknowledged)
}

func moveAside(dir string) (string, error) {
	aside, err := os.MkdirTemp(dir, "damaged-")
	if err != nil {
		return "", err
	}
	for _, name := range []string{ledgerFile + "-wal", ledgerFile + "-shm", ledgerFile + "-journal", ledgerFile} {
		err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}
