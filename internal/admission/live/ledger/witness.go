package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The witness is a file beside a SQLite ledger with the position of the last commit. SQLite takes a log that is
// missing or damaged for a shorter one, and only something outside it can tell. The witness is written after the
// commit is durable and is never synced: it costs next to nothing, and a crash can leave it behind but not ahead.
const (
	witnessFile = "acknowledged"
	// The position is there twice, so that a reader can tell a write that is under way.
	witnessLayout = "version 1\n%020d\n%020d\n"
)

// readWitness returns 0 where the witness is missing, empty or torn.
func readWitness(dir string) (int64, error) {
	data, err := os.ReadFile(filepath.Join(dir, witnessFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	var position, again int64
	if _, err := fmt.Sscanf(string(data), witnessLayout, &position, &again); err != nil || position != again {
		position = 0
	}
	return position, nil
}

func openWitness(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, witnessFile), os.O_WRONLY|os.O_CREATE, 0o600)
}

// resetWitness makes the witness say that nothing has been acknowledged.
func resetWitness(dir string) error {
	file, err := openWitness(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(0), file.Sync(), file.Close(), syncPath(dir))
}

func (db *sqliteDB) acknowledge(position int64) error {
	_, err := db.witness.WriteAt(fmt.Appendf(nil, witnessLayout, position, position), 0)
	return err
}
