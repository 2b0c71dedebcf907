package each

import (
	"os"

	"github.com/usher/usher/internal/safefile"
)

// CreateLog empties the job log at path, which must be none of the command's other files.
// Rows go straight to the file, so that it can be followed.
func CreateLog(path string, others ...string) (*os.File, error) {
	empty, err := safefile.Create(path, others...)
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
