package service

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	// ForecastHours is how far an Overview looks ahead.
	ForecastHours = 24
	maxPastHours  = 31 * 24
	typesShown    = 20
	restOfTypes   = "all other types"
)

// Status returns the state of the service at a glance.
func (s *Service) Status(ctx context.Context) (Status, error) {
	return ask(ctx, s, "", func(t *term) (Status, error) { return t.status(), nil })
}

func (t *term) status() Status {
	fleet := t.real.Fleet()
	s := Status{
		Now: timeOf(t.now), Position: t.head.Position, Shadow: t.options.Shadow, Mirrored: t.Mirrored(),
		Running: len(t.live) - len(t.real.waiting), Waiting: len(t.real.waiting),
		Capacity: t.catalog.named(fleet.TotalCapacity()), Used: t.catalog.named(fleet.TotalUsed()),
		PolicyVersion: t.policy.Version, Pinned: t.policy.pinned, Learning: t.learns(), Training: t.learning.Training,
	}
	for i := range t.nodes.all {
		if state := t.nodes.all[i].State; state != ledger.Removed {
			if s.Nodes++; state == ledger.Open {
				s.OpenNodes++
			}
		}
	}
	for _, standing := range t.keeper.Standings(t.now) {
		if !standing.Kept {
			s.BrokenPromises++
		}
	}
	for tally := range t.tallies.all {
		s.RevenuePerHour += tally.perHour[t.realSide()]
	}
	return s
}

// A glance is what an Overview needs from the loop.
type glance struct {
	Overview // less its series
	hour     cluster.Millis
	present  []typeTally
	prospect *forecast.Prospect // nil until it rests on arrivals
}

func (t *term) glance() (glance, error) {
	g := glance{hour: t.tallies.hour, Overview: Overview{
		Status: t.status(), Promises: t.promises(), Penalties: t.keeper.Penalties(), HeadroomNodes: t.options.Scenario.Terms.HeadroomNodes, Waits: t.waits.views(),
		ShadowWaits: t.shadowWaits.views(),
	}}
	for tally := range t.tallies.all {
		tally.settle(t.now)
		g.present = append(g.present, *tally)
	}
	if t.learning.informed {
		g.prospect = t.learning.prospect
	}
	return g, nil
}

// Overview returns up to pastHours of the past, from the first with a request, and the forecast.
func (s *Service) Overview(ctx context.Context, pastHours int) (Overview, error) {
	if pastHours < 1 || pastHours > maxPastHours {
		return Overview{}, failure(Invalid, "hours must be from 1 to %d", maxPastHours)
	}
	g, err := ask(ctx, s, "", (*term).glance)
	if err != nil {
		return Overview{}, err
	}
	tallies, err := s.options.Store.Tallies(ctx, g.hour-cluster.Millis(pastHours-1)*cluster.Hour, g.hour)
	if err != nil {
		return Overview{}, s.unreadable(ctx, err)
	}
	for i := range g.present {
		tallies = append(tallies, g.present[i].Tally)
	}
	first := g.hour
	if len(tallies) > 0 {
		first = tallies[0].Hour
	}
	past := int((g.hour-first)/cluster.Hour) + 1
	o := g.Overview
	o.PolicyRevenue, o.AdmitAllRevenue = make([]float64, past), make([]float64, past)
	for i := range past + ForecastHours {
		o.Hours = append(o.Hours, timeOf(first+cluster.Millis(i)*cluster.Hour))
	}
	typeOf := o.listTypes(tallies, past)
	for _, tally := range tallies {
		i := int((tally.Hour - first) / cluster.Hour)
		o.PolicyRevenue[i] += tally.Revenue
		o.AdmitAllRevenue[i] += tally.AdmitAllRevenue
		typeOf[tally.Type].add(i, &tally, o.Status.Shadow)
	}
	for _, slot := range s.catalog.types.taken() {
		if shown := typeOf[slot.name.Text]; shown != nil && g.prospect != nil {
			shown.foresee(past, g.hour, slot.name, g.prospect)
		}
	}
	for i := range g.present {
		shown := typeOf[g.present[i].Type]
		shown.LastReason = cmp.Or(shown.LastReason, g.present[i].lastReason)
	}
	return o, nil
}

// listTypes fills Types with the busiest, and returns the one that each type counts towards.
func (o *Overview) listTypes(tallies []ledger.Tally, past int) map[string]*TypeOverview {
	arrivals := map[string]int64{}
	for _, tally := range tallies {
		arrivals[tally.Type] += tally.Arrivals + tally.Imported
	}
	names := slices.SortedFunc(maps.Keys(arrivals), func(a, b string) int { return cmp.Or(cmp.Compare(arrivals[b], arrivals[a]), cmp.Compare(a, b)) })
	o.Types = make([]TypeOverview, min(len(names), typesShown))
	for i := range o.Types {
		o.Types[i] = TypeOverview{Name: names[i], Arrivals: make([]int64, past), Forecast: slices.Repeat([]float64{-1}, len(o.Hours))}
	}
	if len(names) > typesShown {
		o.Types[typesShown-1].Name = restOfTypes
	}
	typeOf := map[string]*TypeOverview{}
	for i, name := range names {
		typeOf[name] = &o.Types[min(i, typesShown-1)]
	}
	return typeOf
}

func (t *TypeOverview) add(hour int, tally *ledger.Tally, shadow bool) {
	t.Arrivals[hour] += tally.Arrivals + tally.Imported
	t.expect(hour, tally.Forecast)
	t.Requests += tally.Arrivals
	t.PolicyRejected += tally.Refused + tally.NoRoom + tally.TooLarge
	t.AdmitAllRejected += tally.AdmitAllRejected
	if t.TooLarge += tally.TooLarge; shadow {
		t.NoRoom += tally.AdmitAllRejected - tally.TooLarge
	} else {
		t.Refused, t.NoRoom = t.Refused+tally.Refused, t.NoRoom+tally.NoRoom
	}
}

func (t *TypeOverview) expect(hour int, arrivals float64) {
	if arrivals >= 0 {
		t.Forecast[hour] = max(t.Forecast[hour], 0) + arrivals
	}
}

func (t *TypeOverview) foresee(past int, present cluster.Millis, name *cluster.Name, p *forecast.Prospect) {
	for ahead := range ForecastHours {
		t.expect(past+ahead, p.Rates.PerHour(name, present+cluster.Millis(ahead+1)*cluster.Hour+cluster.Hour/2))
	}
	if t.Name == name.Text {
		mean, _ := p.Lifetimes.OfType(name).Moments(recallSpan)
		t.MeanLifetimeSec = float64(mean) / float64(cluster.Second)
	}
}
