package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

const (
	// MaxPastHours is how far back an overview may look.
	MaxPastHours = 31 * 24
	typesShown   = 20
	restOfTypes  = "all other types"
)

// Glance is what an overview needs of the present hour. The loop takes it, and leaves the rest to the caller.
type Glance struct {
	hour     cluster.Millis
	present  []ledger.Tally
	switched modeSwitch
	types    []*cluster.Name
	prospect *forecast.Prospect // may be nil
}

// Glance returns the present hour as it stands.
func (h *Hours) Glance() Glance {
	g := Glance{hour: h.hour, switched: h.switched, types: h.types.Names(), prospect: h.Prospect()}
	for t := range h.all {
		g.present = append(g.present, h.tally(t))
	}
	return g
}

// Chart gives an overview its series: up to pastHours of the past, from the first with a request, and the forecast
// for hoursAhead.
func (g Glance) Chart(ctx context.Context, store *ledger.Store, o *view.Overview, pastHours, hoursAhead int) error {
	tallies, err := store.Tallies(ctx, g.hour-cluster.Millis(pastHours-1)*cluster.Hour, g.hour)
	if err != nil {
		return err
	}
	tallies = append(tallies, g.present...)
	g.switched.keepSince(tallies)
	first := g.hour
	if len(tallies) > 0 {
		first = tallies[0].Hour
	}
	past := int((g.hour-first)/cluster.Hour) + 1
	for i := range past + hoursAhead {
		o.Hours = append(o.Hours, view.Time(first+cluster.Millis(i)*cluster.Hour))
	}
	typeOf, sums := listTypes(o, tallies, g.expected(), past), make([]ledger.Tally, past)
	for _, tally := range tallies {
		i := int((tally.Hour - first) / cluster.Hour)
		addTally(&sums[i], &tally, 1)
		addHour(typeOf[tally.Type], i, &tally, o.Status.Shadow)
	}
	for _, sum := range sums {
		o.PolicyRevenue, o.AdmitAllRevenue = append(o.PolicyRevenue, sum.Revenue), append(o.AdmitAllRevenue, sum.AdmitAllRevenue)
		o.PolicyEvicted, o.AdmitAllEvicted = append(o.PolicyEvicted, sum.Evicted), append(o.AdmitAllEvicted, sum.AdmitAllEvicted)
	}
	o.Comparison = compare(o, sums, g.switched.At)
	for _, name := range g.types {
		if shown := typeOf[name.Text]; shown != nil && g.prospect != nil {
			foresee(shown, past, g.hour, name, g.prospect)
		}
	}
	return nil
}

// expected returns the mean arrivals an hour that are forecast over the next week, for the types that have any.
func (g Glance) expected() map[string]float64 {
	const samples, apart = 24, 7 * cluster.Hour // each hour of the day once
	perHour := map[string]float64{}
	for i := 0; i < len(g.types) && g.prospect != nil; i++ {
		sum := 0.0
		for sample := range cluster.Millis(samples) {
			sum += g.prospect.Rates.PerHour(g.types[i], g.hour+sample*apart)
		}
		if sum/samples >= negligibleArrivals {
			perHour[g.types[i].Text] = sum / samples
		}
	}
	return perHour
}

// listTypes fills Types with the busiest, and returns the one that each type counts towards.
// It includes those that are only expected, such as the types of an imported trace that ended before the period.
func listTypes(o *view.Overview, tallies []ledger.Tally, expected map[string]float64, past int) map[string]*view.TypeOverview {
	arrivals := map[string]int64{}
	for name := range expected {
		arrivals[name] = 0
	}
	for _, tally := range tallies {
		arrivals[tally.Type] += tally.Arrivals + tally.Imported
	}
	names := slices.SortedFunc(maps.Keys(arrivals), func(a, b string) int {
		return cmp.Or(cmp.Compare(arrivals[b], arrivals[a]), cmp.Compare(expected[b], expected[a]), cmp.Compare(a, b))
	})
	o.Types = make([]view.TypeOverview, min(len(names), typesShown))
	for i := range o.Types {
		o.Types[i] = view.TypeOverview{Name: names[i], Arrivals: make([]int64, past), Forecast: slices.Repeat([]float64{-1}, len(o.Hours))}
	}
	if len(names) > typesShown {
		o.Types[typesShown-1].Name = restOfTypes
	}
	typeOf := map[string]*view.TypeOverview{}
	for i, name := range names {
		typeOf[name] = &o.Types[min(i, typesShown-1)]
	}
	return typeOf
}

func addHour(t *view.TypeOverview, hour int, tally *ledger.Tally, shadow bool) {
	t.Arrivals[hour] += tally.Arrivals + tally.Imported
	expect(t, hour, tally.Forecast)
	t.Requests += tally.Arrivals
	t.PolicyRejected += tally.Refused + tally.NoRoom + tally.TooLarge
	t.AdmitAllRejected += tally.AdmitAllRejected
	t.PolicyEvicted += tally.Evicted
	t.AdmitAllEvicted += tally.AdmitAllEvicted
	t.TooLarge += tally.TooLarge
	t.LastReason = cmp.Or(tally.LastReason, t.LastReason)
	if shadow {
		t.NoRoom += tally.AdmitAllRejected - tally.TooLarge
	} else {
		t.Refused, t.NoRoom = t.Refused+tally.Refused, t.NoRoom+tally.NoRoom
	}
}

func expect(t *view.TypeOverview, hour int, arrivals float64) {
	if arrivals >= 0 {
		t.Forecast[hour] = max(t.Forecast[hour], 0) + arrivals
	}
}

func foresee(t *view.TypeOverview, past int, present cluster.Millis, name *cluster.Name, p *forecast.Prospect) {
	for ahead := range len(t.Forecast) - past {
		expect(t, past+ahead, p.Rates.PerHour(name, present+cluster.Millis(ahead+1)*cluster.Hour+cluster.Hour/2))
	}
	if t.Name == name.Text {
		t.MeanLifetimeSec = float64(p.Lifetimes.SeenMean(name)) / float64(cluster.Second)
	}
}

// BusiestWaits returns the waits of the busiest types, and then of the busiest customers.
func BusiestWaits(waits *account.Waits) []view.Waits {
	types, customers := waits.Busiest(typesShown)
	views := []view.Waits{}
	for i, w := range slices.Concat(types, customers) {
		v := view.Waits{Type: w.Name, Started: w.Started, Dropped: w.Dropped, MeanSec: w.MeanSec, MedianSec: w.MedianSec, P99Sec: w.P99Sec}
		if i >= len(types) {
			v.Type, v.Customer = "", w.Name
		}
		views = append(views, v)
	}
	return views
}
