package promise_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/testrun"
)

type fataler interface{ Fatal(...any) }

func scenario(t fataler, yaml string) *workload.Scenario {
	s, err := config.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const fourNodes = "nodes: [{name: n, count: 4, capacity: {cpu: 8}}]\n"

// refusing refuses whatever pays less than it asks.
type refusing struct {
	policy.AdmitAll
	below float64
}

func (p refusing) Admit(_ *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return r.PricePerHour >= p.below
}

func decide(e *engine.Engine, now cluster.Millis, r *cluster.Request) (engine.Lease, string) {
	var d engine.Decision
	e.Decide(now, r, &d)
	why := e.Explain(&d)
	lease, _ := e.Apply(&d)
	return lease, why
}

// With room to spare, no window is ever over its share, whenever it ends.
func TestRefusalsNeverOverrunAWindow(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		s := scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, customer: c}, {name: b, demand: {cpu: 1}, customer: c}]")
		for _, party := range []workload.Party{{Name: "a"}, {Name: "c", IsCustomer: true}} {
			window := rapid.SampledFrom([]workload.Window{workload.LongRun, workload.PerDay, workload.PerWeek, workload.PerMonth}).Draw(t, "window")
			s.Terms.Promises = append(s.Terms.Promises, workload.Promise{Party: party, MaxRejectedShare: rapid.Float64Range(0, 0.99).Draw(t, "share"), Window: window})
		}
		k, now := promise.New(s, promise.Dated), cluster.Millis(0)
		e := engine.New(s.Cluster, k.Wrap(refusing{below: 100}))
		for _, minutes := range rapid.SliceOfN(rapid.IntRange(0, 300), 100, 300).Draw(t, "gaps") {
			now += cluster.Millis(minutes) * cluster.Minute
			if lease, _ := decide(e, now, &s.Types[minutes%2].Request); lease != engine.NoLease {
				e.Release(now, lease)
			}
			for _, standing := range k.Standings(now) {
				if !standing.Kept {
					t.Fatalf("%+v", standing)
				}
			}
		}
	})
}

func TestTheAllowanceIsUsedAndDryRunsAreNotCounted(t *testing.T) {
	s := scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, max_rejected_share: 30%}]")
	k := promise.New(s, promise.Dated)
	e := engine.New(s.Cluster, k.Wrap(refusing{below: 100}))
	for range 10_000 {
		e.Decide(0, &s.Types[0].Request, new(engine.Decision))
		if lease, _ := decide(e, 0, &s.Types[0].Request); lease != engine.NoLease {
			e.Release(0, lease)
		}
	}
	if got := k.Standings(0)[0]; got.Requests != 10_000 || got.Share < 0.29 || got.Share > 0.3 {
		t.Errorf("%+v", got)
	}
}

func TestWindowsFollowTheCalendar(t *testing.T) {
	s := scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 1%, week: 1%, month: 1%, year: 1%}}]")
	for _, c := range []struct {
		calendar promise.Calendar
		at, want string
	}{
		{promise.Dated, "2024-02-29 23:59:59", "2024-02-29 2024-03-01 2024-02-26 2024-03-04 2024-02-01 2024-03-01 2024-01-01 2025-01-01"},
		{promise.Dated, "1969-12-31 12:00:00", "1969-12-31 1970-01-01 1969-12-29 1970-01-05 1969-12-01 1970-01-01 1969-01-01 1970-01-01"},
		{promise.Undated, "1970-01-08 00:00:00", "1970-01-08 1970-01-09 1970-01-08 1970-01-15 1970-01-01 1970-02-01 1970-01-01 1971-01-01"},
	} {
		at, _ := time.Parse(time.DateTime, c.at)
		var got []string
		for _, standing := range promise.New(s, c.calendar).Standings(cluster.Millis(at.UnixMilli())) {
			for _, edge := range []cluster.Millis{standing.From, standing.To} {
				got = append(got, time.UnixMilli(int64(edge)).UTC().Format(time.DateOnly))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("at %s: %v", c.at, got)
		}
	}
}

func TestAPenaltyCountsAsPrice(t *testing.T) {
	s := scenario(t, fourNodes+`types:
  - {name: known, demand: {cpu: 1}, price_per_hour: 1, arrivals_per_hour: 1, mean_lifetime: 2h, rejection_penalty: 4}
  - {name: unknown, demand: {cpu: 1}, price_per_hour: 1, rejection_penalty: 4}`)
	e := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(refusing{below: 3}))
	if lease, _ := decide(e, 0, &s.Types[0].Request); lease == engine.NoLease || promise.MarkedUp(s).Types[0].Request.PricePerHour != 3 {
		t.Error("1 an hour and 4 over two hours should count as 3 an hour")
	}
	lease, _ := decide(e, 0, &s.Types[1].Request)
	e.Release(8*cluster.Hour, lease)
	if lease, why := decide(e, 8*cluster.Hour, &s.Types[1].Request); lease != engine.NoLease || !strings.Contains(why, "penalty as 0.5 more") {
		t.Errorf("once it is seen to run for eight hours: %s", why)
	}
}
