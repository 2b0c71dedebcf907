package slurm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
)

// A job gets its first factor only if that puts it among the first so many of its partitions. Slurm's backfill looks no
// deeper by default, and a stop has the fewer to remove.
const deepest = 500

// A candidate is a record of Slurm's that usher may give a factor.
type candidate struct {
	factors.Change
	job    *commands.Job // the first of them
	traits order.Traits
}

// priority returns what it would be with the new factor.
func (c *candidate) priority() int64 { return c.job.Priority - c.Present + c.Factor }

// followWaiting shows the ranking the jobs that wait for room.
func (c *controller) followWaiting(q *queueView) {
	waiting := func(yield func(*cluster.Request, cluster.Millis) bool) {
		for i := range q.jobs {
			if q.jobs[i].WaitsForRoom() && !yield(q.requests[i], min(q.jobs[i].Eligible, q.at)) {
				return
			}
		}
	}
	capacity := q.site.Spec(nil).Capacity()
	c.ranking.Follow(waiting, capacity, func(r *cluster.Request) order.Traits { return c.memory.Traits(q.at, r, capacity) })
}

// steer writes the factors that have changed, as far as the rate allows.
func (c *controller) steer(ctx context.Context, q *queueView) error {
	if err := c.claim.Prune(q.jobs, q.shown); err != nil {
		return err
	}
	candidates := c.candidates(q)
	if len(candidates) == 0 {
		return nil
	}
	for i := range candidates {
		one := &candidates[i]
		if !c.status.StandsAside {
			one.Factor = factors.Level(c.ranking.Share(one.traits, q.at-one.job.Eligible), c.limit)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.priority(), a.priority()) })
	var changes []factors.Change
	depths := map[string]int{}
	for _, one := range candidates {
		depths[one.job.Partitions]++
		if one.Present != 0 || depths[one.job.Partitions] <= deepest {
			changes = append(changes, one.Change)
		}
	}
	// A stop waits for a batch that is under way, or an update could arrive after the one that removes it.
	sent, err := c.claim.Write(context.WithoutCancel(ctx), c.slurm, changes, c.pace.allow(time.Now()))
	c.pace.spend(sent)
	c.status.Writes += int64(sent)
	return err
}

// candidates returns the jobs that wait only for room, and have no factor of an admin's.
func (c *controller) candidates(q *queueView) (candidates []candidate) {
	capacity := q.site.Spec(nil).Capacity()
	places, traits := map[string]int{}, map[*cluster.Request]order.Traits{}
	for i := range q.jobs {
		j, r := &q.jobs[i], q.requests[i]
		present, isShown := q.shown[j.Record]
		// Slurm gives a new job no reason until it has looked at it, and may then find it over a limit.
		unjudged := j.Reason == "None" && q.at-j.Eligible < 2*cluster.Second
		if !isShown || !j.WaitsForRoom() || unjudged || c.claim.IsAnothers(j.ID, present) {
			continue
		}
		if place, known := places[j.Record]; known {
			candidates[place].IDs = append(candidates[place].IDs, j.ID)
			continue
		}
		if _, known := traits[r]; !known {
			traits[r] = c.memory.Traits(q.at, r, capacity)
		}
		places[j.Record] = len(candidates)
		change := factors.Change{Update: commands.Update{IDs: []string{j.ID}}, Present: present}
		candidates = append(candidates, candidate{change, j, traits[r]})
	}
	return candidates
}
