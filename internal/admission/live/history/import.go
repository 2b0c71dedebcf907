package history

import (
	"cmp"
	"context"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

// Decisions wait while an import is stored, so only its latest rows are kept. The hourly counts include them all.
const mostImportedRows = 50_000

// An Importer gives learning a head start from a trace that was read for the service's cluster.
type Importer struct {
	Store   *ledger.Store
	Catalog *catalog.Catalog
	Hours   *Hours
	// Began is when this replica began to lead. The learner takes history only from before it.
	Began *Watershed
}

// Import takes the requests from before the ledger's first, and returns their number. They occupy no node.
// oldest is the ledger's first row, or nil.
func (m Importer) Import(ctx context.Context, trace *workload.Trace, oldest *ledger.Request) (int, error) {
	until := m.Began.at
	if oldest != nil && oldest.Position < 0 {
		return 0, failure.New(failure.Conflict, "the ledger has an imported trace already, and takes only one; to import another, start on a new ledger")
	}
	if oldest != nil {
		until = min(until, oldest.Arrival)
	}
	rows, shift := placeBefore(trace, until)
	if len(rows) == 0 {
		return 0, failure.New(failure.Invalid, "the trace has no request from before %s, where the ledger's own begin",
			view.Time(until).Format("2006-01-02 15:04 MST"))
	}
	stored, err := m.ledgerRows(rows, shift)
	if err != nil {
		return 0, err
	}
	j := m.Hours.journal
	err = j.Import(stored)
	if err == nil {
		err = m.tally(ctx, rows, shift)
	}
	j.Fail(err)
	// The present hour's tally has changed, so it must be stored in this batch, with the position that it counts up to.
	m.Hours.urgent = true
	return len(rows), nil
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

func (m Importer) ledgerRows(rows []workload.Row, shift cluster.Millis) ([]*ledger.Request, error) {
	end := rows[len(rows)-1].Arrival + shift
	var stored []*ledger.Request
	for i := max(len(rows)-mostImportedRows, 0); i < len(rows); i++ {
		from, r := &rows[i], &rows[i].Request
		row := &ledger.Request{
			Position: int64(i - len(rows)), ID: from.ID, Type: r.Type.Text, Selector: r.Selector.String(), Demand: m.Catalog.Named(r.Demand),
			Spread: r.Spread, PricePerHour: r.PricePerHour, Count: r.Count, DeclaredLifetime: r.DeclaredLifetime, Status: ledger.Released,
			Arrival: from.Arrival + shift, Start: from.Arrival + shift, End: from.Arrival + shift + from.Lifetime, Verdict: ledger.VerdictOf(cluster.Admitted),
			Customer: catalog.TextOf(r.Customer), User: catalog.TextOf(r.User), JobName: catalog.TextOf(r.JobName),
			SpreadGroup: catalog.TextOf(r.SpreadGroup), Evictable: r.Evictable, PriorityTier: r.PriorityTier,
		}
		if row.End > end {
			row.End, row.Verdict = end, ledger.StillRunning
		}
		if err := cmp.Or(catalog.CheckText("id", row.ID, catalog.MaxTextBytes), catalog.CheckText("type", row.Type, catalog.MaxTextBytes),
			catalog.CheckText("customer", row.Customer, catalog.MaxTextBytes), catalog.CheckText("selector", row.Selector, catalog.MaxTextBytes),
			catalog.CheckText("user", row.User, catalog.MaxTextBytes), catalog.CheckText("job_name", row.JobName, catalog.MaxTextBytes),
			catalog.CheckText("spread_group", row.SpreadGroup, catalog.MaxTextBytes)); err != nil {
			return nil, err
		}
		row.Type = m.Catalog.Types.UseImported(r.Type.Text).Text
		stored = append(stored, row)
	}
	return stored, nil
}

// tally adds the rows to the hourly sums.
func (m Importer) tally(ctx context.Context, rows []workload.Row, shift cluster.Millis) error {
	type key struct {
		hour     cluster.Millis
		typeName string
	}
	h, from := m.Hours, hourOf(m.Began.at-seasonsSpan)
	before, err := m.Store.Tallies(ctx, from, h.hour)
	if err != nil {
		return err
	}
	existing, counts := map[key]ledger.Tally{}, map[key]int64{}
	for _, tally := range append(before, h.journal.Tallies()...) {
		existing[key{tally.Hour, tally.Type}] = tally
	}
	for i := range rows {
		if at := rows[i].Arrival + shift; at >= from {
			counts[key{hourOf(at), m.Catalog.Types.UseImported(rows[i].Request.Type.Text).Text}]++
		}
	}
	for k, count := range counts {
		name := m.Catalog.Types.Use(k.typeName, 0)
		if k.hour == hourOf(m.Began.at) {
			m.Began.add(name, count)
		}
		if k.hour == h.hour {
			h.of(name).base.Imported = count
			continue
		}
		tally, found := existing[k]
		if !found {
			tally = ledger.Tally{Hour: k.hour, Type: k.typeName, Forecast: -1}
		}
		tally.Imported = count
		h.journal.PutTally(tally)
	}
	return nil
}
