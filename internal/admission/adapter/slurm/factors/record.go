// Package factors keeps the site factors that usher sets: which are its own, which to write next, and how to remove them.
//
// Slurm does not say who set a factor. So each one is recorded on disk before it is written, and a factor is usher's only
// if the record has that value for that job. Any other is an admin's, and its job is left alone.
package factors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/spelling"
)

const (
	// FileName is that of the record, in the data folder. There is none while usher has no factor set.
	FileName      = "slurm-factors.json"
	formatVersion = 1
)

// stored is the record's file.
type stored struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	// Jobs has, by a job's id, the last few factors that were sent for it. A write that timed out may still arrive.
	Jobs map[string][]int64 `json:"jobs"`
}

// Record is the factors that usher has set on one cluster. It is not safe for concurrent use.
type Record struct {
	path string
	stored
	// unheeded counts the writes to a job that have had no effect, as where an admin has fixed its priority.
	unheeded map[string]int
}

// Open reads the record in a folder. It is empty where there is none.
func Open(folder, clusterName string) (*Record, error) {
	r := &Record{path: filepath.Join(folder, FileName), unheeded: map[string]int{}}
	data, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		r.stored = stored{Version: formatVersion, Cluster: clusterName, Jobs: map[string][]int64{}}
		return r, nil
	}
	if err != nil {
		return nil, fault.Usage("cannot read the record of usher's factors: "+err.Error(), "run as the user who ran usher slurm, or as root")
	}
	const lostFix = "restore it, or delete it: the factors that it listed then end with their jobs"
	err = json.Unmarshal(data, &r.stored)
	switch {
	case r.Version > formatVersion:
		return nil, fault.At(r.path, 0, fmt.Sprintf("is of version %d, which a later usher wrote", r.Version), "run usher slurm reset with that one")
	case err != nil || r.Version < 1 || r.Jobs == nil:
		return nil, fault.At(r.path, 0, "is not a record of site factors", lostFix)
	case r.Cluster != clusterName:
		return nil, fault.At(r.path, 0, "lists factors on the cluster "+spelling.Quote(r.Cluster)+", and this is "+spelling.Quote(clusterName),
			"give each cluster its own --data, or check SLURM_CONF")
	}
	for id := range r.Jobs {
		if !commands.IsJobID(id) {
			return nil, fault.At(r.path, 0, spelling.Quote(id)+" is not the id of a job", lostFix)
		}
	}
	return r, nil
}

// Len returns how many jobs may have a factor of usher's.
func (r *Record) Len() int { return len(r.Jobs) }

// Owns reports whether usher gave a job that factor.
func (r *Record) Owns(id string, factor int64) bool { return slices.Contains(r.Jobs[id], factor) }

// IsAnothers reports whether a job's factor was set by someone else.
func (r *Record) IsAnothers(id string, factor int64) bool { return factor != 0 && !r.Owns(id, factor) }

// note adds a factor that is about to replace the present one.
func (r *Record) note(id string, present, next int64) {
	const kept = 3
	sent := slices.DeleteFunc(r.Jobs[id], func(factor int64) bool { return factor == present || factor == next })
	sent = sent[max(len(sent)-(kept-2), 0):]
	for _, factor := range []int64{present, next} {
		if factor != 0 {
			sent = append(sent, factor)
		}
	}
	r.Jobs[id] = sent
}

// Prune forgets the jobs that Slurm no longer knows, and those whose factor someone else has replaced. shown is by record.
func (r *Record) Prune(jobs []commands.Job, shown map[string]int64) error {
	before, kept, unheeded := len(r.Jobs), make(map[string][]int64, len(r.Jobs)), map[string]int{}
	for i := range jobs {
		id, factor := jobs[i].ID, shown[jobs[i].Record]
		if sent, recorded := r.Jobs[id]; recorded && !r.IsAnothers(id, factor) {
			kept[id] = sent
		}
		if writes := r.unheeded[id]; writes > 0 && factor == 0 {
			unheeded[id] = writes
		}
	}
	r.Jobs, r.unheeded = kept, unheeded
	if len(kept) == before {
		return nil
	}
	return r.save()
}

// TakeOver moves another folder's record into this one.
func (r *Record) TakeOver(other *Record) error {
	for id, sent := range other.Jobs {
		r.Jobs[id] = append(r.Jobs[id], sent...)
	}
	if err := r.save(); err != nil {
		return err
	}
	clear(other.Jobs)
	return other.save()
}

func (r *Record) save() error {
	if len(r.Jobs) == 0 {
		if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	file, err := safefile.Create(r.path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := json.NewEncoder(file).Encode(r.stored); err != nil {
		return err
	}
	return file.Commit()
}
