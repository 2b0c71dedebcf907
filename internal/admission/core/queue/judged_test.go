package queue_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
)

// sparing keeps one node empty.
type sparing struct {
	policy.AdmitAll
	node place.NodeID
}

func (p sparing) Admit(_ *policy.State, _ *cluster.Request, seats []place.Seat) bool {
	return seats[0].Node != p.node
}

func TestThePolicyJudgesTheSeatsThatKeepClearOfTheReservation(t *testing.T) {
	r := newRig(gpuNodes(2), sparing{node: 1}, queue.Revenue)
	r.occupy(0, gpus(6, hour).declares(hour))
	r.occupy(1, gpus(5, 9*hour).declares(9*hour))
	r.submit(0, gpus(8, hour))
	// The fullest node is reserved, and the policy wants nothing on the other.
	if j := r.submit(1, gpus(2, 9*hour).waitsFor(0)); j.verdict != cluster.Refused {
		t.Errorf("it is %s on %v", j.verdict, j.seats)
	}
}

func TestThePolicyJudgesTheFastestNode(t *testing.T) {
	r := newRig(gpuNodes(2), sparing{node: 1}, queue.Revenue)
	r.Fleet().ReportLoad(0, 1, 0.5)
	hurried := gpus(1, hour).waitsFor(0)
	hurried.Fastest = true
	if r.submit(0, hurried); hurried.verdict != cluster.Refused {
		t.Errorf("it is %s on %v", hurried.verdict, hurried.seats)
	}
}

func TestTheFastestNodeIsTakenWhileOthersWaitUnlessItIsReserved(t *testing.T) {
	r := newRig(gpuNodes(3), policy.AdmitAll{}, queue.Revenue)
	for node, index := range []float64{1, 3, 2} {
		r.occupy(place.NodeID(node), gpus(float64(4-node), hour).declares(hour+cluster.Millis(node)))
		r.Fleet().ReportLoad(0, place.NodeID(node), index)
	}
	r.submit(0, gpus(8, hour))
	hurried := gpus(1, 9*hour)
	hurried.Fastest = true
	if r.submit(1, hurried); !hurried.ran() || hurried.seats[0].Node != 2 {
		t.Errorf("it is %s on %v: %s", hurried.verdict, hurried.seats, hurried.why)
	}
}
