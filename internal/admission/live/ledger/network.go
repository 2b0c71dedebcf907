package ledger

import (
	"path/filepath"

	"github.com/usher/usher/internal/fault"
)

// CheckLocal refuses a data folder that lies, or would be made, on a network file system.
// SQLite's locks and its write-ahead log are not safe there.
func CheckLocal(dir string) error { return checkLocal(dir, networkTypeOf) }

func checkLocal(dir string, typeOf func(path string) (string, error)) error {
	path := dir
	name, err := typeOf(path)
	for err != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		name, err = typeOf(path)
	}
	if name == "" {
		return nil
	}
	return fault.Usage(dir+" is on a network file system ("+name+"), where SQLite can corrupt the ledger",
		"give --data a folder on a local or block disk, or use --database")
}
