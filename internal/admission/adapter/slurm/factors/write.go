package factors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
)

const (
	// MaxBatch is the most updates that go through one scontrol.
	MaxBatch = 100
	// RemovalsPerSecond is the rate at which a stop or a reset removes factors.
	RemovalsPerSecond = 100
	// After so many writes that left a job's factor at 0, it gets no more.
	mostUnheeded = 3
	// A removal is tried so many times while the controller is busy with a job.
	mostTries = 20
)

// Slurm is the part of commands.Client that factors are read and written through.
type Slurm interface {
	Queue(ctx context.Context) ([]commands.Job, error)
	SiteFactors(ctx context.Context) (map[string]int64, error)
	SetSiteFactors(ctx context.Context, updates []commands.Update) error
}

// A Change is the factor that a job, or the tasks that share a record, should have in place of the present one.
type Change struct {
	commands.Update
	Present int64
}

// Write sends the largest of the changes, up to so many, and returns how many it sent. It skips those that
// change nothing, and jobs whose present factor is not usher's.
func (r *Record) Write(ctx context.Context, slurm Slurm, changes []Change, most int) (int, error) {
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		return c.Factor == c.Present || r.unheeded[c.IDs[0]] >= mostUnheeded ||
			slices.ContainsFunc(c.IDs, func(id string) bool { return r.IsAnothers(id, c.Present) })
	})
	size := func(c Change) int64 { return max(c.Factor-c.Present, c.Present-c.Factor) }
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(size(b), size(a)) })
	updates := make([]commands.Update, min(len(changes), most, MaxBatch))
	if len(updates) == 0 {
		return 0, nil
	}
	for i := range updates {
		updates[i] = changes[i].Update
		for _, id := range changes[i].IDs {
			r.note(id, changes[i].Present, changes[i].Factor)
		}
	}
	if err := r.save(); err != nil {
		return 0, err
	}
	err := slurm.SetSiteFactors(ctx, updates)
	if errors.Is(err, commands.ErrBusy) {
		return len(updates), nil // the next cycle finds those that are left
	}
	if err != nil {
		return 0, err
	}
	for _, u := range updates {
		r.unheeded[u.IDs[0]]++ // until Prune sees a factor
	}
	return len(updates), nil
}

// RemoveAll sets each of usher's factors back to 0, and returns the number of jobs that had one. That takes in the jobs
// that run or are held by now, since a requeue or a release would bring their factors back. What an error leaves stays recorded.
func (r *Record) RemoveAll(ctx context.Context, slurm Slurm) (removed int, err error) {
	if r.Len() == 0 {
		return 0, r.save()
	}
	jobs, err := slurm.Queue(ctx)
	if err != nil {
		return 0, err
	}
	shown, err := slurm.SiteFactors(ctx)
	// A site that has gone over to priority/basic may come back, and the factors would then count again.
	if err != nil && !errors.Is(err, commands.ErrBasicPriority) {
		return 0, err
	}
	if err := r.Prune(jobs, shown); err != nil {
		return 0, err
	}
	records := make(map[string]string, len(jobs))
	for i := range jobs {
		records[jobs[i].ID] = jobs[i].Record
	}
	var refusal error
	turn, left := time.After(0), map[string][]int64{}
	for batch := range slices.Chunk(r.removals(jobs), MaxBatch) {
		turn, err = sendInTurn(ctx, slurm, batch, turn)
		if errors.Is(err, commands.ErrDenied) || err != nil && ctx.Err() != nil {
			return removed, err
		}
		if err != nil {
			// While the controller answers, the trouble is with some jobs only. Those stay recorded, and the rest go on.
			var readErr error
			shown, readErr = slurm.SiteFactors(ctx)
			if readErr != nil && !errors.Is(readErr, commands.ErrBasicPriority) {
				return removed, err
			}
		}
		for _, u := range batch {
			for _, id := range u.IDs {
				if factor, isShown := shown[records[id]]; err != nil && (!isShown || factor != 0) {
					left[id], refusal = r.Jobs[id], err
					continue
				}
				removed++
				delete(r.Jobs, id)
			}
		}
		if err := r.save(); err != nil {
			return removed, err
		}
	}
	r.Jobs = left // the rest have ended, and Slurm takes no update of those
	return removed, errors.Join(refusal, r.save())
}

// sendInTurn sends a batch once turn has come, and again while Slurm is busy. It returns the next batch's turn.
func sendInTurn(ctx context.Context, slurm Slurm, batch []commands.Update, turn <-chan time.Time) (<-chan time.Time, error) {
	err := commands.ErrBusy
	for try := 0; try < mostTries && errors.Is(err, commands.ErrBusy); try++ {
		select {
		case <-turn:
		case <-ctx.Done():
			return turn, ctx.Err()
		}
		turn = time.After(time.Second * MaxBatch / RemovalsPerSecond)
		err = slurm.SetSiteFactors(ctx, batch)
	}
	return turn, err
}

// removals returns an update for each record of Slurm's with a job that usher has written to. Those that wait come first.
func (r *Record) removals(jobs []commands.Job) (updates []commands.Update) {
	byRecord := map[string]int{}
	for _, phase := range []commands.Phase{commands.Pending, commands.Running} {
		for i := range jobs {
			j := &jobs[i]
			if _, recorded := r.Jobs[j.ID]; !recorded || j.Phase != phase {
				continue
			}
			place, known := byRecord[j.Record]
			if !known {
				place, updates = len(updates), append(updates, commands.Update{})
				byRecord[j.Record] = place
			}
			updates[place].IDs = append(updates[place].IDs, j.ID)
		}
	}
	return updates
}
