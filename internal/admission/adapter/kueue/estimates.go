package kueue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
)

const (
	// A waiting workload is estimated at once, and then every estimateEvery.
	estimateEvery = 30 * time.Second
	// mostEstimated bounds a cycle's work for one cohort. It is more than can be written.
	mostEstimated = 64
)

// estimate gives the workloads that must go on waiting the service's estimates of their starts.
func (c *controller) estimate(ctx context.Context, s *service.Service) {
	for _, cohort := range c.states {
		due := cohort.dueForEstimate()
		if len(due) == 0 || c.follower.isResting() {
			continue
		}
		var ids []string
		for _, t := range due {
			ids, t.askedAt = append(ids, t.id), time.Now()
		}
		asking, cancel := context.WithTimeout(ctx, serviceTimeout)
		found, err := service.Consult(asking, s, func(o *mirror.Outlook) []*estimate.Estimate { return startsOf(o, ids) })
		cancel()
		if err != nil { // the old estimates stand
			return
		}
		cohort.setEstimates(due, found)
		c.caches.wake()
	}
}

// dueForEstimate returns those that were asked about longest ago, the first to have come first.
func (s *cohortState) dueForEstimate() (due []*tracked) {
	for w, t := range s.members {
		if w.Verdict != plan.Start && time.Since(t.askedAt) >= estimateEvery {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *tracked) int {
		return cmp.Or(a.askedAt.Compare(b.askedAt), cmp.Compare(a.planned.Arrival, b.planned.Arrival))
	})
	return due[:min(len(due), mostEstimated)]
}

// startsOf runs on the service's loop. It gives nil for a request that has no estimate.
func startsOf(o *mirror.Outlook, ids []string) []*estimate.Estimate {
	found := make([]*estimate.Estimate, len(ids))
	for i, id := range ids {
		if e, known := o.Start(id); known {
			found[i] = &e
		}
	}
	return found
}

// setEstimates adds the two things that the service does not know, to which a cohort is one pool: a queue's own limit
// may hold a workload while the cohort has room, and a service never ends.
func (s *cohortState) setEstimates(asked []*tracked, found []*estimate.Estimate) {
	var workloads []*plan.Workload
	for _, t := range asked {
		workloads = append(workloads, &t.planned)
	}
	roomAt, roomAtLatest := s.RoomAt(workloads, 0.5), s.RoomAt(workloads, 0.9)
	for i, e := range found {
		if e == nil {
			continue
		}
		if cohortHasRoom := e.Resource == ""; cohortHasRoom || roomAt[i] >= cluster.Forever {
			e.Expected, e.Latest = max(e.Expected, roomAt[i]), max(e.Latest, roomAtLatest[i])
		}
		asked[i].estimate = e
	}
}
