package job

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

var recordFormat = stash.Format[Record]{Name: "job", Version: 1}

// A Record is what this machine needs in order to find a job again. It lasts until the job has been seen
// to its end, or forgotten.
type Record struct {
	Ticket     wire.Ticket
	Host       string
	SSHConfig  string // empty for the user's own
	Command    []string
	Directory  string
	Fetch      []string
	Before     transfer.Stamps // of the files to fetch, as the job started
	StartedAt  time.Time
	IsDetached bool
	Printed    [2]int64 // of its output and errors, by a client that then lost it
}

func recordFolder() (string, error) {
	state, err := stash.MakeOrSpare(stash.State())
	return filepath.Join(state, "jobs"), err
}

func (r *Record) save() error {
	folder, err := recordFolder()
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return err
	}
	return recordFormat.Save(filepath.Join(folder, r.Ticket.ID), *r)
}

func (r *Record) remove() {
	if folder, err := recordFolder(); err == nil {
		_ = os.Remove(filepath.Join(folder, r.Ticket.ID))
	}
}

// Records returns the jobs whose IDs start with a prefix, oldest first, and why any others could not be read.
func Records(prefix string) (records []Record, err error) {
	folder, err := recordFolder()
	if err != nil {
		return nil, err
	}
	files, _ := os.ReadDir(folder) // there is none before the first job
	for _, file := range files {
		if name := file.Name(); name[0] == '.' || !strings.HasPrefix(name, prefix) {
			continue
		}
		record, loadErr := recordFormat.Load(filepath.Join(folder, file.Name()))
		if loadErr == nil {
			records = append(records, record)
		} else if !errors.Is(loadErr, fs.ErrNotExist) {
			err = errors.Join(err, loadErr)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.StartedAt.Compare(b.StartedAt) })
	return records, err
}

// FindRecord returns the job with an ID, of which the start is enough.
func FindRecord(id string) (Record, error) {
	switch records, err := Records(strings.ToLower(strings.TrimSpace(id))); {
	case err != nil:
		return Record{}, err
	case len(records) == 0 || strings.TrimSpace(id) == "":
		return Record{}, fault.Usage("there is no job "+id, "see them with: usher jobs")
	case len(records) > 1:
		return Record{}, fault.Usage("more than one job starts with "+id, "give more of its ID")
	default:
		return records[0], nil
	}
}
