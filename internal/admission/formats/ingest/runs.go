package ingest

import (
	"strconv"
)

// runs numbers the requests that share a name, and keeps one of a run that is listed twice,
// as where the exports of neighbouring periods are joined.
type runs struct {
	byName map[string]int // how many runs each name has had
	rows   map[string]int // by name and stamp
}

func newRuns() runs { return runs{map[string]int{}, map[string]int{}} }

// add adds e, unless a row has both its id and its stamp: then the one that knows more stays.
func (r runs) add(trace *builder, e entry, stamp string) error {
	key := e.id + "|" + stamp
	if row, found := r.rows[key]; found {
		trace.skip("listed twice")
		if kept := trace.at(row); e.lifetime != stillRunning && (kept.lifetime == stillRunning || e.lifetime > kept.lifetime) {
			e.id, e.row = kept.id, kept.row
			*kept = e
		}
		return nil
	}
	name := key[:len(e.id)]
	r.rows[key] = trace.rows
	if r.byName[name]++; r.byName[name] > 1 {
		e.id += "#" + strconv.Itoa(r.byName[name])
	}
	return trace.add(e)
}
