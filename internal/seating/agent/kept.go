package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/tape"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	// KeptLifetime is how long a job's output stays after its end, and how long a job waits for a lost client.
	KeptLifetime = 7 * 24 * time.Hour
	// keptBytes is the limit for each of standard output and standard error. Files to fetch are kept whole.
	keptBytes = 256 << 20
)

var (
	errGone = errors.New("it no longer has the job")

	// A kept job is a folder with a file for each tape, and this record of them.
	keptFormat = stash.Format[keptJob]{Name: "kept-job", Version: 1}
	tapeNames  = [wire.Outputs]string{"stdout", "stderr", "files.tar"}
)

type keptJob struct {
	HasEnded, Started, TimedOut bool
	Code                        int
	Signal, Problem             string
	Seconds                     float64
	Tapes                       [wire.Outputs]tape.Extent
}

func keptFolders() []string {
	folders := []string{filepath.Join(stash.Spare(), "kept")}
	if state := stash.State(); state != "" {
		folders = append(folders, filepath.Join(state, "kept"))
	}
	return folders
}

// keep moves the job's output to disk, so that it can go on without a client, and be found after this agent has gone.
func (j *job) keep() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.keptPath != "" || wire.IsClosed(j.released) {
		return nil
	}
	state, err := stash.MakeOrSpare(stash.State())
	if err != nil {
		return err
	}
	entry, err := stash.Lock(filepath.Join(state, "kept", j.id))
	if err != nil {
		return err
	}
	for i, capacityBytes := range [wire.Outputs]int64{keptBytes, keptBytes, tape.Endless} {
		file, err := os.OpenFile(filepath.Join(entry.Path, tapeNames[i]), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			err = j.outputs[i].MoveTo(file, capacityBytes)
		}
		if err != nil {
			entry.Remove()
			return err
		}
	}
	j.kept, j.keptPath = entry, entry.Path
	j.publish()
	return nil
}

// save writes the record of a kept job. The caller holds the mutex.
func (j *job) save() error {
	s := j.status
	record := keptJob{HasEnded: s.Complete, Started: s.Started, TimedOut: s.TimedOut, Code: s.Code, Signal: s.Signal, Problem: s.Problem, Seconds: s.Seconds}
	for i, output := range j.outputs {
		record.Tapes[i] = output.Extent()
	}
	return keptFormat.Save(filepath.Join(j.keptPath, "job"), record)
}

func (a *agent) find(id string) (*job, error) {
	if j, isHeld := a.jobs.Load(id); isHeld {
		return j.(*job), nil
	}
	for _, folder := range keptFolders() {
		j, err := loadKept(filepath.Join(folder, filepath.Base(id)))
		if !errors.Is(err, fs.ErrNotExist) {
			return j, err
		}
	}
	return nil, errGone
}

// loadKept opens a job whose agent has let go of it. Its files close when it is collected.
func loadKept(path string) (*job, error) {
	record, err := keptFormat.Load(filepath.Join(path, "job"))
	if err != nil {
		return nil, err
	}
	j := newJob(filepath.Base(path))
	j.keptPath, j.isSaved = path, true
	j.status = wire.Status{
		Started: record.Started, Exited: true, Complete: true, TimedOut: record.TimedOut,
		Code: record.Code, Signal: record.Signal, Problem: record.Problem, Seconds: record.Seconds,
	}
	if !record.HasEnded {
		entry, err := stash.Lock(path)
		if err != nil {
			return nil, errors.New("the job still runs, but its agent cannot be reached")
		}
		entry.Unlock()
		j.status.Started, j.status.Code, j.status.IsLost = true, 1, true
		j.status.Problem = "the job was lost with its agent, as in a restart; it may have done some or all of its work, and was not run again"
	}
	for i, extent := range record.Tapes {
		file, err := os.Open(filepath.Join(path, tapeNames[i]))
		if err != nil {
			return nil, err
		}
		// Of a job that did not end, only a tape that never wrapped around is known to be in order.
		if info, err := file.Stat(); err == nil && !record.HasEnded {
			extent.End = extent.First
			if info.Size() < extent.CapacityBytes && i != wire.Files {
				extent.End = max(extent.First, info.Size())
			}
		}
		j.outputs[i] = tape.Open(file, extent)
	}
	return j, nil
}
