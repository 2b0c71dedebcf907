package transcripts

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

// A controlPlane plays Kubernetes. It binds what the service admits, now and then on other nodes,
// and runs some pods that the service is never asked about.
type controlPlane struct {
	*server
	nodes   []mirror.Node
	waiting []mirror.Pending
	bound   []mirror.Holding
	now     int
	endsAt  map[string]int
	runsFor map[string]int
}

func (c *controlPlane) Truth(context.Context, []view.Request) (mirror.Changes, error) {
	return mirror.Changes{Nodes: c.nodes, Holdings: c.bound, Pending: c.waiting}, nil
}

func (*controlPlane) Answered(string) {}

func (*controlPlane) Accepts(selector string, labels map[string]string) bool {
	return selector == "" || selector == "zone="+labels["zone"]
}

func (c *controlPlane) bind(id string, demand ledger.Amounts, nodes []string) {
	holding := mirror.Holding{ID: id, Demand: demand, Bound: nodes}
	c.bound, c.endsAt[id] = append(c.bound, holding), c.now+c.runsFor[id]
	must(c.Follow(c.t.Context(), mirror.Changes{Holdings: []mirror.Holding{holding}}))
}

// sync ends the pods whose time is up, and then acts on the service's answers.
func (c *controlPlane) sync() {
	changes := mirror.Changes{Pending: c.waiting}
	c.bound = slices.DeleteFunc(c.bound, func(h mirror.Holding) bool {
		if c.endsAt[h.ID] <= c.now {
			changes.Holdings = append(changes.Holdings, mirror.Holding{ID: h.ID})
		}
		return c.endsAt[h.ID] <= c.now
	})
	answers := must(c.Follow(c.t.Context(), changes))
	c.waiting = slices.DeleteFunc(slices.Clone(c.waiting), func(o mirror.Pending) bool {
		switch answer := answers[o.ID]; {
		case answer.Status == ledger.Admitted && c.runsFor[o.ID]%9 == 0:
			c.bind(o.ID, o.Demand, slices.Repeat([]string{"n1"}, o.Count))
		case answer.Status == ledger.Admitted:
			c.bind(o.ID, o.Demand, answer.Nodes)
		case answer.Status == ledger.Waiting && (c.options.Shadow || c.runsFor[o.ID]%31 == 0) && c.runsFor[o.ID]%5 == c.now%5:
			c.bind(o.ID, o.Demand, slices.Repeat([]string{fmt.Sprint("n", c.now%7)}, o.Count))
		default:
			return answer.Status != ledger.Waiting
		}
		return true
	})
}

func TestMirror(t *testing.T) {
	for name, c := range map[string]struct {
		options      service.Options
		restartEvery int
	}{
		"gate":     {service.Options{}, 1000},
		"pinned":   {service.Options{SeatsHeeded: true}, 1000},
		"shadow":   {service.Options{Shadow: true}, 1000},
		"restarts": {service.Options{}, 61},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plane := &controlPlane{server: newServer(t, nodes, c.options), endsAt: map[string]int{}, runsFor: map[string]int{}}
			plane.options.Mirror = plane
			for i := range 7 {
				shape := &ledger.Shape{Capacity: amounts(16, 48, float64(4*(i%2))), Labels: map[string]string{"zone": []string{"a", "b"}[i%2]}}
				plane.nodes = append(plane.nodes, mirror.Node{Name: fmt.Sprint("n", i), Shape: shape, Open: true})
			}
			for i, j := range history(4, 250, 1.1) {
				if i%c.restartEvery == 0 {
					plane.restart()
				}
				plane.moveTo(j.arrival)
				plane.now, plane.runsFor[j.id] = j.arrival, j.lifetime
				pending := mirror.Pending{ID: j.id, Order: j.order()}
				pending.Patience, pending.ExpiresAfter = cluster.Forever, cluster.Day
				switch {
				case i%40 == 0:
					node := &plane.nodes[3]
					node.Open, node.Shape = i%80 == 0, &ledger.Shape{Capacity: amounts(float64(16+i/40), 48, 4), Labels: node.Shape.Labels}
					must(plane.Follow(t.Context(), mirror.Changes{Nodes: plane.nodes[3:4]}))
				case i%13 == 0:
					plane.bind(j.id, amounts(1, 1, 0), []string{fmt.Sprint("n", i%7)})
				default:
					plane.waiting = append(plane.waiting, pending)
				}
				plane.sync()
			}
			check(t, plane.transcript())
		})
	}
}
