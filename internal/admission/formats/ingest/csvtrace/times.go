package csvtrace

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// isZeroTime reports whether text is how a log writes a time that is not set, where it does not leave it empty.
func isZeroTime(text string) bool {
	if len(text) >= len("1970-01-01") && text[4] == '-' {
		return strings.HasPrefix(text, "1970-01-01") || strings.HasPrefix(text, "1969-12-31") || strings.HasPrefix(text, "000")
	}
	return text != "" && strings.Trim(strings.TrimPrefix(text, "-1"), "0.") == "" && (!strings.HasPrefix(text, "-10") && text != ".")
}

// isUnset reports whether a row has no time in a column. Where the clock starts with the trace, 0 is a time.
func (r *reader) isUnset(c *reading.Column, cells []string) bool {
	text := c.OptionalTime(cells)
	return text == "" || r.absolute && isZeroTime(text) || c == r.end && strings.HasPrefix(text, "9999-")
}

// neverRan reports whether a row was submitted, or merely listed, and did not start.
func (r *reader) neverRan(cells []string) bool {
	if r.count.IsRenamed() && r.count.Cell(cells) == "0" {
		return true
	}
	if !r.start.Present() && !r.end.Present() {
		return false
	}
	arrival, start := r.arrival.OptionalTime(cells), r.start.OptionalTime(cells)
	switch {
	case !r.start.Present():
		return r.end.Present() && r.absolute && isZeroTime(arrival)
	case r.start.Index == r.arrival.Index:
		return r.isUnset(r.start, cells)
	}
	return arrival != "" && (r.isUnset(r.start, cells) || isZeroTime(start) && !isZeroTime(arrival) && arrival[0] != '-')
}

// notePeriod reads the period that a row says its history covers.
func (r *reader) notePeriod(cells []string) (err error) {
	if !r.historyStart.Present() && !r.historyEnd.Present() {
		return nil
	}
	ends := [2]cluster.Millis{-1, -1}
	for i, c := range []*reading.Column{r.historyStart, r.historyEnd} {
		if c.OptionalTime(cells) != "" && err == nil {
			ends[i], err = r.instant(c, cells, 0)
		}
	}
	r.trace.Summary.Stated.Widen(ends[0], ends[1])
	return err
}

func (r *reader) times(cells []string) (e reading.Entry, err error) {
	if e.Running, err = r.running.Flag(cells); err != nil {
		return e, err
	}
	if e.Declared, err = r.declared.OptionalDuration(cells); err != nil {
		return e, err
	}
	if e.Eviction, err = r.eviction.OptionalDuration(cells); err != nil {
		return e, err
	}
	start, err := r.arrivalAndStart(cells, &e)
	switch {
	case err != nil:
	case r.lifetime.Present():
		e.Lifetime, err = r.lifetime.Duration(r.lifetime.Cell(cells))
	case r.isUnset(r.end, cells):
		r.trace.Notice("rows with no end are still running, and hold their room to the end of the trace")
		e.Lifetime = reading.StillRunning
	default:
		e.Lifetime, err = r.timeToEnd(cells, start)
	}
	return e, err
}

// arrivalAndStart fills in e's arrival and recorded wait, and returns when it started.
func (r *reader) arrivalAndStart(cells []string, e *reading.Entry) (start cluster.Millis, err error) {
	hasStart := r.start.Present() && !r.isUnset(r.start, cells) && r.start.Index != r.arrival.Index
	switch unknown := r.isUnset(r.arrival, cells); {
	case unknown && hasStart:
		e.Arrival, err = r.instant(r.start, cells, 0)
		return e.Arrival, err
	case unknown && r.end.Present() && cmp.Or(r.id.Cell(cells), cells[0]) != "": // a row with no name may be one of sums
		r.trace.Notice("rows with no arrival were already running; if they never ran, pass --map start=COLUMN with the arrival's column")
		e.Running = true
		return 0, nil
	}
	if e.Arrival, err = r.instant(r.arrival, cells, 0); err != nil {
		return 0, err
	}
	start = e.Arrival
	if r.wait.Optional(cells) != "" {
		e.HasWait = true
		e.Wait, err = r.wait.OptionalDuration(cells)
		start += e.Wait
	}
	if hasStart && err == nil {
		start, err = r.instant(r.start, cells, e.Arrival)
		if !e.HasWait {
			r.trace.Started(e, start)
		}
	}
	return start, err
}

func (r *reader) timeToEnd(cells []string, start cluster.Millis) (cluster.Millis, error) {
	end, err := r.instant(r.end, cells, start)
	if err != nil || end >= start {
		return end - start, err
	}
	from := r.arrival
	if r.start.Present() {
		from = r.start
	}
	return 0, reading.Impossible(fmt.Sprintf("end %s is before %s %s", spelling.Quote(r.end.Cell(cells)), from.Field, spelling.Quote(from.Cell(cells))),
		"correct the row, or check --map, --date-order and --timezone")
}

// instant reads seconds or a date, but not both in one file.
func (r *reader) instant(c *reading.Column, cells []string, earliest cluster.Millis) (instant cluster.Millis, err error) {
	text := c.Cell(cells)
	if c.Second >= 0 {
		text = strings.TrimSpace(text + " " + cells[c.Second])
	}
	if seconds, ok := c.PlainSeconds(text); ok && r.sawSeconds && !r.dayNumbers {
		return seconds, nil
	}
	if after, negative := strings.CutPrefix(text, "-"); negative && !reading.HasDateMarks(after) {
		return r.beforeTheTrace(c, text)
	}
	if r.dayNumbers {
		const unixEpochDay = 25569
		if instant, err = c.Duration(text); err != nil {
			return 0, err
		}
		text = time.UnixMilli(int64(instant - unixEpochDay*cluster.Day)).UTC().Format("2006-01-02T15:04:05.000")
	}
	isDate := reading.HasDateMarks(text)
	if !isDate {
		if instant, err = c.Duration(text); err != nil && !reading.SpellsDate(text) {
			return 0, err
		}
		isDate = err != nil
	}
	if isDate {
		millis, err := r.calendar.InstantFrom(int64(earliest), text)
		if instant = cluster.Millis(millis); err != nil {
			return 0, reading.About(c.Field, err)
		}
	}
	r.trace.Dated, r.sawSeconds = r.trace.Dated || isDate, r.sawSeconds || !isDate
	if r.trace.Dated && r.sawSeconds {
		return 0, fault.Usage(c.Field+" "+spelling.Quote(text)+" mixes dates with seconds", "write every time the same way")
	}
	return instant, nil
}

// beforeTheTrace reads a negative time. In usher's own columns that is more likely a slip.
func (r *reader) beforeTheTrace(c *reading.Column, text string) (cluster.Millis, error) {
	before, err := c.Duration(text[len("-"):])
	if err == nil && before > 0 && len(r.table.In.Mapping) == 0 && !r.end.Present() {
		fix := "write 0 or more or, if the request began before the trace, pass --map " + c.Field + "=" + c.Field
		return 0, reading.About(c.Field, notation.Fault(text, "is negative", fix))
	}
	return -before, err
}
