package slurm

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/live/requests"
)

// A queueIndex serves those who look at many jobs of one queueView. It is made only when somebody does.
type queueIndex struct {
	places  map[string]int    // in the queue, by id
	waiters []requests.Waiter // oldest first
}

func lazyIndex(q *queueView) func() *queueIndex {
	return sync.OnceValue(func() *queueIndex {
		index := &queueIndex{places: make(map[string]int, len(q.jobs))}
		for i := range q.jobs {
			j, r := &q.jobs[i], q.requests[i]
			index.places[j.ID] = i
			if j.Phase == commands.Pending {
				index.waiters = append(index.waiters, requests.Waiter{
					ID: j.ID, Type: r.Type.Text, Customer: r.Customer.Text, User: r.User.Text, JobName: r.JobName.Text, Since: j.Submit,
				})
			}
		}
		slices.SortFunc(index.waiters, func(a, b requests.Waiter) int {
			if a.Since != b.Since {
				return cmp.Compare(a.Since, b.Since)
			}
			return compareIDs(a.ID, b.ID)
		})
		return index
	})
}

// compareIDs orders by the job's number, and then by the task's. Of two numbers, the shorter is the lower.
func compareIDs(a, b string) int {
	jobA, _, _ := strings.Cut(a, "_")
	jobB, _, _ := strings.Cut(b, "_")
	return cmp.Or(cmp.Compare(len(jobA), len(jobB)), cmp.Compare(jobA, jobB), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// Waiters implements mirror.Steerer.
func (c *controller) Waiters() []requests.Waiter { return c.published.Load().index().waiters }
