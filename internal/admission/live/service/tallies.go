package service

import (
	"cmp"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Tallies can be counted again from the rows, so they need not be in every commit.
const storeTalliesEvery = 5 * time.Second

// tallies sum up the present hour, by type.
type tallies struct {
	hour     cluster.Millis
	byType   []*typeTally // nil for a type not seen yet
	storedAt time.Time
	urgent   bool // they hold something that the new rows would not tell
}

type typeTally struct {
	ledger.Tally
	name       *cluster.Name
	changed    bool
	lastReason string
	// By side: the requests that run and what they pay. Revenue is counted up to settledAt.
	running   [2]int
	perHour   [2]float64
	settledAt cluster.Millis
}

func hourOf(at cluster.Millis) cluster.Millis { return at - at%cluster.Hour }

func (s *tallies) of(name *cluster.Name) *typeTally {
	for name.Index >= len(s.byType) {
		s.byType = append(s.byType, nil)
	}
	if s.byType[name.Index] == nil {
		s.byType[name.Index] = &typeTally{name: name, Tally: ledger.Tally{Hour: s.hour, Type: name.Text, Forecast: -1}}
	}
	return s.byType[name.Index]
}

func (s *tallies) all(yield func(*typeTally) bool) {
	for _, tally := range s.byType {
		if tally != nil && !yield(tally) {
			return
		}
	}
}

// count adds an arrival.
func (s *tallies) count(row *ledger.Request, name *cluster.Name) {
	tally := s.of(name)
	tally.Arrivals, tally.changed = tally.Arrivals+1, true
	policy, reason := row.Verdict, row.Reason
	admitAll := row.Counterfactual
	if row.Shadow {
		reason = cmp.Or(row.CounterfactualReason, reason)
		policy, admitAll = admitAll, policy
	}
	tally.conclude(admitAllSide, admitAll, "")
	tally.conclude(policySide, policy, reason)
}

// late adds the verdict on a request that has waited.
func (s *tallies) late(name *cluster.Name, under side, verdict ledger.Verdict, reason string) {
	if s.of(name).conclude(under, verdict, reason) {
		s.urgent = true
	}
}

func (t *typeTally) conclude(under side, verdict ledger.Verdict, reason string) (rejected bool) {
	switch {
	case verdict == ledger.VerdictOf(cluster.Admitted) || verdict == ledger.Undecided:
		return false
	case under == admitAllSide:
		t.AdmitAllRejected++
	case verdict == ledger.VerdictOf(cluster.Refused):
		t.Refused++
	case verdict == ledger.VerdictOf(cluster.NoRoom):
		t.NoRoom++
	default:
		t.TooLarge++
	}
	if t.changed = true; under == policySide {
		t.lastReason = reason
	}
	return true
}

// earn starts (sign 1) or stops (sign -1) counting what a request pays under one rule.
func (s *tallies) earn(now cluster.Millis, r *cluster.Request, under side, sign int) {
	tally := s.of(r.Type)
	tally.settle(now)
	tally.perHour[under] += float64(sign) * r.RevenuePerHour()
	if tally.running[under] += sign; tally.running[under] == 0 {
		tally.perHour[under] = 0 // and with it what rounding left
	}
}

func (t *typeTally) settle(now cluster.Millis) {
	if hours := (now - t.settledAt).Hours(); hours > 0 && t.perHour != [2]float64{} {
		t.Revenue += t.perHour[policySide] * hours
		t.AdmitAllRevenue += t.perHour[admitAllSide] * hours
		t.changed = true
	}
	t.settledAt = now
}

func (s *tallies) arrivalsThisHour() []forecast.HourCount {
	var counts []forecast.HourCount
	for tally := range s.all {
		counts = append(counts, forecast.HourCount{Hour: s.hour, Type: tally.name, Arrivals: float64(tally.Arrivals + tally.Imported)})
	}
	return counts
}

// passTo moves the clock on, and closes each hour on the way.
func (t *term) passTo(now cluster.Millis) {
	const longestGap = 7 * cluster.Day // earnings from before that, in a longer outage, are not counted
	s := &t.tallies
	newHour := now >= s.hour+cluster.Hour
	for now >= s.hour+cluster.Hour {
		t.now = s.hour + cluster.Hour
		t.storeTallies()
		s.hour = max(t.now, hourOf(now-longestGap))
		for tally := range s.all {
			tally.Tally, tally.settledAt = ledger.Tally{Hour: s.hour, Type: tally.Type, Forecast: -1}, s.hour
			if t.learning.informed && now < s.hour+cluster.Hour {
				tally.Forecast = t.learning.prospect.Rates.PerHour(tally.name, s.hour+cluster.Hour/2)
				tally.changed = tally.Forecast >= negligibleArrivals
			}
		}
	}
	t.now = now
	if newHour {
		t.freeIdleTypes()
	}
}

const negligibleArrivals = 0.05 // in an hour; not worth a row

// storeTallies puts the tallies that have changed in the batch.
func (t *term) storeTallies() {
	t.tallies.storedAt, t.tallies.urgent = time.Now(), false
	for tally := range t.tallies.all {
		if tally.settle(t.now); tally.changed {
			t.batch.putTally(tally.Tally)
			tally.changed = false
		}
	}
	// Also while idle, or after a crash the next request would be taken to have paid since the idling began.
	t.head.TalliedPosition, t.head.TalliedAt = t.head.Position, t.now
}

type tallyKey struct {
	hour     cluster.Millis
	typeName string
}

func (b *batch) putTally(tally ledger.Tally) {
	if b.changed = true; b.tallyAt == nil {
		b.tallyAt = map[tallyKey]int{}
	}
	key := tallyKey{tally.Hour, tally.Type}
	if i, found := b.tallyAt[key]; found {
		b.Tallies[i] = tally
		return
	}
	b.tallyAt[key], b.Tallies = len(b.Tallies), append(b.Tallies, tally)
}
