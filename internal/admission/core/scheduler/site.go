package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/share"
)

// SetSite puts new rules in force, or with nil none. What runs keeps running, also beyond a quota.
// Usage is carried over, but for those users whose usage the new site gives.
func (s *Scheduler) SetSite(now cluster.Millis, site *cluster.Site) {
	var usage []cluster.Usage
	if s.shares != nil {
		usage = s.shares.Usage(now)
	}
	s.adoptSite(now, site)
	if site != nil {
		usage = append(usage, site.Usage...)
	}
	s.SetUsage(now, usage)
}

func (s *Scheduler) adoptSite(now cluster.Millis, site *cluster.Site) {
	byUser := s.config.Discipline != nil && s.config.Discipline.Rules().TracksUsers
	s.site, s.shares = site, nil
	if byUser || site != nil && (len(site.Customers) > 0 || site.Others != nil || site.Shared) {
		s.shares = share.New(now, site, s.state.Fleet, byUser)
	}
	switch {
	case s.queue != nil:
		s.queue.SetSite(site, s.shares)
	case s.config.Discipline != nil || site != nil && len(site.Maintenance) > 0:
		s.openQueue()
	}
}

// Site returns the rules in force, with the usage as of now, or nil. Another scheduler can go on from them.
func (s *Scheduler) Site(now cluster.Millis) *cluster.Site {
	if s.shares == nil {
		return s.site
	}
	var site cluster.Site
	if s.site != nil {
		site = *s.site
	}
	site.Usage = s.shares.Usage(now)
	return &site
}

// Shares returns the customers' accounts, to read. It is nil where no rule needs them.
func (s *Scheduler) Shares() *share.Book { return s.shares }

// SetUsage replaces the usage of those users.
func (s *Scheduler) SetUsage(now cluster.Millis, usage []cluster.Usage) {
	readings := make([]share.Reading, len(usage))
	for i := range usage {
		readings[i] = share.Reading{Usage: usage[i], At: now}
	}
	s.RestoreUsage(now, readings)
}

// RestoreUsage is SetUsage for readings from before a restart. What runs must have been put back first.
func (s *Scheduler) RestoreUsage(now cluster.Millis, readings []share.Reading) {
	if s.shares != nil {
		s.shares.SetUsage(now, readings)
	}
	if s.queue != nil {
		s.queue.UsageChanged()
	}
	s.settle(now)
}

// charge keeps the customers' accounts by the events.
func (s *Scheduler) charge(e *Event) {
	switch e.Kind {
	case Started, Adopted, Resized, Moved:
		s.shares.Charge(e.At, e.Allocation, e.Request)
	case Ended, Evicted:
		s.shares.Discharge(e.At, e.Allocation)
	default:
	}
}

// withinBounds reports whether the latest decision's request keeps its customer's quotas and limits.
// If not, it gives the decision its verdict.
func (s *Scheduler) withinBounds() bool {
	d := &s.decision
	d.breach = s.breachOf(d.request)
	switch {
	case d.breach.Of == nil:
		return true
	case !s.config.NodesMayJoin && !s.state.Fleet.CouldHold(d.request):
		d.verdict = cluster.TooLarge
	default:
		d.verdict, d.cause = cluster.Refused, overBounds
	}
	return false
}

func (s *Scheduler) breachOf(r *cluster.Request) share.Breach {
	if s.queue != nil {
		return s.queue.Breach(r)
	}
	return s.shares.Check(r, false)
}

// whyNotGrow says which quota or limit keeps an allocation from becoming r, or returns "".
func (s *Scheduler) whyNotGrow(id place.AllocationID, r *cluster.Request) string {
	if !s.shares.HasBounds() {
		return ""
	}
	if breach := s.shares.CheckGrowth(s.state.Fleet.Lookup(id).Request, r); breach.Of != nil {
		return s.shares.Explain(breach)
	}
	return ""
}
