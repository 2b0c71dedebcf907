package service

import (
	"context"
	"sync"
	"testing"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/ledger"
)

// A scheduler is a Mirror that the test keeps.
type scheduler struct {
	*rig
	mutex    sync.Mutex
	nodes    map[string]MirroredNode
	holdings map[string]Holding
	answered chan string
}

func (s *scheduler) Truth(context.Context) (truth Truth, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, name := range []string{"a", "b", "c"} {
		truth.Nodes = append(truth.Nodes, s.nodes[name])
	}
	for _, h := range s.holdings {
		truth.Holdings = append(truth.Holdings, h)
	}
	return truth, nil
}

func (s *scheduler) Answered(id string) { s.answered <- id }

func startScheduler(t *testing.T) *scheduler {
	s := &scheduler{nodes: map[string]MirroredNode{}, holdings: map[string]Holding{}, answered: make(chan string, 10)}
	s.rig = start(t, Options{Scenario: scenarioOf(t, twoNodes), Mirror: s})
	s.setNode("a", 8)
	s.setNode("b", 8)
	return s
}

func (s *scheduler) setNode(name string, cores cluster.Amount) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.nodes[name] = MirroredNode{name, &ledger.Shape{Capacity: cpu(cores)}, true}
	if err := s.SetNodes(s.ctx, s.nodes[name]); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scheduler) hold(id string, cores cluster.Amount, unbound int, bound ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.holdings[id] = Holding{id, cpu(cores), bound, unbound}
	if err := s.Hold(s.ctx, s.holdings[id]); err != nil {
		s.t.Fatal(err)
	}
}

func TestAGangIsCountedOnceWhereverItsCopiesAreBound(t *testing.T) {
	s := startScheduler(t)
	s.expect("gang", Order{Demand: cpu(3), Count: 3}, ledger.Admitted)
	s.hold("gang", 3, 3)
	s.wantNodes("a:open:6/8 b:open:3/8")
	s.hold("gang", 3, 1, "b", "b")
	s.wantNodes("a:open:3/8 b:open:6/8")
	s.hold("gang", 5, 0, "b", "b")
	s.wantNodes("a:open:0/8 b:open:10/8")
	s.expect("pair", Order{Demand: cpu(5), Count: 2}, ledger.Rejected)
	s.hold("gang", 5, 0)
	s.wantNodes("a:open:0/8 b:open:0/8")
	if got := s.statusOf("gang"); got != ledger.Released {
		t.Fatalf("the gang is %s", got)
	}
}

func TestStrangersTakeRoomAndFollowTheirNodes(t *testing.T) {
	s := startScheduler(t)
	s.hold("daemon", 7, 0, "a", "b", "c")
	s.expect("pod", patient(Order{Demand: cpu(4)}, cluster.Forever), ledger.Waiting)
	s.hold("pod", 4, 1)
	s.setNode("c", 8)
	s.wantNodes("a:open:7/8 b:open:7/8 c:open:7/8")
	s.setNode("c", 16)
	if id := <-s.answered; id != "pod" {
		t.Fatalf("%s was answered", id)
	}
	s.wantNodes("a:open:7/8 b:open:7/8 c:open:11/16")
	wantKind(t, Conflict, errorOf(s.SetNodeState(s.ctx, "a", ledger.Cordoned)))
}

func TestWhatChangedDuringAnOutageIsFollowed(t *testing.T) {
	s := startScheduler(t)
	s.expect("deleted", wholeCluster, ledger.Admitted)
	for _, id := range []string{"given up", "let through", "waits"} {
		s.expect(id, patient(Order{Demand: cpu(8)}, cluster.Forever), ledger.Waiting)
	}
	s.stop()
	s.holdings = map[string]Holding{"let through": {"let through", cpu(8), []string{"a"}, 0}, "waits": {"waits", cpu(8), nil, 1}, "daemon": {"daemon", cpu(1), []string{"b"}, 0}}
	s.wantNodesAfterStart("a:open:8/8 b:open:1/8")
	for id, want := range map[string]ledger.Status{"deleted": ledger.Released, "given up": ledger.Released, "let through": ledger.Admitted, "waits": ledger.Waiting} {
		if got := s.statusOf(id); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
}
