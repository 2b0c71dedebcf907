package forecast_test

import (
	"reflect"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/numeric"
)

func TestASnapshotIgnoresWhatComesLater(t *testing.T) {
	var names cluster.Names
	r := typeOf(&names, "a", 0, workload.Lifetime{}).Request
	var history forecast.History
	const arrivals, now = 3000, 3000 * cluster.Minute
	for i := range place.AllocationID(arrivals) {
		history.Arrived(cluster.Millis(i)*cluster.Minute, &r, i)
	}
	snapshot := history.Snapshot(now, nil)
	draw := func(s *forecast.Snapshot) []workload.Arrival {
		return s.Outlook(capacity).Resample(cluster.Day, 1, numeric.Seed(1).Random())
	}
	before := draw(snapshot)
	for i := range place.AllocationID(arrivals) {
		history.Departed(now, i)
		history.Arrived(now, &r, i)
	}
	if !reflect.DeepEqual(draw(snapshot), before) {
		t.Error("the snapshot changed")
	}
	if reflect.DeepEqual(draw(history.Snapshot(now, nil)), before) {
		t.Error("the history did not")
	}
}

// steadyPast has an arrival a minute for three days, each of which ran for lifetime.
func steadyPast(r *cluster.Request, lifetime cluster.Millis) (past forecast.Past) {
	for at := cluster.Millis(0); at < 3*cluster.Day; at += cluster.Minute {
		past.Arrivals = append(past.Arrivals, forecast.PastArrival{At: at, Lifetime: lifetime, Fate: forecast.Ended, Request: r})
		if at%cluster.Hour == 0 {
			past.Hours = append(past.Hours, forecast.HourCount{Hour: at, Type: r.Type, Arrivals: 60})
		}
	}
	return past
}

func TestASecondRecallReplacesTheFirst(t *testing.T) {
	var names cluster.Names
	r, now := typeOf(&names, "a", 0, workload.Lifetime{}).Request, 3*cluster.Day
	var history forecast.History
	if rate := history.Snapshot(now, nil).Prospect().Rates.PerHour(r.Type, now); rate != 0 {
		t.Errorf("an empty history forecasts %v an hour", rate)
	}
	history.Recall(now, steadyPast(&r, 10*cluster.Second))
	history.Recall(now, steadyPast(&r, 15*cluster.Minute))
	snapshot := history.Snapshot(now, nil)
	prospect := snapshot.Prospect()
	mean, _ := prospect.Lifetimes.OfType(r.Type).Moments(cluster.Day)
	within(t, "the mean lifetime", mean.Hours(), 0.25, 0.15)
	within(t, "the forecast", prospect.Rates.PerHour(r.Type, now+cluster.Hour), 60, 0.02)
	within(t, "the recent rate", snapshot.Outlook(capacity).ArrivalsPerHour(), 60, 0.02)
}

func perHour(arrivals []workload.Arrival, typ *cluster.Name, from, to cluster.Millis) (rate float64) {
	for _, a := range arrivals {
		if a.Request.Type == typ && from <= a.At && a.At < to {
			rate += 1 / (to - from).Hours()
		}
	}
	return rate
}

func TestFuturesFollowEventsAndShifts(t *testing.T) {
	var names cluster.Names
	a, b := typeOf(&names, "a", 0, workload.Lifetime{}).Request, typeOf(&names, "b", 0, workload.Lifetime{}).Request
	const now, hour = 7 * cluster.Day, cluster.Hour
	events := []workload.Event{
		{Type: "a", From: 2 * cluster.Day, To: 4 * cluster.Day, Factor: 2},
		{Type: "a", From: now + 5*hour, To: now + 9*hour, Factor: 3},
		{From: now + 20*hour, To: now + 22*hour, Factor: 0},
	}
	var history forecast.History
	for at := cluster.Millis(0); at < now; at += 10 * cluster.Second {
		if at%(20*cluster.Second) == 0 || events[0].From <= at && at < events[0].To {
			history.Arrived(at, &a, place.NoAllocation)
		}
		if at%cluster.Minute == 0 || at >= 5*cluster.Day {
			history.Arrived(at, &b, place.NoAllocation)
		}
	}
	drawn := history.Snapshot(now, events).Outlook(capacity).Resample(2*cluster.Day, 1, numeric.Seed(1).Random())
	within(t, "a, without its past event", perHour(drawn, a.Type, now+24*hour, now+48*hour), 180, 0.1)
	within(t, "a, in its event", perHour(drawn, a.Type, now+5*hour, now+9*hour), 540, 0.1)
	within(t, "b, in an event for all", perHour(drawn, b.Type, now+20*hour, now+22*hour), 0, 0)
	within(t, "b, since its shift", perHour(drawn, b.Type, now, now+20*hour), 360, 0.15)
}
