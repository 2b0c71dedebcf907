package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	seasonsSpan = 8 * 7 * cluster.Day // of hourly counts to forecast from
	// Rows are recalled from the last four weeks, and further back where those hold few.
	recallSpan, fewestRecalled = 28 * cluster.Day, 2000
)

// A termStart parts what the learner is told as it happens from what it must recall.
type termStart struct {
	position int64
	at       cluster.Millis
	thisHour []forecast.HourCount
}

// recall gives the learner the history from before this term. No training starts until then.
func (t *term) recall() {
	began := t.learning.began
	t.learning.recalled = false
	t.learning.recalls++
	number := t.learning.recalls
	t.aside(func() func() {
		for {
			waited := t.catalog.newWaits()
			past, err := t.past(t.ctx, began, waited)
			if err == nil {
				trusted := past.CorrectDeclarations()
				return func() {
					if number != t.learning.recalls {
						return // an import came meanwhile
					}
					t.learner.Recall(t.now, past)
					t.real.Trust().Adopt(trusted)
					if !t.learning.hasWaits {
						t.waits.Add(waited.Book)
						t.learning.hasWaits = true
					}
					t.learning.recalled, t.learning.outdated = true, true
					t.learning.observed += len(past.Arrivals)
				}
			}
			select {
			case <-t.ctx.Done():
				return func() {}
			case <-time.After(5 * time.Second):
				t.log.Warn("reading the history failed; trying again", "error", err)
			}
		}
	})
}

func (s *Service) past(ctx context.Context, began termStart, waited waits) (forecast.Past, error) {
	var past forecast.Past
	tallies, err := s.options.Store.Tallies(ctx, began.at-seasonsSpan, hourOf(began.at))
	if err != nil {
		return past, err
	}
	// Where the history has more types than there are numbers, the latest get them.
	for _, tally := range slices.Backward(tallies) {
		name := s.catalog.types.use(MaxTypes, tally.Type, tally.Hour)
		past.Hours = append(past.Hours, forecast.HourCount{Hour: tally.Hour, Type: name, Arrivals: float64(tally.Arrivals + tally.Imported)})
	}
	slices.Reverse(past.Hours)
	past.Hours = slices.DeleteFunc(append(past.Hours, began.thisHour...), func(h forecast.HourCount) bool { return h.Arrivals == 0 })

	before := began.position + 1
	err = eachRow(ctx, s.options.Store, ledger.Filter{Before: &before, NewestFirst: true}, func(row *ledger.Request) bool {
		// What could never run, or names a resource that is gone, tells nothing of the load.
		if r, err := s.catalog.stored(row); err == nil && row.Verdict != ledger.VerdictOf(cluster.TooLarge) {
			past.Arrivals = append(past.Arrivals, pastArrival(row, r, began.at))
			if cmp.Or(row.Start, row.End) < began.at {
				waited.note(row, r)
			}
		}
		return len(past.Arrivals) < forecast.MaxWindow && (len(past.Arrivals) < fewestRecalled || row.Arrival > began.at-recallSpan)
	})
	slices.Reverse(past.Arrivals)
	return past, err
}

// pastArrival returns a row as it stood at asOf.
func pastArrival(row *ledger.Request, r *cluster.Request, asOf cluster.Millis) forecast.PastArrival {
	a := forecast.PastArrival{At: row.Arrival, Request: r, Fate: forecast.NeverRan}
	switch {
	case row.Start == 0 || row.Start > asOf:
	case row.Verdict == ledger.StillRunning:
		a.Fate, a.Lifetime = forecast.Outlasted, row.End-row.Start
	case row.End == 0 || row.End > asOf:
		a.Fate, a.Lifetime = forecast.StillRunning, asOf-row.Start
	default:
		a.Fate, a.Lifetime = forecast.Ended, row.End-row.Start
	}
	return a
}

// eachRow visits the rows that f selects, a page at a time, for as long as visit returns true.
func eachRow(ctx context.Context, store *ledger.Store, f ledger.Filter, visit func(*ledger.Request) bool) error {
	for f.Limit = 2000; ; {
		rows, err := store.Requests(ctx, f)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if !visit(row) {
				return nil
			}
		}
		if len(rows) < f.Limit {
			return nil
		}
		if last := &rows[len(rows)-1].Position; f.NewestFirst {
			f.Before = last
		} else {
			f.After = last
		}
	}
}

func (s *termStart) add(name *cluster.Name, arrivals int64) {
	s.thisHour = append(slices.Clip(s.thisHour), forecast.HourCount{Hour: hourOf(s.at), Type: name, Arrivals: float64(arrivals)})
}
