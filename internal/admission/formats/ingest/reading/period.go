package reading

import (
	"cmp"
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

// Bounds are the user's say in which period is replayed.
type Bounds struct {
	FromTime, ToTime string // as typed; empty to find it from the rows
	KeepStrays       bool   // where a time is not given, keep every row
	DateOrder        notation.DateOrder
	Zone             *time.Location
}

// StatedPeriod is the ends of the period that a flag or the file gave, in seconds. One found from the rows is empty.
type StatedPeriod struct{ From, To string }

// Widen takes in the ends that a row gives, where they are not below 0. So joined files cover the periods of them all.
func (p *StatedPeriod) Widen(from, to cluster.Millis) {
	if known, err := units.Duration(p.From); from >= 0 && (err != nil || from < known) {
		p.From = Seconds(from)
	}
	if known, err := units.Duration(p.To); to >= 0 && (err != nil || to > known) {
		p.To = Seconds(to)
	}
}

// cutToPeriod returns the rows, which are in order of arrival, as they stand in the period to replay.
func (b *Builder) cutToPeriod(rows []*Entry, bounds Bounds) ([]*Entry, period, error) {
	first := max(slices.IndexFunc(rows, func(e *Entry) bool { return e.Arrival > 0 }), 0)
	b.Dated = b.Dated || rows[(first+len(rows))/2].Arrival >= EarliestDate
	bounds.FromTime, bounds.ToTime = cmp.Or(bounds.FromTime, b.Summary.Stated.From), cmp.Or(bounds.ToTime, b.Summary.Stated.To)
	covered, err := b.choosePeriod(rows, bounds)
	if err != nil {
		return nil, covered, err
	}
	if bounds.FromTime != "" {
		b.Summary.Stated.From = Seconds(covered.from)
	}
	if bounds.ToTime != "" {
		b.Summary.Stated.To = Seconds(covered.to)
	}
	rows, count := covered.cut(rows, bounds.KeepStrays && bounds.FromTime == "", bounds.KeepStrays && bounds.ToTime == "")
	if len(rows) == 0 {
		return nil, covered, fault.At(b.Summary.File, 0, "holds no requests in the period to replay", "check its times, --from-time and --to-time")
	}
	b.notePeriod(covered, count, bounds)
	return rows, covered, nil
}

// choosePeriod returns the period to replay: the flags' where they are given, else the one that the rows cover.
func (b *Builder) choosePeriod(rows []*Entry, bounds Bounds) (chosen period, err error) {
	chosen = coveredPeriod(rows, b.Dated)
	if bounds.FromTime != "" {
		chosen.from, err = b.flagTime("--from-time", bounds.FromTime, bounds)
		if chosen.from > chosen.to {
			chosen.to = max(rows[len(rows)-1].Arrival, chosen.from)
		}
	}
	if bounds.ToTime == "" || err != nil {
		return chosen, err
	}
	chosen.to, err = b.flagTime("--to-time", bounds.ToTime, bounds)
	if bounds.FromTime == "" && chosen.to < chosen.from {
		chosen.from = min(max(rows[0].Arrival, 0), chosen.to)
	}
	if err == nil && bounds.FromTime != "" && chosen.to <= chosen.from {
		err = fault.Usage("--to-time is not after --from-time", "give the earlier time to --from-time")
	}
	return chosen, err
}

// flagTime reads a date, or a duration on the trace's own clock.
func (b *Builder) flagTime(flag, text string, bounds Bounds) (cluster.Millis, error) {
	if !LooksLikeDate(text) && (!b.Dated || !IsCompactDate(text)) {
		instant, err := units.Duration(text)
		return instant, About(flag, err)
	}
	if !b.Dated {
		return 0, fault.Usage(flag+" is a date, but the trace's times are not", "give a time on the trace's clock, such as 86400 or 1d")
	}
	calendar := units.Calendar(notation.Calendar{Order: bounds.DateOrder, Zone: bounds.Zone})
	instant, err := calendar.Instant(text)
	return instant, About(flag, err)
}

// coveredPeriod finds the time in which the history records every arrival. Rows outside it are
// strays, or older requests that are listed only because they still ran.
func coveredPeriod(rows []*Entry, dated bool) period {
	zeroIsUnknown := dated && rows[len(rows)-1].Arrival > 0
	var times []cluster.Millis // each once
	for _, e := range rows {
		if at := max(e.Arrival, 0); (at > 0 || !zeroIsUnknown) && (times == nil || at > times[len(times)-1]) {
			times = append(times, at)
		}
	}
	times = withoutStrays(times, dated)
	covered := period{times[0], times[len(times)-1]}
	if dated { // a clock that counts from 0 says by itself when the history begins
		covered.from = afterSurvivors(rows, times)
	}
	return covered
}

// withoutStrays drops the few times, at either end, that lie beyond a gap unlike any in the rest.
func withoutStrays(times []cluster.Millis, dated bool) []cluster.Millis {
	if len(times) < fewestArrivals && (!dated || len(times) < 5) {
		return times
	}
	few := max(len(times)/20, min(len(times)/10, 2), 1)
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
	if len(times) < fewestArrivals { // so few say little about the gaps to expect
		strayGap = max(10*span, 60*cluster.Day)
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
func afterSurvivors(rows []*Entry, times []cluster.Millis) cluster.Millis {
	first, last := times[0], times[len(times)-1]
	const never = cluster.Millis(math.MaxInt64)
	ends := slices.Repeat([]cluster.Millis{never}, 1+min(len(times)/100, 3)) // the earliest; a few may be strays too
	for _, e := range rows {
		if e.Arrival >= first && e.end() < ends[len(ends)-1] {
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
func (e *Entry) start() cluster.Millis { return e.Arrival + e.Wait }
func (e *Entry) end() cluster.Millis   { return e.start() + e.Lifetime }

// runFrom makes e a request that was already running at that time, with what was left of its lifetime.
func (e *Entry) runFrom(from cluster.Millis) {
	ran := from - e.start()
	if e.Lifetime != StillRunning {
		e.Lifetime = max(e.Lifetime-ran, 0)
	}
	if e.Declared > 0 {
		e.Declared = max(e.Declared-ran, cluster.Second)
	}
	if e.Eviction > 0 {
		e.Eviction = max(e.start()+e.Eviction-from, 1)
	}
	e.Arrival, e.Wait, e.HasWait, e.Running = from, 0, false, true
}

// outside counts the rows that arrived outside a period.
type outside struct{ running, waiting, ended, later int }

// cut returns the rows as they stand in the period, with those already running first.
// It can keep the earlier or the later rows as they are.
func (p period) cut(rows []*Entry, keepEarlier, keepLater bool) (kept []*Entry, count outside) {
	var running []*Entry
	kept = rows[:0]
	for _, e := range rows {
		switch {
		case !e.Running && (keepEarlier && 0 <= e.Arrival && e.Arrival <= p.to || keepLater && e.Arrival > p.to):
			kept = append(kept, e)
		case e.Arrival > p.to:
			count.later++
		case e.Arrival < p.from && e.end() <= p.from:
			count.ended++
		case e.Running || e.start() < p.from:
			e.runFrom(p.from)
			running = append(running, e)
		case e.Arrival < p.from:
			e.Arrival, e.Wait = p.from, e.start()-p.from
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
func (b *Builder) notePeriod(p period, count outside, bounds Bounds) {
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
		if !b.Dated {
			return Seconds(at) + " s"
		}
		if bounds.Zone == nil {
			return time.UnixMilli(int64(at)).UTC().Format(time.DateTime)
		}
		return time.UnixMilli(int64(at)).In(bounds.Zone).Format(time.DateTime)
	}
	b.Notice(fmt.Sprintf("the history covers %s to %s (%s); --from-time and --to-time choose another period",
		show(p.from), show(p.to), strings.Join(parts, "; ")))
}
