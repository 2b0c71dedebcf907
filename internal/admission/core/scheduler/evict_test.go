package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
)

// A story plays numbered requests for cores to nodes of 8, and notes the starts, evictions and rejections.
type story struct {
	*replay.Run
	rows int
	log  []string
}

var firmType, spotType = &cluster.Name{Text: "firm"}, &cluster.Name{Index: 1, Text: "spot"}

func newStory(nodes int, held workload.Terms, config scheduler.Config) *story {
	config.Cluster = &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: nodes, Capacity: amounts(8)}}}
	config.Terms = terms.New(&workload.Scenario{Cluster: config.Cluster, Terms: held}, terms.Undated)
	if config.Policy == nil {
		config.Policy = policy.AdmitAll{}
	}
	s := &story{Run: replay.New(config, nil)}
	s.Tally.To = cluster.Forever
	s.Observer = func(e *scheduler.Event, job *replay.Job) {
		switch {
		case e.Kind == scheduler.Evicted:
			s.log = append(s.log, fmt.Sprintf("%d evicts %d", s.RowOf(e.By), job.Row))
		case e.Kind == scheduler.Rejected:
			s.log = append(s.log, fmt.Sprintf("%d %s", job.Row, e.Verdict))
		case e.Kind == scheduler.Started && !e.AtArrival:
			s.log = append(s.log, fmt.Sprintf("%d starts at %v h", job.Row, e.At.Hours()))
		}
	}
	return s
}

func firm(cores float64) *cluster.Request {
	return &cluster.Request{Type: firmType, Demand: amounts(cores), Count: 1, PricePerHour: 1}
}

func spot(cores float64) *cluster.Request {
	return &cluster.Request{Type: spotType, Demand: amounts(cores), Count: 1, PricePerHour: 1, Evictable: true}
}

func patient(r *cluster.Request) *cluster.Request {
	r.Patience = cluster.Forever
	return r
}

func (s *story) arrive(atHours, forHours float64, r *cluster.Request, resizes ...workload.Resize) {
	s.PassTo(cluster.FromHours(atHours))
	s.Arrive(cluster.FromHours(atHours), r, replay.Job{Lifetime: cluster.FromHours(forHours), Row: s.rows, Resizes: resizes}, false)
	s.rows++
}

func (s *story) expect(t *testing.T, want ...string) {
	t.Helper()
	s.PassTo(1000 * cluster.Hour)
	if !slices.Equal(s.log, want) {
		t.Errorf("got %q, want %q", s.log, want)
	}
	if used := s.Fleet().TotalUsed()[0]; used != 0 || s.Evictables().Len() != 0 || s.Evictables().Total()[0] != 0 {
		t.Errorf("at the end %v cores are used, and %d requests are evictable", used, s.Evictables().Len())
	}
}

func TestAnEvictedRequestPaysForTheTimeThatItRan(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{})
	s.arrive(0, 10, spot(8))
	s.arrive(1, 10, spot(1))
	s.arrive(2, 1, firm(1))
	s.arrive(4, 20, spot(8)) // under the first one's id, and still running when that would have ended
	s.expect(t, "1 no room", "2 evicts 0")
	if revenue := s.Tally.Revenue(1000 * cluster.Hour); revenue != 2+1+20 || s.Tally.Evicted() != 1 {
		t.Errorf("revenue %v with %d evicted, want 23 with 1", revenue, s.Tally.Evicted())
	}
}

func TestTheSetsOfARequestAreEvictedTogether(t *testing.T) {
	s := newStory(2, workload.Terms{}, scheduler.Config{})
	gang := spot(0)
	gang.Divide([]cluster.Set{{Demand: amounts(8), Count: 1}, {Demand: amounts(7), Count: 1}})
	s.arrive(0, 10, gang)
	s.arrive(1, 1, firm(2))
	if s.Evictables().Len() != 0 || s.Tally.Evicted() != 1 {
		t.Errorf("%d sets still run, and %d requests count as evicted", s.Evictables().Len(), s.Tally.Evicted())
	}
	s.expect(t, "1 evicts 0", "1 evicts 0")
}

func TestAWaitingRequestEvictsAsSoonAsThatMakesRoom(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{})
	s.arrive(0, 2, firm(4))
	s.arrive(0, 100, spot(4))
	s.arrive(1, 1, patient(spot(8)))
	s.arrive(1, 1, patient(firm(8)))
	s.expect(t, "3 evicts 1", "3 starts at 2 h", "2 starts at 3 h")
}

func TestAWaitingRequestStartsBeforeOneThatItWouldEvict(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{})
	s.arrive(0, 2, firm(8))
	s.arrive(1, 1, patient(spot(8)))
	s.arrive(1, 1, patient(spot(7)))
	s.arrive(1.5, 1, patient(firm(8)))
	s.expect(t, "3 starts at 2 h", "1 starts at 3 h", "2 starts at 4 h")
}

func TestAnEvictableHolderDoesNotLetALowerTierPassAHigherOne(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{})
	early, high, low := firm(8), patient(firm(8)), patient(firm(8))
	early.DeclaredLifetime, low.DeclaredLifetime, high.PriorityTier = 10*cluster.Hour, cluster.Hour, 1
	s.arrive(0, 2, early)
	s.arrive(1, 1, patient(spot(8)))
	s.arrive(1, 1, high)
	s.arrive(1, 1, low)
	s.expect(t, "2 starts at 2 h", "3 starts at 3 h", "1 starts at 4 h")
}

func TestNobodyEvictsItsWayIntoReservedRoom(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{})
	s.arrive(0, 2, firm(4))
	s.arrive(0, 100, spot(4))
	s.arrive(1, 1, patient(firm(8)))
	s.arrive(1.5, 100, firm(4))
	s.expect(t, "3 no room", "2 evicts 1", "2 starts at 2 h")
}

func TestEvictableRequestsGiveWayAtTheHeadroom(t *testing.T) {
	s := newStory(2, workload.Terms{HeadroomNodes: 1}, scheduler.Config{})
	s.arrive(0, 10, spot(4))
	s.arrive(0, 10, spot(4))
	s.arrive(1, 10, spot(1))
	s.arrive(2, 10, firm(3))
	s.arrive(3, 10, firm(6))
	s.expect(t, "2 refused", "3 evicts 1", "4 refused")
}

func TestGrowthEvictsOnItsOwnNode(t *testing.T) {
	s := newStory(2, workload.Terms{}, scheduler.Config{})
	s.arrive(0, 10, firm(2), workload.Resize{After: cluster.Hour, Demand: amounts(5)}, workload.Resize{After: 3 * cluster.Hour, Demand: amounts(9)})
	s.arrive(0, 10, spot(3), workload.Resize{After: 2 * cluster.Hour, Demand: amounts(4)})
	s.arrive(0, 10, spot(3), workload.Resize{After: 2 * cluster.Hour, Demand: amounts(1)})
	s.expect(t, "0 evicts 2")
	if s.RefusedResizes != 2 {
		t.Errorf("%d resizes were refused, want the evictable one's and that beyond the node", s.RefusedResizes)
	}
}

func TestNothingIsEvictedUnderAnotherScheduler(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{Follows: true})
	s.arrive(0, 10, spot(8))
	s.arrive(1, 1, firm(1))
	s.expect(t, "1 no room")
}

func TestAMinRunTimeHoldsAndAWaitingRequestEvictsWhenItEnds(t *testing.T) {
	held := workload.Terms{Eviction: workload.EvictionTerms{MinRunTimes: map[workload.Party]cluster.Millis{{Name: "spot"}: 2 * cluster.Hour}}}
	s := newStory(1, held, scheduler.Config{})
	s.arrive(0, 100, spot(8))
	if why := s.Try(cluster.Hour, firm(1)).Explain(); !strings.Contains(why, "min_run_time") {
		t.Errorf("the reason is %q", why)
	}
	s.arrive(1, 1, firm(1))
	s.arrive(1, 1, patient(firm(1)))
	s.expect(t, "1 no room", "2 evicts 0", "2 starts at 2 h")

	baseline := newStory(1, held, scheduler.Config{Enforcement: terms.Observed})
	baseline.arrive(0, 100, spot(8))
	baseline.arrive(1, 1, firm(1))
	baseline.expect(t, "1 evicts 0")
}

func TestNoMoreThanThePromisedShareIsEvicted(t *testing.T) {
	promise := workload.EvictionPromise{Party: workload.Everyone, MaxEvictedShare: 0.25, Window: workload.LongRun}
	s := newStory(1, workload.Terms{Eviction: workload.EvictionTerms{Promises: []workload.EvictionPromise{promise}}}, scheduler.Config{})
	for range 8 {
		s.arrive(0, 100, spot(1))
	}
	s.arrive(1, 50, firm(3))
	s.arrive(2, 50, firm(2))
	s.arrive(3, 50, firm(1))
	s.expect(t, "8 no room", "9 evicts 7", "9 evicts 6", "10 no room")
}

func learned(e policy.Eviction) policy.Policy {
	e.UsualCost, e.UsualWorth, e.MeanHours, e.StayHours, e.OtherMeanHours = 4, 1, 1, 10, 1
	return (&policy.Reserve{Prices: []float64{1}, Tiers: []policy.Tier{{}}, StayHours: 1, MaxFreeShare: 1, Eviction: &e}).New()
}

func TestALearnedRuleEvictsTheLargeAndThenTheYoung(t *testing.T) {
	s := newStory(2, workload.Terms{}, scheduler.Config{Policy: learned(policy.Eviction{Penalty: 10})})
	for i, cores := range []float64{4, 4, 4, 2, 1, 1} {
		s.arrive(float64(i), 100, spot(cores))
	}
	s.arrive(6, 1, firm(1))
	s.expect(t, "6 evicts 2")
}

func TestAPenaltyStandsInTheWayOfARequestThatPaysLess(t *testing.T) {
	held := workload.Terms{Eviction: workload.EvictionTerms{Penalties: map[workload.Party]float64{workload.Everyone: 5}}}
	s := newStory(1, held, scheduler.Config{Policy: learned(policy.Eviction{Restraint: 1})})
	s.arrive(0, 100, spot(8))
	s.arrive(1, 1, firm(1))
	dear := firm(1)
	dear.PricePerHour = 6
	s.arrive(2, 1, dear)
	s.expect(t, "1 refused", "2 evicts 0")
}
