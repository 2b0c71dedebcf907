package demo

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

func TestArrivalsFollowTheDayAndTheEvents(t *testing.T) {
	const days = 60
	d := New(nil, 1)
	first := d.scenario.Types[0]
	always := func(typeName string, factor float64) view.Event {
		return view.Event{Type: typeName, From: timeOf(d.start), To: timeOf(d.start + days*cluster.Day), Factor: factor}
	}
	for name, c := range map[string]struct {
		hourUTC cluster.Millis
		events  []view.Event
		factor  float64
	}{
		"peak":            {peakHourUTC, nil, 1 + dailySwing},
		"trough":          {peakHourUTC - 12, nil, 1 - dailySwing},
		"its own event":   {peakHourUTC, []view.Event{always(first.Name(), 3)}, 3 * (1 + dailySwing)},
		"another's event": {peakHourUTC, []view.Event{always("another", 3)}, 1 + dailySwing},
		"an event over":   {peakHourUTC, []view.Event{{To: timeOf(d.start), Factor: 3}}, 1 + dailySwing},
		"two events":      {peakHourUTC, []view.Event{always("", 4), always("", 0.5)}, 2 * (1 + dailySwing)},
		"an outage":       {peakHourUTC, []view.Event{always("", 0)}, 0},
		"a typing error":  {peakHourUTC, []view.Event{always(first.Name(), 1e9)}, maxFactor * (1 + dailySwing)},
	} {
		count := 0.0
		for now := d.start; now < d.start+days*cluster.Day; now += step {
			if now%cluster.Day/cluster.Hour != c.hourUTC {
				continue
			}
			d.now.Store(int64(now))
			for _, arrival := range d.arrivals(c.events) {
				if arrival.Request.Type == first.Request.Type {
					count++
				}
			}
		}
		if want := days * first.ArrivalsPerHour * c.factor; math.Abs(count-want) > 0.01*want+5*math.Sqrt(want) {
			t.Errorf("%s: %.0f arrivals, want about %.0f", name, count, want)
		}
	}
}

func TestAClusterWithoutTrafficIsRefused(t *testing.T) {
	if err := New(example.Scenario(), 1).Run(t.Context(), nil); !fault.IsInput(err) {
		t.Errorf("got %v, want a usage error", err)
	}
}

func TestTheServiceLearnsToEvictLessDuringTheHeadStart(t *testing.T) {
	testrun.Long(t)
	d := New(nil, 2)
	store, err := ledger.OpenFolder(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	s, err := service.New(service.Options{Scenario: d.Scenario(), Store: store, Now: d.Now, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 2)
	go func() { ended <- s.Run(ctx) }()
	go func() { ended <- d.Run(ctx, s) }()
	for d.Now() < d.start+headStart && len(ended) == 0 {
		time.Sleep(pollPause)
	}
	overview, overviewErr := s.Overview(ctx, 48)
	events, eventsErr := s.Events(ctx)
	customer, customerErr := s.Customer(ctx, "storefront")
	stop()
	for _, err := range []error{overviewErr, eventsErr, customerErr, <-ended, <-ended} {
		if err != nil {
			t.Fatal(err)
		}
	}

	if c := overview.Comparison; *c.GainShare < -0.03 || c.Policy.Evicted > c.Compared.Evicted/4 {
		t.Errorf("the policy has %+v, and admit-all %+v", c.Policy, c.Compared)
	}
	if !slices.ContainsFunc(events, func(e view.Event) bool { return e.To.Before(overview.Status.Now) }) ||
		!slices.ContainsFunc(events, func(e view.Event) bool { return e.From.After(overview.Status.Now) }) {
		t.Errorf("want a surge that is over and one to come, got %v", events)
	}
	if w := customer.Waits; w == nil || w.Started == 0 || w.MeanSec == 0 {
		t.Errorf("the first customer should have had requests that waited and then started, but has %+v", w)
	}
	booked := 0
	for _, ids := range d.leaving {
		booked += len(ids)
	}
	if running := overview.Status.Running; running == 0 || math.Abs(float64(booked-running)) > 0.2*float64(running) {
		t.Errorf("%d requests run, and the demo will release %d", running, booked)
	}
}
