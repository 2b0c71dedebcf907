// Package history sums up the ledger's past: by the hour for the dashboard, as a trace for a backtest,
// and as what the learner recalls after a restart. It also imports a past from before the ledger.
package history

import (
	"context"
	"math"
	"time"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Side is one of the rules that are compared.
type Side int

// The sides.
const (
	Policy   Side = iota
	AdmitAll      // in shadow mode, the real cluster
	PlacementOnly
)

const (
	// Tallies can be counted again from the rows, so they need not be in every commit.
	storeEvery = 5 * time.Second
	// longestGap bounds the hours of an outage whose earnings are counted.
	longestGap         = 7 * cluster.Day
	negligibleArrivals = 0.05 // in an hour; not worth a row
)

// Hours tallies the present hour under each rule, and stores each hour by type.
type Hours struct {
	// Prospect returns the forecast, or nil while there is none.
	Prospect func() *forecast.Prospect

	// Splits is true where the events of PlacementOnly are counted.
	Splits bool

	journal *journal.Journal
	types   *catalog.Types
	hour    cluster.Millis
	sides   [3]account.Tally
	byType  []*typeHour // nil for a type not seen yet

	switched modeSwitch

	storedAt time.Time
	urgent   bool // the tallies hold something that the new rows would not tell
}

type typeHour struct {
	name *cluster.Name
	// base is what the sides have not counted: the hour before a restart, an import, the forecast and the latest reason.
	base   ledger.Tally
	stored ledger.Tally
}

func hourOf(at cluster.Millis) cluster.Millis { return at - at%cluster.Hour }

// RestoreHours reads the hour that was being counted, and counts the few arrivals that came after it was stored.
// It sets the journal's time back to then, so that what the live requests have earned since is counted too.
func RestoreHours(ctx context.Context, store *ledger.Store, j *journal.Journal, types *catalog.Types) (*Hours, error) {
	j.Now = j.Head.TalliedAt
	h := &Hours{journal: j, types: types}
	h.begin(j.Now)
	stored, err := store.Tallies(ctx, h.hour, h.hour+cluster.Hour)
	if err != nil {
		return nil, err
	}
	for _, tally := range stored {
		if name := types.Use(tally.Type, tally.Hour); name.Text == tally.Type {
			h.of(name).base, h.of(name).stored = tally, tally
		}
	}
	for j.Head.TalliedEvictions < j.Head.Evictions {
		evicted, err := store.Evictions(ctx, j.Head.TalliedEvictions, math.MaxInt)
		if err != nil {
			return nil, err
		}
		if len(evicted) == 0 {
			break
		}
		for _, row := range evicted {
			h.countEvictedRow(row)
			j.Head.TalliedEvictions = row.EvictionNumber
		}
	}
	return h, eachRow(ctx, store, ledger.Filter{After: &j.Head.TalliedPosition}, func(row *ledger.Request) bool {
		h.CountRow(row)
		return true
	})
}

// begin counts afresh from that time to the end of its hour.
func (h *Hours) begin(at cluster.Millis) {
	h.hour = hourOf(at)
	for side := range h.sides {
		h.sides[side].Restart(at, h.hour+cluster.Hour)
	}
	for t := range h.all {
		*t = *h.blank(t.name)
	}
}

func (h *Hours) blank(name *cluster.Name) *typeHour {
	nothing := ledger.Tally{Hour: h.hour, Type: name.Text, Forecast: -1}
	return &typeHour{name, nothing, nothing}
}

func (h *Hours) of(name *cluster.Name) *typeHour {
	for name.Index >= len(h.byType) {
		h.byType = append(h.byType, nil)
	}
	if h.byType[name.Index] == nil {
		h.byType[name.Index] = h.blank(name)
	}
	return h.byType[name.Index]
}

func (h *Hours) all(yield func(*typeHour) bool) {
	for _, t := range h.byType {
		if t != nil && !yield(t) {
			return
		}
	}
}

// Count takes in an event under one of the rules.
func (h *Hours) Count(under Side, e *scheduler.Event) {
	h.sides[under].Count(e)
	t := h.of(e.Request.Type)
	if e.Kind != scheduler.Rejected {
		return
	}
	h.urgent = h.urgent || !e.AtArrival && under != PlacementOnly
	if under == Policy {
		t.base.LastReason = e.ExplainQuickly()
	}
}

// CountRow counts an arrival that no scheduler has told of.
func (h *Hours) CountRow(row *ledger.Request) {
	if row.Verdict == ledger.Found {
		return
	}
	t := h.of(h.types.Use(row.Type, row.Arrival))
	policy, reason, admitAll := row.Verdict, row.Reason, row.Counterfactual
	if row.Shadow {
		policy, reason, admitAll = admitAll, row.CounterfactualReason, policy
	}
	rows := [2]account.Row{Policy: {Arrivals: 1}}
	for side, stored := range [...]ledger.Verdict{Policy: policy, AdmitAll: admitAll} {
		if verdict, final := stored.Final(); final {
			rows[side].Verdicts[verdict]++
		}
	}
	if rows[Policy].Rejected() > 0 {
		t.base.LastReason = reason
	}
	if h.journal.Head.Shadow && (row.Reported || row.Verdict == ledger.Undecided && row.Status == ledger.Released) {
		t.base.Reported++ // of an order that was released before it came there is nothing more to report
	}
	addCounts(&t.base, &rows[Policy], &rows[AdmitAll])
}

func (h *Hours) countEvictedRow(row *ledger.Request) {
	t := h.of(h.types.Use(row.Type, row.Arrival))
	if h.journal.Head.Shadow {
		t.base.AdmitAllEvicted++
	} else {
		t.base.Evicted++
	}
}

// CountReported notes, in shadow mode, that the real outcome of a request has become known.
// One from an earlier hour is left out, since that hour has been stored.
func (h *Hours) CountReported(r *cluster.Request, arrival cluster.Millis) {
	if arrival >= h.hour {
		h.of(r.Type).base.Reported++
	}
}

func addCounts(tally *ledger.Tally, policy, admitAll *account.Row) {
	tally.Arrivals += policy.Arrivals
	tally.Refused += policy.Verdicts[cluster.Refused]
	tally.NoRoom += policy.Verdicts[cluster.NoRoom]
	tally.TooLarge += policy.Verdicts[cluster.TooLarge]
	tally.Evicted += policy.Evicted
	tally.AdmitAllRejected += admitAll.Rejected()
	tally.AdmitAllEvicted += admitAll.Evicted
}

// tally returns a type's hour so far.
func (h *Hours) tally(t *typeHour) ledger.Tally {
	tally, policy, admitAll := t.base, &h.sides[Policy], &h.sides[AdmitAll]
	addCounts(&tally, policy.OfType(t.name), admitAll.OfType(t.name))
	tally.Revenue += policy.RevenueOf(policy.OfType(t.name), h.journal.Now)
	baseline := admitAll.RevenueOf(admitAll.OfType(t.name), h.journal.Now)
	tally.AdmitAllRevenue += baseline
	if placed := &h.sides[PlacementOnly]; h.Splits {
		tally.PlacementGain += placed.RevenueOf(placed.OfType(t.name), h.journal.Now) - baseline
	}
	return tally
}

// RevenuePerHour returns what the requests that run under one of the rules pay.
func (h *Hours) RevenuePerHour(under Side) float64 { return h.sides[under].RevenuePerHour() }

// PassTo moves the journal's time on, and stores each hour on the way. It reports whether a new hour has begun.
func (h *Hours) PassTo(now cluster.Millis) (newHour bool) {
	for ; now >= h.hour+cluster.Hour; newHour = true {
		h.journal.Now = h.hour + cluster.Hour
		h.Store()
		h.begin(max(h.journal.Now, hourOf(now-longestGap)))
		if prospect := h.Prospect(); prospect != nil && now < h.hour+cluster.Hour {
			h.foresee(prospect)
		}
	}
	h.journal.Now = now
	return newHour
}

func (h *Hours) foresee(prospect *forecast.Prospect) {
	for t := range h.all {
		t.base.Forecast = prospect.Rates.PerHour(t.name, h.hour+cluster.Hour/2)
		if t.base.Forecast < negligibleArrivals {
			t.stored = t.base
		}
	}
}

// Due reports whether it is time to Store.
func (h *Hours) Due() bool { return h.urgent || time.Since(h.storedAt) > storeEvery }

// Store puts the tallies that have changed in the batch.
func (h *Hours) Store() {
	h.storedAt, h.urgent = time.Now(), false
	for t := range h.all {
		if tally := h.tally(t); tally != t.stored {
			h.journal.PutTally(tally)
			t.stored = tally
		}
	}
	// Also while idle, or after a crash the next request would be taken to have paid since the idling began.
	head := &h.journal.Head
	head.TalliedPosition, head.TalliedAt, head.TalliedEvictions = head.Position, h.journal.Now, head.Evictions
}

// FreeIdleTypes frees the numbers of the types that have idled, except those to keep and those that run under
// any rule. It reports whether there were any. Call it as an hour begins, when nothing is left to store.
func (h *Hours) FreeIdleTypes(keep map[string]bool) bool {
	for t := range h.all {
		for side := range h.sides {
			if h.sides[side].OfType(t.name).Running > 0 {
				keep[t.name.Text] = true
			}
		}
	}
	freed := h.types.FreeIdle(keep)
	for _, number := range freed {
		if number < len(h.byType) {
			h.byType[number] = nil
		}
	}
	return len(freed) > 0
}
