package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/share"
)

// A cycle is one pass of the backfill scheduler. In order of priority, each request starts if it delays none
// before it, and otherwise has nodes reserved from its earliest start.
type cycle struct {
	at       cluster.Millis
	jobs     []*Entry // those yet to be looked at
	timeline timeline
	drawn    bool // whether the timeline is this cycle's
	// unplanned is the requests that got no reservation, which a lower tier must not pass.
	unplanned []*group
}

func (c *cycle) isAt(now cluster.Millis) bool { return len(c.jobs) > 0 && c.at == now }

func (s *slurmQueue) beginCycle(now cluster.Millis) {
	c, q := &s.cycle, s.q
	c.at, c.drawn, c.unplanned, s.filter = now, false, c.unplanned[:0], nil
	s.tested = s.tested[:0]
	byUser, byPartition := map[*share.Account]int{}, map[*partition]int{}
	for _, e := range s.jobs {
		if len(s.tested) == s.MaxJobsTested {
			break
		}
		if !q.withinBounds(e) || s.MaxJobsPerUser > 0 && isOver(byUser, e.group.account, s.MaxJobsPerUser) ||
			s.MaxJobsPerPartition > 0 && isOver(byPartition, q.partitionOf(e.group), s.MaxJobsPerPartition) {
			continue
		}
		s.tested = append(s.tested, e)
	}
	c.jobs = s.tested
}

// isOver counts one more for a key, and reports whether that is over the limit.
func isOver[K comparable](counts map[K]int, key K, limit int) bool {
	counts[key]++
	return counts[key] > limit
}

// backfill goes on with the cycle up to the next request that starts, or returns nil at its end.
func (s *slurmQueue) backfill(now cluster.Millis) *Entry {
	c, q := &s.cycle, s.q
	q.misfits = q.misfits[:0]
	for {
		// Reservations matter only to those behind them who could start, so the cycle ends with the last of those.
		for len(c.jobs) > 0 && !s.canBackfill(now, c.jobs[len(c.jobs)-1]) {
			c.jobs = c.jobs[:len(c.jobs)-1]
		}
		if len(c.jobs) == 0 {
			return nil
		}
		e := c.jobs[0]
		c.jobs = c.jobs[1:]
		if !q.withinBounds(e) {
			continue
		}
		if s.canBackfill(now, e) && q.admits(now, e) {
			return e
		}
		s.reserveFor(now, e)
	}
}

// canBackfill reports whether e has room now that delays no reservation. It leaves the filter set for e.
func (s *slurmQueue) canBackfill(now cluster.Millis, e *Entry) bool {
	c, q := &s.cycle, s.q
	if !q.hasRoom(now, e.Request) {
		return false
	}
	for _, g := range c.unplanned {
		if g.tier.level > e.Request.PriorityTier && q.compete(g, e.group) {
			return false
		}
	}
	if !c.drawn {
		s.draw(now)
	}
	c.timeline.until, s.filter = now+slurmLimit(e.Request), &c.timeline
	return q.clears(now, e.Request, q.clearanceNow(now, e.Request, nil))
}

// draw fills the timeline with the time limits of what runs, and with maintenance.
func (s *slurmQueue) draw(now cluster.Millis) {
	q, t := s.q, &s.cycle.timeline
	t.reset(now)
	always := func(place.AllocationID) bool { return true }
	for id, at := range q.ends.soonestFirst(now, always) {
		a := q.Fleet.Lookup(id)
		if a.Request.DeclaredLifetime == 0 {
			continue
		}
		for b := range place.Batches(a.Request, a.Seats) {
			t.add(b, 1, max(at, now+cluster.Second), cluster.Forever)
		}
	}
	for _, w := range q.windows {
		for id := range place.NodeID(q.Fleet.Len()) {
			if w.From < now+s.BackfillWindow && w.covers(q.Fleet, id) {
				t.close(id, w.From, w.To)
			}
		}
	}
	s.cycle.drawn = true
}

// reserveFor reserves whole nodes, as Slurm does. A cluster of one node stands for a whole machine, so there
// it reserves only what the request needs.
func (s *slurmQueue) reserveFor(now cluster.Millis, e *Entry) {
	c, limit := &s.cycle, slurmLimit(e.Request)
	start, batches := c.timeline.earliest(e.Request, limit, now+s.BackfillWindow)
	if batches == nil {
		if e.group.tier != s.q.tiers[len(s.q.tiers)-1] {
			c.unplanned = append(c.unplanned, e.group)
		}
		return
	}
	from, to := lastMultiple(start, s.BackfillResolution), lastMultiple(start+limit, s.BackfillResolution)
	for _, b := range batches {
		if s.q.Fleet.Len() == 1 {
			c.timeline.add(b, -1, start, start+limit)
		} else {
			c.timeline.close(b.Node, from, max(to, start+1))
		}
	}
}

// noteStarted takes a request that the cycle has started out of its timeline.
func (s *slurmQueue) noteStarted(now cluster.Millis, r *cluster.Request, seats []place.Seat) {
	if s == nil || !s.cycle.isAt(now) {
		return
	}
	for b := range place.Batches(r, seats) {
		s.cycle.timeline.add(b, -1, now, now+slurmLimit(r))
	}
}
