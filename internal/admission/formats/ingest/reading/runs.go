package reading

import (
	"strconv"
)

// Runs numbers the requests that share a name, and keeps one of a run that is listed twice,
// as where the exports of neighbouring periods are joined.
type Runs struct {
	byName map[string]int // how many runs each name has had
	rows   map[string]int // by name and stamp
}

// NewRuns returns an empty Runs.
func NewRuns() Runs { return Runs{map[string]int{}, map[string]int{}} }

// Add adds e, unless a row has both its id and its stamp: then the one that knows more stays.
func (r Runs) Add(trace *Builder, e Entry, stamp string) error {
	key := e.ID + "|" + stamp
	if row, found := r.rows[key]; found {
		trace.Skip("listed twice")
		if kept := trace.At(row); e.Lifetime != StillRunning && (kept.Lifetime == StillRunning || e.Lifetime > kept.Lifetime) {
			e.ID, e.row = kept.ID, kept.row
			*kept = e
		}
		return nil
	}
	name := key[:len(e.ID)]
	r.rows[key] = trace.Rows
	if r.byName[name]++; r.byName[name] > 1 {
		e.ID += "#" + strconv.Itoa(r.byName[name])
	}
	return trace.Add(e)
}
