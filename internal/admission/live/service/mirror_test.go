package service

import (
	"context"
	"sync"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

// A source is another scheduler, that the test keeps.
type source struct {
	*rig
	mutex    sync.Mutex
	nodes    map[string]mirror.Node
	holdings map[string]mirror.Holding
	pending  []mirror.Pending
	answered chan string
}

func (s *source) Truth(context.Context, []view.Request) (truth mirror.Changes, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, name := range []string{"a", "b", "c"} {
		truth.Nodes = append(truth.Nodes, s.nodes[name])
	}
	for _, h := range s.holdings {
		truth.Holdings = append(truth.Holdings, h)
	}
	truth.Pending = s.pending
	return truth, nil
}

func (s *source) Answered(id string) { s.answered <- id }

func (*source) Accepts(string, map[string]string) bool { return true }

func startSource(t *testing.T) *source {
	s := &source{nodes: map[string]mirror.Node{}, holdings: map[string]mirror.Holding{}, answered: make(chan string, 10)}
	s.rig = start(t, Options{Scenario: scenarioOf(t, twoNodes), Mirror: s})
	s.setNode("a", 8)
	s.setNode("b", 8)
	return s
}

func (s *source) setNode(name string, cores cluster.Amount) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.nodes[name] = mirror.Node{Name: name, Shape: &ledger.Shape{Capacity: cpu(cores)}, Open: true}
	if _, err := s.Follow(s.ctx, mirror.Changes{Nodes: []mirror.Node{s.nodes[name]}}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *source) hold(id string, cores cluster.Amount, unbound int, bound ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.holdings[id] = mirror.Holding{ID: id, Demand: cpu(cores), Bound: bound, Unbound: unbound}
	if _, err := s.Follow(s.ctx, mirror.Changes{Holdings: []mirror.Holding{s.holdings[id]}}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *source) submit(o mirror.Pending, want ledger.Status) map[string]mirror.Answer {
	s.t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.pending = append(s.pending, o)
	answers := must(s.Follow(s.ctx, mirror.Changes{Pending: []mirror.Pending{o}}))
	if got := answers[o.ID]; got.Status != want {
		s.t.Fatalf("%s is %s (%v, %v), want %s", o.ID, got.Status, got.Reasons, got.Err, want)
	}
	return answers
}

func TestAGangIsCountedOnceWhereverItsCopiesAreBound(t *testing.T) {
	s := startSource(t)
	s.expect("gang", catalog.Order{Demand: cpu(3), Count: 3}, ledger.Admitted)
	s.hold("gang", 3, 3)
	s.wantNodes("a:open:6/8 b:open:3/8")
	s.hold("gang", 3, 1, "b", "b")
	s.wantNodes("a:open:3/8 b:open:6/8")
	s.hold("gang", 5, 0, "b", "b")
	s.wantNodes("a:open:0/8 b:open:10/8")
	s.expect("pair", catalog.Order{Demand: cpu(5), Count: 2}, ledger.Rejected)
	s.hold("gang", 5, 0)
	s.wantNodes("a:open:0/8 b:open:0/8")
	if got := s.statusOf("gang"); got != ledger.Released {
		t.Fatalf("the gang is %s", got)
	}
}

func TestUnmanagedPodsTakeRoomAndFollowTheirNodes(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 7, 0, "a", "b", "c")
	s.submit(mirror.Pending{ID: "pod", Order: patient(catalog.Order{Demand: cpu(4)}, cluster.Forever)}, ledger.Waiting)
	s.hold("pod", 4, 1)
	s.setNode("c", 8)
	s.wantNodes("a:open:7/8 b:open:7/8 c:open:7/8")
	s.setNode("c", 16)
	if id := <-s.answered; id != "pod" {
		t.Fatalf("%s was answered", id)
	}
	s.wantNodes("a:open:7/8 b:open:7/8 c:open:11/16")
	wantKind(t, failure.Conflict, errorOf(s.SetNodeState(s.ctx, "a", ledger.Cordoned)))
}

func TestWhatChangedDuringAnOutageIsFollowed(t *testing.T) {
	s := startSource(t)
	s.expect("deleted", wholeCluster, ledger.Admitted)
	for _, id := range []string{"given up", "let through", "waits"} {
		s.expect(id, patient(catalog.Order{Demand: cpu(8)}, cluster.Forever), ledger.Waiting)
	}
	s.stop()
	s.holdings = map[string]mirror.Holding{
		"let through": {ID: "let through", Demand: cpu(8), Bound: []string{"a"}},
		"daemon":      {ID: "daemon", Demand: cpu(1), Bound: []string{"b"}},
	}
	s.pending = []mirror.Pending{{ID: "waits", Order: patient(catalog.Order{Demand: cpu(8)}, cluster.Forever)}}
	s.wantNodesAfterStart("a:open:8/8 b:open:1/8")
	for id, want := range map[string]ledger.Status{"deleted": ledger.Released, "given up": ledger.Released, "let through": ledger.Admitted, "waits": ledger.Waiting} {
		if got := s.statusOf(id); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
}

func TestAPendingRequestIsDecidedAgainIfItHasChanged(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 6, 0, "a", "b")
	s.submit(mirror.Pending{ID: "pod", Order: catalog.Order{Demand: cpu(4)}}, ledger.Rejected)
	s.submit(mirror.Pending{ID: "pod", Order: catalog.Order{Demand: cpu(4)}}, ledger.Rejected)
	s.hold("daemon", 6, 0)
	s.submit(mirror.Pending{ID: "pod", Order: patient(catalog.Order{Demand: cpu(40)}, cluster.Forever)}, ledger.Waiting)
	s.submit(mirror.Pending{ID: "pod", Order: catalog.Order{Demand: cpu(5)}}, ledger.Admitted)
	s.hold("pod", 5, 1)
	s.wantNodes("a:open:5/8 b:open:0/8")
}

func TestTheSetsOfAGroupStartTogetherOrNotAtAll(t *testing.T) {
	s := startSource(t)
	s.hold("daemon", 2, 0, "a", "b")
	gang := mirror.Pending{ID: "workers", Order: patient(catalog.Order{Demand: cpu(5), Count: 2}, cluster.Forever), OtherSets: []mirror.Pending{{ID: "launcher", Order: catalog.Order{Demand: cpu(3)}}}}
	s.submit(gang, ledger.Waiting)
	s.wantNodes("a:open:2/8 b:open:2/8")
	// It holds nobody up, and then the room that it lacks is its own.
	s.submit(mirror.Pending{ID: "other", Order: catalog.Order{Demand: cpu(6)}}, ledger.Admitted)
	s.hold("other", 6, 0)
	s.hold("daemon", 2, 0, "a")
	if answers := s.submit(gang, ledger.Admitted); answers["launcher"].Status != ledger.Admitted {
		t.Fatalf("the launcher is %+v", answers["launcher"])
	}
	s.hold("workers", 5, 2)
	s.hold("launcher", 3, 1)
	s.wantNodes("a:open:7/8 b:open:8/8")
}

func TestRoomIsKeptOnlyAgainstThoseThatCameLater(t *testing.T) {
	s := startSource(t)
	small := func(id string, want ledger.Status) {
		t.Helper()
		s.submit(mirror.Pending{ID: id, Order: patient(catalog.Order{Demand: cpu(2)}, cluster.Forever)}, want)
	}
	s.hold("server", 7, 0, "a")
	s.hold("older", 4, 0, "b")
	s.submit(mirror.Pending{ID: "large", Order: patient(catalog.Order{Demand: cpu(8)}, cluster.Forever)}, ledger.Waiting)
	s.pass(cluster.Minute)
	small("passes", ledger.Admitted)
	s.hold("older", 4, 0)
	small("is held", ledger.Waiting)
	s.hold("passes", 2, 0)
	if got := s.statusOf("large"); got != ledger.Admitted {
		t.Fatalf("the large one is %s", got)
	}
}

func TestWhatCouldSpoilTheRoomWaitsOutAPause(t *testing.T) {
	s := startSource(t)
	s.hold("server", 1, 0, "a")
	s.hold("older", 4, 0, "b")
	s.submit(mirror.Pending{ID: "large", Order: patient(catalog.Order{Demand: cpu(8)}, cluster.Forever)}, ledger.Waiting)
	s.pass(cluster.Minute)
	s.hold("later", 1, 0, "b")
	s.hold("older", 4, 0)
	s.pass(10 * cluster.Second)
	// It has a seat on a, but the scheduler may well put it on b.
	s.submit(mirror.Pending{ID: "small", Order: patient(catalog.Order{Demand: cpu(1)}, cluster.Forever)}, ledger.Waiting)
	s.pass(2 * cluster.Minute)
	if got := s.statusOf("small"); got != ledger.Admitted {
		t.Fatalf("after the pause it is %s", got)
	}
}

func TestAMirrorLeavesAnotherServicesLedgerAlone(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	r.expect("vm", catalog.Order{Demand: cpu(1)}, ledger.Admitted)
	r.stop()
	r.options.Mirror = &source{}
	if err := r.run(); !fault.IsInput(err) {
		t.Fatalf("got %v, want a fault", err)
	}
}

func TestInShadowModeOnlyWhatTheSchedulerBindsHasStarted(t *testing.T) {
	s := startSource(t)
	s.options.Shadow = true
	s.restart()
	s.submit(mirror.Pending{ID: "pod", Order: patient(catalog.Order{Demand: cpu(8), PricePerHour: new(1.0)}, cluster.Forever)}, ledger.Waiting)
	s.pass(10 * cluster.Minute)
	if status := must(s.Status(s.ctx)); status.Running != 0 || status.Waiting != 1 {
		t.Fatalf("got %+v", status)
	}
	s.hold("pod", 8, 0, "b")
	s.pass(3 * cluster.Hour)
	s.hold("pod", 8, 0)
	if o := s.wantRevenue(3+1.0/6, 3); o.Waits[1].MeanSec != 600 || o.ShadowWaits[1].MeanSec != 0 {
		t.Fatalf("it waited %+v, and would have waited %+v", o.Waits, o.ShadowWaits)
	}
}

func TestARejectedOrderStartsOnceItFitsOrAnotherOfItsSetsHasShrunk(t *testing.T) {
	s := startSource(t)
	s.hold("blocker", 4, 0, "a")
	group := func(otherCores cluster.Amount) mirror.Pending {
		other := mirror.Pending{ID: "other", Order: catalog.Order{Demand: cpu(otherCores)}}
		return mirror.Pending{ID: "lead", Order: catalog.Order{Demand: cpu(8)}, OtherSets: []mirror.Pending{other}}
	}
	s.submit(group(6), ledger.Rejected)
	s.submit(group(5), ledger.Rejected)
	s.submit(group(4), ledger.Admitted)
	s.hold("lead", 8, 1)
	s.hold("other", 4, 1)
	single := mirror.Pending{ID: "single", Order: catalog.Order{Demand: cpu(4)}}
	s.submit(single, ledger.Rejected)
	s.hold("blocker", 4, 0)
	s.submit(single, ledger.Admitted)
	s.hold("single", 4, 1)
	s.wantNodes("a:open:8/8 b:open:8/8")
}
