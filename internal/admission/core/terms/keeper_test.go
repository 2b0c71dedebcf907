package terms_test

import (
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/terms"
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

func decide(d *schedulertest.Driver, now cluster.Millis, r *cluster.Request) (place.AllocationID, string) {
	answer := d.Ask(now, r)
	return answer.Allocation, answer.Why
}

// With room to spare, no window is ever over its share, whenever it ends.
func TestRefusalsNeverOverrunAWindow(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		s := scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, customer: c}, {name: b, demand: {cpu: 1}, customer: c}]")
		for _, party := range []workload.Party{{Name: "a"}, {Name: "c", IsCustomer: true}} {
			window := rapid.SampledFrom([]workload.Window{workload.LongRun, workload.PerDay, workload.PerWeek, workload.PerMonth}).Draw(t, "window")
			s.Terms.Promises = append(s.Terms.Promises, workload.Promise{Party: party, MaxRejectedShare: rapid.Float64Range(0, 0.99).Draw(t, "share"), Window: window})
		}
		k, now := terms.New(s, terms.Dated), cluster.Millis(0)
		d := schedulertest.New(s.Cluster, refusing{below: 100}, k)
		for _, minutes := range rapid.SliceOfN(rapid.IntRange(0, 300), 100, 300).Draw(t, "gaps") {
			now += cluster.Millis(minutes) * cluster.Minute
			if id, _ := decide(d, now, &s.Types[minutes%2].Request); id != place.NoAllocation {
				d.End(now, id)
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
	k := terms.New(s, terms.Dated)
	d := schedulertest.New(s.Cluster, refusing{below: 100}, k)
	for range 10_000 {
		d.Try(0, &s.Types[0].Request)
		if id, _ := decide(d, 0, &s.Types[0].Request); id != place.NoAllocation {
			d.End(0, id)
		}
	}
	if got := k.Standings(0)[0]; got.Requests != 10_000 || got.Share < 0.29 || got.Share > 0.3 {
		t.Errorf("%+v", got)
	}
}

func TestWindowsFollowTheCalendar(t *testing.T) {
	s := scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 1%, week: 1%, month: 1%, year: 1%}}]")
	for _, c := range []struct {
		calendar terms.Calendar
		at, want string
	}{
		{terms.Dated, "2024-02-29 23:59:59", "2024-02-29 2024-03-01 2024-02-26 2024-03-04 2024-02-01 2024-03-01 2024-01-01 2025-01-01"},
		{terms.Dated, "1969-12-31 12:00:00", "1969-12-31 1970-01-01 1969-12-29 1970-01-05 1969-12-01 1970-01-01 1969-01-01 1970-01-01"},
		{terms.Undated, "1970-01-08 00:00:00", "1970-01-08 1970-01-09 1970-01-08 1970-01-15 1970-01-01 1970-02-01 1970-01-01 1971-01-01"},
	} {
		at, _ := time.Parse(time.DateTime, c.at)
		var got []string
		for _, standing := range terms.New(s, c.calendar).Standings(cluster.Millis(at.UnixMilli())) {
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
	d := schedulertest.New(s.Cluster, refusing{below: 3}, terms.New(s, terms.Dated))
	if id, _ := decide(d, 0, &s.Types[0].Request); id == place.NoAllocation || terms.MarkedUp(s).Types[0].Request.PricePerHour != 3 {
		t.Error("1 an hour and 4 over two hours should count as 3 an hour")
	}
	id, _ := decide(d, 0, &s.Types[1].Request)
	d.End(8*cluster.Hour, id)
	if id, why := decide(d, 8*cluster.Hour, &s.Types[1].Request); id != place.NoAllocation || !strings.Contains(why, "penalty as 0.5 more") {
		t.Errorf("once it is seen to run for eight hours: %s", why)
	}
}

func TestAPenaltyRaisesThePriceOfEverySet(t *testing.T) {
	s := scenario(t, fourNodes+"types: [{name: gang, demand: {cpu: 1}, price_per_hour: 1, arrivals_per_hour: 1, mean_lifetime: 2h, rejection_penalty: 8}]")
	gang := s.Types[0].Request
	gang.Divide([]cluster.Set{{Demand: gang.Demand, Count: 1, PricePerHour: 5}, {Demand: gang.Demand, Count: 3, PricePerHour: 1}})
	marked := terms.New(s, terms.Dated).MarkedUp(&gang)
	if got := marked.Set(0).RevenuePerHour() + marked.Set(1).RevenuePerHour(); got != 12 || gang.Sets[0].PricePerHour != 5 {
		t.Errorf("8 an hour and 8 over two hours count as %v an hour, and the request's own sets are %v", got, gang.Sets)
	}
}

func TestADryRunLeavesTheReservationAsItWas(t *testing.T) {
	s := scenario(t, fourNodes+`types:
  - {name: promised, demand: {cpu: 1}, max_rejected_share: 10%}
  - {name: wide, demand: {cpu: 8}, count: 4, patience: forever}`)
	d, promised := schedulertest.New(s.Cluster, policy.AdmitAll{}, terms.New(s, terms.Dated)), &s.Types[0].Request
	d.Ask(0, promised)
	d.Ask(0, &s.Types[1].Request)
	if d.Try(0, promised).Verdict != cluster.NoRoom || d.Queue().Save().Reservations[0].KeptOutPromised {
		t.Error("a dry run should be kept out, and should not count against the holder")
	}
	if d.Ask(0, promised); !d.Queue().Save().Reservations[0].KeptOutPromised {
		t.Error("a real request that is kept out should count")
	}
}
