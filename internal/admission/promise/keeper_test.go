package promise_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/promise"
	"github.com/usher/usher/internal/admission/workload"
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
	rapid.Check(t, func(t *rapid.T) {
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

const counted = fourNodes + "types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 50%}, rejection_penalty: 2, customer: c}]\n" +
	"customers: [{name: c, rejection_penalty: 1, max_rejected_share: 10%}]"

func countThreeDays(s *workload.Scenario) *promise.Keeper {
	k := promise.New(s, promise.Dated)
	for day, verdicts := range [][]engine.Verdict{{engine.Admitted, engine.Refused}, {}, {engine.Admitted, engine.NoRoom, engine.TooLarge, engine.NoRoom}} {
		for _, v := range verdicts {
			k.Count(cluster.Millis(day)*cluster.Day, &s.Types[0].Request, v)
		}
	}
	return k
}

func TestEveryRejectionCountsAndPenaltiesAddUp(t *testing.T) {
	o := countThreeDays(scenario(t, counted)).Outcome()
	want := promise.Record{Counts: promise.Counts{Requests: 6, Rejected: 4}, Windows: 2, Kept: 1, WorstShare: 0.75}
	if kept, all := o.Windows(); o.Promises[1].Record != want || o.Penalties != 12 || kept != 1 || all != 3 {
		t.Errorf("%+v", o)
	}
}

func TestStoredStateOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/state-v1.json")
	var state promise.State
	if err != nil || json.Unmarshal(data, &state) != nil {
		t.Fatal("cannot read the fixture: ", err)
	}
	// The type's share has changed since, it has a new promise, and the customer's has gone.
	k := promise.New(scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 80%, week: 5%}}]"), promise.Dated)
	if err := k.Restore(state); err != nil {
		t.Fatal(err)
	}
	if got := k.Standings(2*cluster.Day + 1); got[0].Share != 0.75 || !got[0].Kept || got[1].Requests != 0 || k.Penalties() != 12 {
		t.Errorf("%+v", got)
	}
	if got := k.Standings(3 * cluster.Day)[0]; got.Requests != 0 {
		t.Errorf("the next day starts with %+v", got)
	}
	if k.Restore(promise.State{Version: 2}) == nil {
		t.Error("a newer version was taken up")
	}
}

func TestChangesAddUpToTheState(t *testing.T) {
	s := scenario(t, counted)
	k, restored := countThreeDays(s), promise.New(s, promise.Dated)
	if err := restored.Restore(k.Changes()); err != nil || len(k.Changes().Parties) > 0 {
		t.Fatal("changes were given twice, or: ", err)
	}
	for _, keeper := range []*promise.Keeper{k, restored} {
		keeper.Count(2*cluster.Day, &s.Types[0].Request, engine.NoRoom)
	}
	if !reflect.DeepEqual(k.State(), restored.State()) {
		t.Errorf("%+v\n%+v", k.State(), restored.State())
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

func TestHeadroomIsKeptUntilANodeIsLost(t *testing.T) {
	s := scenario(t, fourNodes+"headroom_nodes: 1\ntypes: [{name: a, demand: {cpu: 8}, max_rejected_share: 0}]")
	e, r := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(policy.AdmitAll{})), &s.Types[0].Request
	for i := range 4 {
		if lease, why := decide(e, 0, r); (lease == engine.NoLease) != (i == 3) || i == 3 && !strings.Contains(why, "headroom for the loss of 1 node: 8 cpu") {
			t.Fatalf("request %d: %s", i, why)
		}
	}
	e.SetOpen(0, false)
	if lease, why := decide(e, 0, r); lease == engine.NoLease {
		t.Errorf("what ran on the lost node cannot come back: %s", why)
	}
}

func TestRoomIsKeptOnlyWhereThePartyCanRunAndWhileItComes(t *testing.T) {
	s := scenario(t, `nodes: [{name: x, count: 1, capacity: {cpu: 8}, labels: {zone: x}}, {name: y, count: 1, capacity: {cpu: 8}, labels: {zone: y}}]
types: [{name: big, demand: {cpu: 8}, selector: zone=x, max_rejected_share: 1%}, {name: x, demand: {cpu: 1}, selector: zone=x}, {name: y, demand: {cpu: 1}, selector: zone=y}]`)
	e := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(policy.AdmitAll{}))
	big, inX, inY := &s.Types[0].Request, &s.Types[1].Request, &s.Types[2].Request
	decide(e, 0, inX)
	for range 5 {
		decide(e, 0, big)
	}
	if _, why := decide(e, 0, inX); !strings.Contains(why, "promise to type big (at most 1% rejected in the long run)") {
		t.Errorf("on its node: %s", why)
	}
	if lease, why := decide(e, 0, inY); lease == engine.NoLease {
		t.Errorf("on the other node: %s", why)
	}
	lease := engine.NoLease
	for day := cluster.Millis(1); day < 10 && lease == engine.NoLease; day++ {
		lease, _ = decide(e, day*(cluster.Day+1), inX)
	}
	if lease == engine.NoLease {
		t.Error("room is still kept after nine days of silence")
	}
}

func TestCheckNamesThePromisesAndTheNodes(t *testing.T) {
	const each = "arrivals_per_hour: 30, mean_lifetime: 1h, demand: {cpu: 1}"
	for yaml, want := range map[string]string{
		"types: [{name: a, " + each + ", max_rejected_share: 0}]":                    "",
		"types: [{name: a, " + each + ", max_rejected_share: 0}]\nheadroom_nodes: 1": "promise to type a (at most 0% rejected in the long run) on 4 nodes; it takes at least 5 nodes",
		"types: [{name: a, " + each + ", max_rejected_share: 10%}, {name: b, " + each + ", max_rejected_share: 99%}, {name: c, " + each + ", max_rejected_share: {day: 20%}}]": "promises to type a (at most 10% rejected in the long run) and type c (at most 20% rejected each day) together on 4 nodes; it takes at least 7 nodes",
		"types: [{name: a, customer: c, " + each + "}, {name: b, customer: c, " + each + "}]\ncustomers: [{name: c, max_rejected_share: 25%}]":                                 "customer c (at most 25% rejected in the long run) on 4 nodes; it takes at least 6 nodes",
		"types: [{name: a, arrivals_per_hour: 0.1, mean_lifetime: 1h, demand: {cpu: 8}, count: 4, max_rejected_share: 50%}]\nheadroom_nodes: 2":                                "at least 6 nodes",
	} {
		got := ""
		if c := promise.Check(scenario(t, fourNodes+yaml)); c != nil {
			got = c.Cause() + "; " + c.Fix()
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngives %q", yaml, got)
		}
	}
}
