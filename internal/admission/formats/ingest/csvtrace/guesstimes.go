package csvtrace

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// instants reads a column of dates, in seconds, or one of numbers as they stand. It is nil if the column is neither.
func (g *guesser) instants(column int) []float64 {
	if column < 0 {
		return nil
	}
	calendar := g.Calendar(g.rows, column)
	calendar.Order, calendar.Zone = cmp.Or(calendar.Order, notation.DayFirst), time.UTC
	return g.values(column, func(text string) (float64, error) {
		if isZeroTime(text) {
			return 0, nil
		}
		if value, err := number(text); err == nil {
			return value, nil
		}
		millis, err := calendar.Instant(text)
		return float64(millis) / 1000, err
	})
}

// follows reports whether the times of one column are, nearly always, no earlier than those of another.
func follows(later, earlier []float64) bool {
	return later != nil && share(later, earlier, func(x, y float64) bool { return x >= y || x <= 0 }) >= 0.9
}

// guessTimes guesses at the times that the file was not found to have. Each must follow the one before.
func (g *guesser) guessTimes(r *reader) {
	find := func(known *reading.Column, field string, earlier int) int {
		if known.Present() {
			return known.Index
		}
		return g.first(field, func(column int) bool {
			heading := g.Header[column]
			return column != earlier && !isAbout(heading, "") && !hasAnyWord(heading, notRunWords) &&
				follows(g.instants(column), g.instants(earlier))
		})
	}
	start := find(r.start, "start", -1)
	arrival := find(r.arrival, "arrival", -1)
	if g.isTooSmallFor(arrival, start) { // as where "requested time" is a limit
		arrival = -1
	}
	submitted := arrival >= 0
	if submitted {
		start = find(r.start, "start", arrival)
	} else {
		arrival = start
	}
	end := find(r.end, "end", cmp.Or(start+1, arrival+1)-1)
	if submitted && start < 0 {
		start = g.startBetween(arrival, end)
	}
	lifetime := g.first("lifetime", func(column int) bool { return g.isDuration(column, usualHeadings["recorded_wait"]) })
	wait := g.first("recorded_wait", func(column int) bool { return g.isDuration(column, nil) && g.values(column, number) != nil })
	if !r.arrival.Present() {
		g.takeInstant("arrival", arrival)
	}
	// With no column of submissions, a row with no start never ran.
	if !r.start.Present() && start >= 0 && (submitted || slices.ContainsFunc(g.instants(start), math.IsNaN)) {
		g.takeInstant("start", start)
	}
	switch {
	case r.end.Present() || r.lifetime.Present():
	case end >= 0 && (start >= 0 || lifetime < 0 || !g.endsLaterThan(lifetime, arrival, end)):
		g.takeInstant("end", end)
	default:
		g.take("lifetime", lifetime, "")
	}
	if submitted && start < 0 && !r.wait.Present() && wait >= 0 && hasAnyWord(g.Header[wait], []string{"wait", "waited", "waiting", "time"}) {
		g.take("recorded_wait", wait, "")
	}
	g.doubtSeconds(arrival)
}

// startBetween looks for a start under an unusual heading: a column of dates between the arrivals and the ends.
// Without it, the lifetime would include the wait. If the heading does not speak of running, it only raises a doubt.
func (g *guesser) startBetween(arrival, end int) int {
	arrivals, ends := g.instants(arrival), g.instants(end)
	if median(arrivals) < earliestDate || ends == nil {
		return -1
	}
	for _, column := range g.free {
		if column == arrival || column == end {
			continue
		}
		times := g.instants(column)
		if median(times) < earliestDate || !follows(times, arrivals) || !follows(ends, times) ||
			follows(arrivals, times) || follows(times, ends) { // a copy of either says nothing new
			continue
		}
		if hasAnyWord(g.Header[column], []string{"run", "running", "exec", "execution", "executed", "began", "allocated", "provisioned"}) {
			return column
		}
		g.doubts = append(g.doubts, "if "+spelling.Quote(g.Header[column])+" is when a request started, add it as start, or the lifetime includes the wait")
	}
	return -1
}

// earliestDate is in seconds.
const earliestDate = float64(reading.EarliestDate / cluster.Second)

// isTooSmallFor reports whether a column's numbers cannot be on the clock of another's dates.
func (g *guesser) isTooSmallFor(column, dates int) bool {
	return column >= 0 && median(g.instants(dates)) >= earliestDate && median(g.instants(column)) < earliestDate
}

func duration(text string) (float64, error) {
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	span, err := units.Duration(plain(text))
	return float64(span) / 1000, err
}

func (g *guesser) isDuration(column int, otherWords []string) bool {
	heading := g.Header[column]
	return !isAbout(heading, "") && !hasAnyWord(heading, slices.Concat(notRunWords, otherWords, []string{"requested"})) &&
		g.values(column, duration) != nil
}

// endsLaterThan reports whether rows end later than their duration explains, so that the time to the end includes a wait.
func (g *guesser) endsLaterThan(lifetime, arrival, end int) bool {
	unit, _ := duration("1" + timeWords.in(g.Header[lifetime]))
	spans, arrivals := g.instants(end), g.instants(arrival)
	for i := range min(len(spans), len(arrivals)) {
		spans[i] = (spans[i] - arrivals[i]) / unit
	}
	ran := g.values(lifetime, duration)
	sameUnit := share(spans, ran, func(span, ran float64) bool { return span < 30*ran+1 }) > 0.25
	return sameUnit && share(spans, ran, func(span, ran float64) bool { return span <= ran+1 }) < 0.9
}

var timeOfDay = regexp.MustCompile(`(?i)^\d\d?:\d\d(:\d\d)?( ?[ap]m)?$`)

// takeInstant offers a column of times with the unit that its values show, or with the next column's time of day.
func (g *guesser) takeInstant(field string, column int) {
	if column < 0 {
		return
	}
	typical, suffix := median(g.instants(column)), ""
	switch {
	case typical >= 1e17:
		suffix = ":ns"
	case typical >= 1e14:
		suffix = ":us"
	case typical >= 1e11:
		suffix = ":ms"
	case mostly(g.rows, column, isDayNumber) && !mostly(g.rows, column, func(text string) bool { return !strings.ContainsAny(text, ".,") }):
		suffix = ":d"
	case column+1 < len(g.Header) && mostly(g.rows, column, isDateAlone) && mostly(g.rows, column+1, timeOfDay.MatchString):
		suffix = "+" + g.Header[column+1]
		g.free = slices.DeleteFunc(g.free, func(i int) bool { return i == column+1 })
	}
	g.take(field, column, suffix)
}

// doubtSeconds speaks up for times so small, and so finely divided, that they are more likely days or hours.
func (g *guesser) doubtSeconds(arrival int) {
	times := g.instants(arrival)
	if typical := median(times); typical < 400 && typical > 0 && share(times, times, func(x, _ float64) bool { return x == math.Trunc(x) }) < 0.5 {
		g.doubts = append(g.doubts, "its times are read as seconds: for days add :d after the arrival's column, for hours :h")
	}
}
