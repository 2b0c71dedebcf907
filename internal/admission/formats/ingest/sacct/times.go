package sacct

import (
	"regexp"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

func (r *reader) times(cells []string, e *reading.Entry) (err error) {
	if e.Arrival, err = r.instant(r.submit, cells, 0); err != nil {
		return err
	}
	submit, start := e.Arrival, e.Arrival
	if !unset(r.eligible.Cell(cells)) { // a job that is held, or depends on another, does not wait for room
		if e.Arrival, err = r.instant(r.eligible, cells, submit); err != nil {
			return err
		}
		e.Arrival, start = max(e.Arrival, submit), max(e.Arrival, submit)
	}
	if r.start.Present() && r.start.Index != r.submit.Index {
		if start, err = r.instant(r.start, cells, e.Arrival); err != nil {
			return err
		}
		e.Arrival = max(min(e.Arrival, start), submit) // requeueing can leave an earlier run with the next one's Eligible
		r.trace.Started(e, start)
	}
	if e.Lifetime, err = r.lifetime(cells, start, e); err != nil {
		return err
	}
	e.Declared, err = r.timeLimit(cells)
	return err
}

func (r *reader) instant(c *reading.Column, cells []string, earliest cluster.Millis) (cluster.Millis, error) {
	text := c.Cell(cells)
	if strings.Trim(text, "0123456789") == "" && !reading.IsCompactDate(text) { // SLURM_TIME_FORMAT=%s
		return c.Duration(text)
	}
	instant, err := r.calendar.InstantFrom(int64(earliest), text)
	// SLURM_TIME_FORMAT=relative gives "Ystday 12:00", and "6 Jun 2012" for other years.
	if err == nil && !strings.ContainsAny(text, ":T") || err != nil && !fourDigits.MatchString(text) && !strings.ContainsAny(text, "/.") {
		err = notation.Fault(text, "is not a whole date and time", "unset SLURM_TIME_FORMAT and export again")
	}
	return cluster.Millis(instant), reading.About(c.Field, err)
}

var fourDigits = regexp.MustCompile(`\d{4}`)

// lifetime prefers Elapsed, which leaves out suspensions and is right when the clocks change.
func (r *reader) lifetime(cells []string, start cluster.Millis, e *reading.Entry) (cluster.Millis, error) {
	running := r.end.Present() && unset(r.end.Cell(cells)) || strings.EqualFold(r.state.Cell(cells), "RUNNING")
	if r.elapsed.Present() {
		if running {
			r.trace.Notice("jobs that were still running are replayed for the time that they had run")
		}
		elapsed, err := duration(r.elapsed, cells)
		if err == nil && !running && r.start.Present() && r.end.Present() {
			err = r.checkEnd(cells, start, elapsed, e)
		}
		return elapsed, err
	}
	if running {
		r.trace.Notice("jobs that were still running hold their room to the end of the trace")
		return reading.StillRunning, nil
	}
	end, err := r.instant(r.end, cells, start)
	if err == nil && end < start {
		err = reading.Impossible("End is before Start", "export Elapsed too, which is right when the clocks change")
	}
	return end - start, err
}

// checkEnd holds Elapsed against Start and End, which a change of the clocks may part by an hour more or less.
func (r *reader) checkEnd(cells []string, start, elapsed cluster.Millis, e *reading.Entry) error {
	end, err := r.instant(r.end, cells, start)
	switch idle := end - start - elapsed; {
	case err != nil || idle == cluster.Hour || idle == -cluster.Hour && end >= start:
	case idle == -cluster.Hour:
		r.trace.Unmodelled(e, "an End before the Start, as when the clocks go back")
	case end < start:
		return reading.Impossible("End is before Start", "correct or remove the row")
	case idle < -2*cluster.Second:
		r.trace.Unmodelled(e, "an Elapsed longer than from Start to End, which is impossible")
	case idle > 2*cluster.Second:
		r.trace.Unmodelled(e, "suspensions")
	}
	return err
}

func (r *reader) timeLimit(cells []string) (cluster.Millis, error) {
	switch spelling.Fold(r.limit.Cell(cells)) {
	case "", "unlimited", "partitionlimit", "invalid", "unknown", "none":
		return 0, nil
	}
	limit, err := duration(r.limit, cells)
	if limit >= 365*cluster.Day { // what Slurm records where a partition sets no limit
		return 0, err
	}
	return limit, err
}

// duration reads [DD-][HH:]MM:SS, or a number in the column's unit.
func duration(c *reading.Column, cells []string) (cluster.Millis, error) {
	text := c.Cell(cells)
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	return c.Duration(text)
}
