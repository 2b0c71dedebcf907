package replay_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/replay"
)

func reference(t *testing.T) *workload.Scenario {
	t.Helper()
	scenario, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func admitAll(s *workload.Scenario, stream workload.Stream) *replay.Run {
	return replay.New(scheduler.Config{Cluster: s.Cluster, Policy: policy.AdmitAll{}}, stream)
}

func TestNoMemoryIsAllocatedPerEvent(t *testing.T) {
	scenario := reference(t).WithNodes(80).WithLoad(1.4)
	run, now := admitAll(scenario, workload.NewPoisson(scenario.Types, 1)), 2000*cluster.Hour
	run.Tally.To = cluster.Forever
	run.Until(now)
	if allocations := testing.AllocsPerRun(100, func() { now += cluster.Hour; run.Until(now) }); allocations > 0 {
		t.Errorf("%v allocations in an hour of some 800 events", allocations)
	}
}

func TestARunCanGoOnFromAnothersResidents(t *testing.T) {
	scenario, half := reference(t).WithLoad(1.4), 200*cluster.Hour
	var later workload.Recorded
	for stream := workload.NewPoisson(scenario.Types, 1); len(later) < 5000; {
		if a := stream.Next(); a.At >= half {
			later = append(later, a)
		}
	}
	end := later[len(later)-1].At
	whole := admitAll(scenario, workload.NewPoisson(scenario.Types, 1))
	whole.Until(half)
	whole.Tally.Restart(half, end)
	resumed := admitAll(scenario, &later)
	resumed.Tally = account.Tally{From: half, To: end}
	resumed.Restore(half, whole.Residents(), nil)
	whole.Until(end)
	resumed.Until(end)
	for _, kind := range scenario.Types {
		got, want := resumed.Tally.OfType(kind.Request.Type), whole.Tally.OfType(kind.Request.Type)
		if got.Arrivals != want.Arrivals || got.Verdicts != want.Verdicts || got.Running != want.Running ||
			resumed.Tally.RunMillisOf(got, end) != whole.Tally.RunMillisOf(want, end) {
			t.Errorf("%s: got %+v, want %+v", kind.Name(), got, want)
		}
		// The two have summed the residents' prices in different orders.
		if earned, wanted := resumed.Tally.RevenueOf(got, end), whole.Tally.RevenueOf(want, end); math.Abs(earned-wanted) > 1e-12*wanted {
			t.Errorf("%s earned %v, want %v", kind.Name(), earned, wanted)
		}
	}
	if resumed.Tally.Revenue(end) == 0 {
		t.Error("nothing was earned")
	}
}

func TestARunOpensItsQueueWhenNeededAndCountsEachRequestOnce(t *testing.T) {
	s, err := config.Parse("test.yaml", []byte(`nodes: [{name: n, count: 1, capacity: {cpu: 1}}]
types: [{name: a, demand: {cpu: 1}, price_per_hour: 1, max_rejected_share: 50%}]`))
	if err != nil {
		t.Fatal(err)
	}
	r, keeper := &s.Types[0].Request, terms.New(s, terms.Undated)
	r.Patience = 90 * cluster.Minute
	arrivals := workload.Recorded{{Lifetime: cluster.Hour, Request: r}, {Lifetime: cluster.Hour, Request: r}, {Lifetime: cluster.Hour, Request: r}}
	run := replay.New(scheduler.Config{Cluster: s.Cluster, Policy: policy.AdmitAll{}, Terms: keeper}, &arrivals)
	run.Tally.To = 90 * cluster.Minute
	run.Until(cluster.Day)
	row, earned := run.Tally.OfType(r.Type), run.Tally.Revenue(cluster.Day)
	if row.Arrivals != 3 || row.Verdicts != [cluster.Verdicts]int64{cluster.Admitted: 2, cluster.NoRoom: 1} || earned != 1.5 {
		t.Errorf("counted %+v and earned %v", row, earned)
	}
	if got := keeper.Standings(cluster.Day)[0]; got.Requests != 3 || got.Rejected != 1 {
		t.Errorf("the promise counted %+v", got)
	}
}

// closed refuses all.
type closed struct{ policy.AdmitAll }

func (closed) Admit(*policy.State, *cluster.Request, []place.Seat) bool { return false }

func TestANewPolicyServesTheQueueAtOnce(t *testing.T) {
	scenario := reference(t)
	patient := scenario.Types[0].Request
	patient.Patience = cluster.Day
	run := replay.New(scheduler.Config{Cluster: scenario.Cluster, Policy: closed{}}, &workload.Recorded{{Lifetime: cluster.Day, Request: &patient}})
	run.Tally.To = 3 * cluster.Hour
	run.Until(cluster.Hour)
	run.SetPolicy(cluster.Hour, policy.AdmitAll{}, terms.Enforced)
	run.Until(run.Tally.To)
	if got, want := run.Tally.Revenue(run.Tally.To), 2*patient.RevenuePerHour(); math.Abs(got-want) > 1e-9 {
		t.Errorf("it earns %v, want %v", got, want)
	}
}
