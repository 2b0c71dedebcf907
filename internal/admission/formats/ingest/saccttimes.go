package ingest

import (
	"regexp"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

func (r *sacctReader) times(cells []string, e *entry) (err error) {
	if e.arrival, err = r.instant(r.submit, cells, 0); err != nil {
		return err
	}
	ready, start := e.arrival, e.arrival
	if !sacctUnset(r.eligible.cell(cells)) { // a job that is held, or depends on another, does not wait for room
		if ready, err = r.instant(r.eligible, cells, e.arrival); err != nil {
			return err
		}
	}
	if r.start.present() && r.start.index != r.submit.index {
		if start, err = r.instant(r.start, cells, ready); err != nil {
			return err
		}
		e.startedAfter(start - ready)
	}
	if e.lifetime, err = r.lifetime(cells, start); err != nil {
		return err
	}
	e.declared, err = r.timeLimit(cells)
	return err
}

func (r *sacctReader) instant(c *column, cells []string, earliest cluster.Millis) (cluster.Millis, error) {
	text := c.cell(cells)
	if strings.Trim(text, "0123456789") == "" && !isCompactDate(text) { // SLURM_TIME_FORMAT=%s
		return c.duration(text)
	}
	instant, err := r.calendar.InstantFrom(int64(earliest), text)
	// SLURM_TIME_FORMAT=relative gives "Ystday 12:00", and "6 Jun 2012" for other years.
	if err == nil && !strings.ContainsAny(text, ":T") || err != nil && !fourDigits.MatchString(text) && !strings.ContainsAny(text, "/.") {
		err = notation.Fault(text, "is not a whole date and time", "unset SLURM_TIME_FORMAT and export again")
	}
	return cluster.Millis(instant), about(c.field, err)
}

var fourDigits = regexp.MustCompile(`\d{4}`)

// lifetime prefers Elapsed, which leaves out suspensions and is right when the clocks change.
func (r *sacctReader) lifetime(cells []string, start cluster.Millis) (cluster.Millis, error) {
	running := r.end.present() && sacctUnset(r.end.cell(cells)) || strings.EqualFold(r.state.cell(cells), "RUNNING")
	if r.elapsed.present() {
		if running {
			r.trace.notice("jobs that were still running are replayed for the time that they had run")
		}
		return sacctDuration(r.elapsed, cells)
	}
	if running {
		r.trace.notice("jobs that were still running hold their room to the end of the trace")
		return stillRunning, nil
	}
	end, err := r.instant(r.end, cells, start)
	if err == nil && end < start {
		err = fault.Usage("End is before Start", "export Elapsed too, which is right when the clocks change")
	}
	return end - start, err
}

func (r *sacctReader) timeLimit(cells []string) (cluster.Millis, error) {
	switch spelling.Fold(r.limit.cell(cells)) {
	case "", "unlimited", "partitionlimit", "invalid", "unknown", "none":
		return 0, nil
	}
	return sacctDuration(r.limit, cells)
}

// sacctDuration reads [DD-][HH:]MM:SS, or a number in the column's unit.
func sacctDuration(c *column, cells []string) (cluster.Millis, error) {
	text := c.cell(cells)
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	return c.duration(text)
}
