package service

import (
	"cmp"
	"context"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	// Decisions wait while the rows are stored, so only the latest are. All count towards the seasons.
	mostImportedRows = 50_000
)

// Import gives learning a head start from a trace that was read for the service's scenario. It takes
// the requests from before the ledger's first, and returns their number. They occupy no node.
func (s *Service) Import(ctx context.Context, trace *workload.Trace) (int, error) {
	s.catalog.reorderDerivedNames(trace)
	return ask(ctx, s, "", func(t *term) (int, error) {
		oldest, err := s.options.Store.Requests(t.ledgerCtx, ledger.Filter{Limit: 1})
		if err != nil {
			return 0, s.unreadable(ctx, err)
		}
		// The learner takes history only from before the term.
		until := t.learning.began.at
		if len(oldest) > 0 {
			if until = min(until, oldest[0].Arrival); oldest[0].Position < 0 {
				return 0, failure(Conflict, "the ledger has an imported trace already, and takes only one; to import another, start on a new ledger")
			}
		}
		rows, shift := placeBefore(trace, until)
		if len(rows) == 0 {
			return 0, failure(Invalid, "the trace has no request from before %s, where the ledger's own begin", timeOf(until).Format("2006-01-02 15:04 MST"))
		}
		return len(rows), t.importRows(rows, shift)
	})
}

// placeBefore returns the rows to take, and how far to move them so that they end just before until.
// Dates move by whole days, or weeks where the trace is long enough to show a weekly season.
func placeBefore(trace *workload.Trace, until cluster.Millis) (rows []workload.Row, shift cluster.Millis) {
	const week = 7 * cluster.Day
	rows, step := trace.Arrivals(), cluster.Millis(1)
	if trace.Dated {
		rows, step = rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Arrival >= until })], cluster.Day
	}
	if len(rows) == 0 {
		return nil, 0
	}
	last := rows[len(rows)-1].Arrival
	if trace.Dated && last-rows[0].Arrival >= 2*week {
		step = week
	}
	return rows, (until - 1 - last) / step * step
}

func (t *term) importRows(rows []workload.Row, shift cluster.Millis) error {
	end := rows[len(rows)-1].Arrival + shift
	var stored []*ledger.Request
	for i := max(len(rows)-mostImportedRows, 0); i < len(rows); i++ {
		from, r := &rows[i], &rows[i].Request
		row := &ledger.Request{
			Position: int64(i - len(rows)), ID: from.ID, Type: r.Type.Text, Selector: r.Selector.String(), Demand: t.catalog.named(r.Demand),
			PricePerHour: r.PricePerHour, Count: r.Count, DeclaredLifetime: r.DeclaredLifetime, Status: ledger.Released,
			Arrival: from.Arrival + shift, Start: from.Arrival + shift, End: from.Arrival + shift + from.Lifetime, Verdict: ledger.VerdictOf(cluster.Admitted),
		}
		if r.Customer != nil {
			row.Customer = r.Customer.Text
		}
		if row.End > end {
			row.End, row.Verdict = end, ledger.StillRunning
		}
		if err := cmp.Or(checkText("id", row.ID, maxTextBytes), checkText("type", row.Type, maxTextBytes),
			checkText("customer", row.Customer, maxTextBytes), checkText("selector", row.Selector, maxTextBytes)); err != nil {
			return err
		}
		row.Type = t.importedType(r).Text
		stored = append(stored, row)
	}
	if t.batch.broken = t.leader.Import(t.ledgerCtx, stored); t.batch.broken == nil {
		t.batch.broken = t.tallyImported(rows, shift)
	}
	// The present hour's tally is in the batch, and so must be the mark of how far it counts.
	t.batch.recall, t.tallies.urgent = true, true
	return nil
}

// importedType leaves room for new types among the orders, however many the trace has.
func (t *term) importedType(r *cluster.Request) *cluster.Name {
	return t.catalog.types.use(maxDerivedTypes, r.Type.Text, 0)
}

func (t *term) tallyImported(rows []workload.Row, shift cluster.Millis) error {
	began := &t.learning.began
	from := hourOf(began.at - seasonsSpan)
	before, err := t.options.Store.Tallies(t.ledgerCtx, from, t.tallies.hour)
	if err != nil {
		return err
	}
	existing := map[tallyKey]ledger.Tally{}
	for _, tally := range append(before, t.batch.Tallies...) {
		existing[tallyKey{tally.Hour, tally.Type}] = tally
	}
	counts := map[tallyKey]int64{}
	for i := range rows {
		if at := rows[i].Arrival + shift; at >= from {
			counts[tallyKey{hourOf(at), t.importedType(&rows[i].Request).Text}]++
		}
	}
	for key, count := range counts {
		name := t.catalog.types.use(MaxTypes, key.typeName, 0)
		tally, found := existing[key]
		if key.hour == t.tallies.hour {
			t.tallies.of(name).Imported = count
			tally = t.tallies.of(name).Tally
		} else if !found {
			tally = ledger.Tally{Hour: key.hour, Type: key.typeName, Forecast: -1}
		}
		tally.Imported = count
		t.batch.putTally(tally)
		if key.hour == hourOf(began.at) {
			began.add(name, count)
		}
	}
	return nil
}
