package forecast

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/rates"
)

// Snapshot is a History at one instant. Taking one is quick, and the slow work of fitting it
// may then go on any goroutine.
type Snapshot struct {
	now, start, recalledAt cluster.Millis
	arrivals               int // real ones, not recalled, since the start
	window                 iter.Seq[seen]
	running                iter.Seq[running]
	counts                 *rates.Counts
	tables                 *lifeTables
	assumed                []seen
	past                   Past
	events                 []workload.Event
}

// Snapshot returns the history as it is now. It keeps events, which must not change afterwards.
func (h *History) Snapshot(now cluster.Millis, events []workload.Event) *Snapshot {
	start := now
	if h.window.end > 0 {
		h.tables.fade(fading(now - h.fadedAt))
		start, h.fadedAt = h.start, now
	}
	return &Snapshot{
		now: now, start: start, recalledAt: h.recalledAt, arrivals: h.window.end, window: h.window.frozen(), running: h.running.frozen(),
		counts: h.counts.Clone(), tables: h.tables.clone(), assumed: h.assumed, past: h.past, events: events,
	}
}

func fading(age cluster.Millis) float64 { return math.Exp2(-float64(max(age, 0)) / float64(halfLife)) }

// Prospect is the forecast, for people to read.
type Prospect struct {
	Rates     *rates.Forecast
	Lifetimes *Lifetimes
}

// Prospect fits the rates, with the known events, and the lifetimes.
func (s *Snapshot) Prospect() *Prospect { return &Prospect{s.rates(s.events), s.lifetimes()} }

func (s *Snapshot) rates(events []workload.Event) *rates.Forecast {
	counts := s.counts.Clone()
	began := s.past.began()
	for _, hour := range s.past.Hours {
		counts.Add(max(hour.Hour, began), hour.Type, hour.Arrivals)
	}
	counts.Overlook(s.past.BlindFrom, min(s.past.BlindTo, s.start))
	return counts.Fit(s.now, events)
}

func (s *Snapshot) lifetimes() *Lifetimes {
	tables := s.tables.clone()
	for _, a := range s.past.Arrivals {
		if a.Fate == Ended || a.Fate == Outlasted {
			tables.observe(a.Request, max(a.Lifetime, 0), a.Fate == Ended, fading(s.now-a.At-a.Lifetime))
		}
	}
	for r := range s.running {
		if r.request != nil {
			tables.observe(r.request, max(s.now-r.start, 0), false, 1)
		}
	}
	return tables.fit()
}

// Outlook fits all that is needed to simulate the time to come on a cluster of that capacity.
// There must have been an arrival.
func (s *Snapshot) Outlook(capacity cluster.Vector) *Outlook {
	o := &Outlook{Now: s.now, Lifetimes: s.lifetimes(), Events: s.events, recalledAt: s.recalledAt}
	firstReal := s.start
	if len(s.past.Arrivals) > 0 {
		firstReal = min(firstReal, s.past.Arrivals[0].At)
	}
	start, assumed := firstReal, max(len(s.assumed)-s.arrivals-len(s.past.Arrivals), 0)
	if assumed > 0 {
		shift := firstReal - s.assumed[len(s.assumed)-1].at
		start = s.assumed[0].at + shift
		for _, a := range s.assumed[len(s.assumed)-assumed:] {
			o.window = append(o.window, seen{a.at + shift, a.lifetime, a.request, 0})
		}
	}
	for i := range s.past.Arrivals {
		o.window = append(o.window, s.past.Arrivals[i].seen())
	}
	o.window = slices.AppendSeq(o.window, s.window)
	// A clock that was set back, or an import that overlaps, leaves them out of order.
	if byTime := func(a, b seen) int { return cmp.Compare(a.at, b.at) }; !slices.IsSortedFunc(o.window, byTime) {
		slices.SortStableFunc(o.window, byTime)
	}
	latest := o.window[len(o.window)-1].at
	for outgrown(len(o.window), latest-o.window[0].at) {
		o.window, assumed = o.window[1:], max(assumed-1, 0)
	}
	assumedShare := float64(assumed) / float64(len(o.window))
	o.dropOutliers(capacity)
	o.Age, o.recalledBefore = max(s.now-start, 0), s.start

	// Counts by the hour say little until they span some hours, and nothing of what is assumed.
	const trustedAfter = 6 * cluster.Hour
	o.trust = min(max(float64(s.now-firstReal)/float64(trustedAfter), 0), 1) * (1 - assumedShare)
	o.usual = s.rates(until(s.events, s.now))
	o.index()
	return o
}

// until returns the parts of the events that lie before end.
func until(events []workload.Event, end cluster.Millis) []workload.Event {
	var before []workload.Event
	for _, event := range events {
		if event.From < end {
			event.To = min(event.To, end)
			before = append(before, event)
		}
	}
	return before
}
