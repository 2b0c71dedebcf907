package each

import (
	"os"

	"github.com/usher/usher/internal/safefile"
)

// CreateLog empties the job log at path. Rows go straight to the file, so that it can be followed.
func CreateLog(path string) (*os.File, error) {
	empty, err := safefile.Create(path)
	if err != nil {
		return nil, err
	}
	defer empty.Discard()
	if empty.IsStdout() {
		return os.Stdout, nil
	}
	if err := empty.Commit(); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}
