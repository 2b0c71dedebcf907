package queue

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// slurmQueue serves a queue as Slurm would, in place of reservations that last. At each event the main scheduler
// starts requests strictly by priority. At intervals, the backfill scheduler plans the whole queue anew.
// Its methods that take notes may be called on nil.
type slurmQueue struct {
	*Slurm
	q    *Queue
	jobs []*Entry // by tier and priority, but for the unranked at the end
	// unranked counts those that have joined since the last event was served.
	unranked int
	// When the priorities and the site factors are next worked out.
	calcAt, siteFactorAt cluster.Millis

	// filter is what the request being judged must keep clear of, or nil.
	filter  place.Filter
	blocked blockedPools

	changed    bool           // since the latest cycle of the backfill scheduler
	backfillAt cluster.Millis // the next cycle, or cluster.Forever
	cycle      cycle
	tested     []*Entry // in the cycle
}

func newSlurmQueue(q *Queue, settings *Slurm) *slurmQueue {
	return &slurmQueue{
		Slurm: settings, q: q, calcAt: -cluster.Forever, siteFactorAt: -cluster.Forever, backfillAt: cluster.Forever,
		blocked: blockedPools{fleet: q.Fleet}, cycle: cycle{timeline: timeline{fleet: q.Fleet}},
	}
}

func (s *slurmQueue) noteRulesChanged() {
	if s != nil {
		s.changed, s.calcAt = true, -cluster.Forever
	}
}

func (s *slurmQueue) noteJoined(e *Entry) {
	if s != nil {
		s.jobs, s.unranked, s.changed = append(s.jobs, e), s.unranked+1, true
	}
}

func (s *slurmQueue) noteLeft(e *Entry) {
	if s == nil {
		return
	}
	ranked := len(s.jobs) - s.unranked
	i, found := slices.BinarySearchFunc(s.jobs[:ranked], e, byPriority)
	if !found {
		i, s.unranked = ranked+slices.Index(s.jobs[ranked:], e), s.unranked-1
	}
	s.jobs, s.changed = slices.Delete(s.jobs, i, i+1), true
}

func byPriority(a, b *Entry) int {
	if a.Request.PriorityTier != b.Request.PriorityTier {
		return cmp.Compare(b.Request.PriorityTier, a.Request.PriorityTier)
	}
	return cmp.Or(cmp.Compare(b.priority+b.siteFactor, a.priority+a.siteFactor), cmp.Compare(a.number, b.number))
}

// nextMultiple returns the first multiple of period that is not before at. Without a period that is at.
func nextMultiple(at, period cluster.Millis) cluster.Millis { return -lastMultiple(-at, period) }

func lastMultiple(at, period cluster.Millis) cluster.Millis {
	if period <= 0 {
		return at
	}
	return at - (at%period+period)%period
}

// rank gives the newcomers their priorities, and the rest theirs again when that is due.
func (s *slurmQueue) rank(now cluster.Millis) {
	calcs, asks := now >= s.calcAt, s.SiteFactor != nil && now >= s.siteFactorAt
	if calcs {
		s.calcAt = nextMultiple(now+1, s.CalcPeriod)
	}
	if asks {
		s.siteFactorAt = nextMultiple(now+1, s.SiteFactorPeriod)
	}
	if calcs && s.FairShareWeight > 0 {
		s.q.shares.RankFairTree(now)
	}
	ranked, first := len(s.jobs)-s.unranked, 0
	if !asks && (!calcs || s.AgeWeight+s.FairShareWeight == 0) {
		first = ranked
	}
	for i := first; i < len(s.jobs); i++ {
		e := s.jobs[i]
		if calcs || i >= ranked {
			e.priority = s.priority(now, e)
		}
		if s.SiteFactor != nil && (asks || i >= ranked) {
			s.askSiteFactor(now, e)
		}
	}
	if first == len(s.jobs)-1 {
		e := s.jobs[first]
		i, _ := slices.BinarySearchFunc(s.jobs[:first], e, byPriority)
		s.jobs = slices.Insert(s.jobs[:first], i, e)
	} else if first < len(s.jobs) {
		slices.SortFunc(s.jobs, byPriority)
	}
	s.unranked = 0
}

func (s *slurmQueue) askSiteFactor(now cluster.Millis, e *Entry) {
	if s.awaitsSiteFactor(now, e) {
		return
	}
	factor := s.SiteFactor(now, e, s.q)
	s.changed = s.changed || factor != e.siteFactor // the backfill scheduler runs again after any update of a job
	e.siteFactor = factor
}

func (s *slurmQueue) awaitsSiteFactor(now cluster.Millis, e *Entry) bool {
	return s.SiteFactor != nil && e != nil && now < e.Arrival+s.SiteFactorDelay
}

// next returns a request that starts now, or nil.
func (s *slurmQueue) next(now cluster.Millis) *Entry {
	defer func() { s.filter = nil }()
	if !s.cycle.isAt(now) {
		s.rank(now)
		if e := s.scheduleMain(now); e != nil {
			return e
		}
		s.changed = s.changed || !s.q.calm
		if s.changed && s.Backfill {
			s.backfillAt = min(s.backfillAt, nextMultiple(now, s.BackfillInterval))
		}
		s.q.calm = true
		if now < s.backfillAt {
			return nil
		}
		s.beginCycle(now)
	}
	e := s.backfill(now)
	if e == nil {
		s.changed, s.backfillAt, s.q.calm = false, cluster.Forever, true
		if s.awaitsSiteFactor(now, s.q.newest) {
			s.backfillAt = nextMultiple(now+1, s.BackfillInterval)
		}
	}
	return e
}

// scheduleMain goes down the queue. A request that finds no room closes its partition's nodes to all behind it.
func (s *slurmQueue) scheduleMain(now cluster.Millis) *Entry {
	q := s.q
	s.blocked.clear()
	for _, e := range s.jobs[:min(len(s.jobs), max(s.QueueDepth, 1))] {
		partition := q.partitionOf(e.group)
		if s.blocked.covers(partition) || !q.withinBounds(e) {
			continue
		}
		if q.fits(now, e.Request) && q.clears(now, e.Request, q.clearanceNow(now, e.Request, nil)) && q.admits(now, e) {
			return e
		}
		if len(partition.pools) == 1 {
			break
		}
		s.blocked.add(partition)
		s.filter = &s.blocked
	}
	return nil
}

func (s *slurmQueue) whyWaiting(e *Entry) string {
	ahead, _ := slices.BinarySearchFunc(s.jobs[:len(s.jobs)-s.unranked], e, byPriority)
	if ahead == 0 {
		return ""
	}
	return fmt.Sprintf("it is number %d in the order of priority", ahead+1)
}

// blockedPools is the place.Filter that rules out some partitions.
type blockedPools struct {
	fleet   *place.Fleet
	members []byte // as in a poolSet
}

func (b *blockedPools) clear() {
	b.members = append(b.members[:0], make([]byte, len(b.fleet.Spec().Pools))...)
}

func (b *blockedPools) add(p *partition) {
	for i := range b.members {
		b.members[i] |= p.pools[i]
	}
}

func (b *blockedPools) covers(p *partition) bool {
	for i, blocked := range b.members {
		if p.pools[i] > blocked {
			return false
		}
	}
	return true
}

func (b *blockedPools) Allows(id place.NodeID, _ *cluster.Request, most int) int {
	if b.members[b.fleet.PoolIndex(id)] != 0 {
		return 0
	}
	return most
}

func (*blockedPools) Took(place.Batch)     {}
func (*blockedPools) Reset()               {}
func (*blockedPools) Reason() place.Reason { return Reserved }
