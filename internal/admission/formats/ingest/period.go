package ingest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// fewestArrivals is how many distinct arrival times it takes to tell a stray row from an ordinary one.
const fewestArrivals = 20

// A period is the time that a history covers, with both ends included.
type period struct{ from, to cluster.Millis }

// choosePeriod returns the period to replay: the flags' where they are given, else the one that the rows cover.
// The rows are in order of arrival.
func (b *builder) choosePeriod(rows []*entry, opts Options) (chosen period, err error) {
	chosen = coveredPeriod(rows, b.dated)
	if opts.FromTime != "" {
		chosen.from, err = b.flagTime("--from-time", opts.FromTime, opts)
		if chosen.from > chosen.to {
			chosen.to = max(rows[len(rows)-1].arrival, chosen.from)
		}
	}
	if opts.ToTime == "" || err != nil {
		return chosen, err
	}
	chosen.to, err = b.flagTime("--to-time", opts.ToTime, opts)
	if opts.FromTime == "" && chosen.to < chosen.from {
		chosen.from = min(rows[0].arrival, chosen.to)
	}
	if err == nil && opts.FromTime != "" && chosen.to <= chosen.from {
		err = fault.Usage("--to-time is not after --from-time", "give the earlier time to --from-time")
	}
	return chosen, err
}

// flagTime reads a date, or a duration on the trace's own clock.
func (b *builder) flagTime(flag, text string, opts Options) (cluster.Millis, error) {
	if !looksLikeDate(text) && (!b.dated || !isCompactDate(text)) {
		instant, err := units.Duration(text)
		return instant, about(flag, err)
	}
	if !b.dated {
		return 0, fault.Usage(flag+" is a date, but the trace's times are not", "give a time on the trace's clock, such as 86400 or 1d")
	}
	calendar := units.Calendar(notation.Calendar{Order: opts.DateOrder, Zone: opts.Zone})
	instant, err := calendar.Instant(text)
	return instant, about(flag, err)
}

// coveredPeriod finds the time in which the history records every arrival. Rows outside it are
// strays, or older requests that are listed only because they still ran.
func coveredPeriod(rows []*entry, dated bool) period {
	times := make([]cluster.Millis, len(rows))
	for i, e := range rows {
		times[i] = e.arrival
	}
	times = withoutStrays(slices.Compact(times), dated)
	covered := period{times[0], times[len(times)-1]}
	if dated { // a clock that counts from 0 says by itself when the history begins
		covered.from = afterSurvivors(rows, times)
	}
	return covered
}

// withoutStrays drops the few times, at either end, that lie beyond a gap unlike any in the rest.
func withoutStrays(times []cluster.Millis, dated bool) []cluster.Millis {
	if len(times) < fewestArrivals {
		return times
	}
	few := max(len(times)/20, 2)
	first, last := few, len(times)-1-few
	var longestGap cluster.Millis
	for i := first; i < last; i++ {
		longestGap = max(longestGap, times[i+1]-times[i])
	}
	span := times[last] - times[first]
	strayGap := max(3*longestGap, span/20, cluster.Day)
	if !dated { // such traces are often made by hand or by a generator, with their pauses on purpose
		strayGap = max(strayGap, span, 7*cluster.Day)
	}
	for first > 0 && times[first]-times[first-1] < strayGap {
		first--
	}
	for last < len(times)-1 && times[last+1]-times[last] < strayGap {
		last++
	}
	return times[first : last+1]
}

// afterSurvivors returns when the history begins. An export of all that ran in a month also lists older
// requests, but only those that lasted into it. So it starts with a long stretch in which few arrive
// and nothing ends. That stretch is over where arrivals reach half of their later rate.
func afterSurvivors(rows []*entry, times []cluster.Millis) cluster.Millis {
	first, last := times[0], times[len(times)-1]
	const never = cluster.Millis(math.MaxInt64)
	ends := slices.Repeat([]cluster.Millis{never}, 1+min(len(times)/100, 3)) // the earliest; a few may be strays too
	for _, e := range rows {
		if e.arrival >= first && e.end() < ends[len(ends)-1] {
			ends[len(ends)-1] = e.end()
			slices.Sort(ends)
		}
	}
	firstEnd := ends[len(ends)-1]
	before, _ := slices.BinarySearch(times, firstEnd)
	if len(times)-before < fewestArrivals {
		return first
	}
	rate := float64(len(times)-before) / float64(last-firstEnd)
	begins, mostMissing := 0, 0.0
	for i, at := range times[:before+1] {
		if missing := rate/2*float64(at-first) - float64(i); missing > mostMissing {
			begins, mostMissing = i, missing
		}
	}
	if times[begins]-first < max(3*cluster.Day, (last-firstEnd)/20) || mostMissing < fewestArrivals/2 {
		return first // a quiet weekend, or chance
	}
	return times[begins]
}

// start and end are as they really were, where the history records the wait.
func (e *entry) start() cluster.Millis { return e.arrival + e.wait }
func (e *entry) end() cluster.Millis   { return e.start() + e.lifetime }

// runFrom makes e a request that was already running at that time, with what was left of its lifetime.
func (e *entry) runFrom(from cluster.Millis) {
	ran := from - e.start()
	if e.lifetime != stillRunning {
		e.lifetime = max(e.lifetime-ran, 0)
	}
	if e.declared > 0 {
		e.declared = max(e.declared-ran, cluster.Second)
	}
	e.arrival, e.wait, e.hasWait, e.running = from, 0, false, true
}

// outside counts the rows that arrived outside a period.
type outside struct{ running, waiting, ended, later int }

// cut returns the rows as they stand in the period, with those already running first.
func (p period) cut(rows []*entry) (kept []*entry, count outside) {
	var running []*entry
	kept = rows[:0]
	for _, e := range rows {
		switch {
		case e.arrival > p.to:
			count.later++
		case e.arrival < p.from && e.end() <= p.from:
			count.ended++
		case e.running || e.start() < p.from:
			e.runFrom(p.from)
			running = append(running, e)
		case e.arrival < p.from:
			e.arrival, e.wait = p.from, e.start()-p.from
			count.waiting++
			fallthrough
		default:
			kept = append(kept, e)
		}
	}
	count.running = len(running)
	return slices.Insert(kept, 0, running...), count
}

// notePeriod says, in one notice, what became of the rows outside the period.
func (b *builder) notePeriod(p period, count outside, opts Options) {
	var parts []string
	for _, part := range []struct {
		rows int
		text string
	}{
		{count.running, "already running at its start"}, {count.waiting, "already waiting at its start"},
		{count.ended, "ended before it, and left out"}, {count.later, "after it, and left out"},
	} {
		if part.rows > 0 {
			parts = append(parts, spelling.Counted(part.rows, "row")+" "+part.text)
		}
	}
	if parts == nil {
		return
	}
	show := func(at cluster.Millis) string {
		if !b.dated {
			return seconds(at) + " s"
		}
		if opts.Zone == nil {
			return time.UnixMilli(int64(at)).UTC().Format(time.DateTime)
		}
		return time.UnixMilli(int64(at)).In(opts.Zone).Format(time.DateTime)
	}
	b.notice(fmt.Sprintf("the history covers %s to %s (%s); --from-time and --to-time choose another period",
		show(p.from), show(p.to), strings.Join(parts, "; ")))
}
