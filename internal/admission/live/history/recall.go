package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	seasonsSpan = 8 * 7 * cluster.Day // of hourly counts to forecast from
	// Rows are recalled from the last four weeks, and further back where those hold few.
	recallSpan, fewestRecalled = 28 * cluster.Day, 2000
)

// Watershed is the moment at which a replica began to lead. Its learner reads earlier arrivals from the ledger,
// and is told of later ones as they come.
type Watershed struct {
	position int64
	at       cluster.Millis
	// lastLed is the last time at which a replica is known to have led before.
	lastLed  cluster.Millis
	thisHour []forecast.HourCount
}

// Watershed returns a Watershed at the present moment. The ledger was last written at lastLed.
func (h *Hours) Watershed(lastLed cluster.Millis) Watershed {
	w := Watershed{position: h.journal.Head.Position, at: h.journal.Now, lastLed: lastLed}
	for t := range h.all {
		tally := h.tally(t)
		w.add(t.name, tally.Arrivals+tally.Imported)
	}
	return w
}

// Past is what the ledger has from before a watershed.
type Past struct {
	Demand forecast.Past
	// Waits are those of the patient requests.
	Waits *account.Waits
	// Ends are the latest requests to have ended, in the order in which they did.
	Ends []End
}

// End is a request that has run so long.
type End struct {
	Request      *cluster.Request
	At, Lifetime cluster.Millis
}

// mostEnds is far more than a queue remembers of any one kind of request, and takes it milliseconds to learn.
const mostEnds = 50_000

// Recall reads the past. Any goroutine may call it.
func Recall(ctx context.Context, store *ledger.Store, names *catalog.Catalog, began Watershed) (*Past, error) {
	recalled := &Past{Waits: account.NewWaits(nil)}
	past := &recalled.Demand
	tallies, err := store.Tallies(ctx, began.at-seasonsSpan, hourOf(began.at))
	if err != nil {
		return nil, err
	}
	// Where the history has more types than there are numbers, the latest get them.
	for _, tally := range slices.Backward(tallies) {
		name := names.Types.Use(tally.Type, tally.Hour)
		past.Hours = append(past.Hours, forecast.HourCount{Hour: tally.Hour, Type: name, Arrivals: float64(tally.Arrivals + tally.Imported)})
	}
	slices.Reverse(past.Hours)
	past.Hours = slices.DeleteFunc(append(past.Hours, began.thisHour...), func(h forecast.HourCount) bool { return h.Arrivals == 0 })

	past.BlindFrom, past.BlindTo = began.lastLed, began.at
	before := began.position + 1
	err = eachRow(ctx, store, ledger.Filter{Before: &before, NewestFirst: true}, func(row *ledger.Request) bool {
		if row.Verdict == ledger.Found {
			return true
		}
		if row.Position < 0 && len(past.Arrivals) == 0 { // all of the past is imported, and nothing is known until the first request
			past.BlindFrom, past.BlindTo = row.Arrival+cluster.Minute, cluster.Forever
		}
		// What could never run, or names a resource that is gone, tells nothing of the load.
		if r, err := names.Stored(row); err == nil && row.Verdict != ledger.VerdictOf(cluster.TooLarge) {
			a := pastArrival(row, r, began.at)
			past.Arrivals = append(past.Arrivals, a)
			if a.Fate == forecast.Ended && len(recalled.Ends) < mostEnds {
				recalled.Ends = append(recalled.Ends, End{r, row.End, a.Lifetime})
			}
			if cmp.Or(row.Start, row.End) < began.at {
				countWait(recalled.Waits, row, r)
			}
		}
		return len(past.Arrivals) < forecast.MaxWindow && (len(past.Arrivals) < fewestRecalled || row.Arrival > began.at-recallSpan)
	})
	slices.Reverse(past.Arrivals)
	slices.Reverse(recalled.Ends)
	slices.SortStableFunc(recalled.Ends, func(a, b End) int { return cmp.Compare(a.At, b.At) })
	return recalled, err
}

// pastArrival returns a row as it stood at asOf.
func pastArrival(row *ledger.Request, r *cluster.Request, asOf cluster.Millis) forecast.PastArrival {
	a := forecast.PastArrival{At: row.Arrival, Request: r, Fate: forecast.NeverRan}
	switch {
	case row.Start == 0 || row.Start > asOf:
	case row.Verdict == ledger.StillRunning || row.Status == ledger.Evicted && row.End <= asOf:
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

func (w *Watershed) add(name *cluster.Name, arrivals int64) {
	w.thisHour = append(slices.Clip(w.thisHour), forecast.HourCount{Hour: hourOf(w.at), Type: name, Arrivals: float64(arrivals)})
}

func countWait(waits *account.Waits, row *ledger.Request, r *cluster.Request) {
	switch {
	case row.Patience == 0:
	case row.Start > 0:
		waits.Start(r, row.Start-row.Arrival, 0)
	case row.Status == ledger.Rejected && row.End > row.Arrival:
		waits.Drop(r)
	}
}
