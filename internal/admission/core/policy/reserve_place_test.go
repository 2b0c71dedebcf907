package policy_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
)

func TestSeating(t *testing.T) {
	var names cluster.Names
	ask := func(cores, memory int, declared cluster.Millis) *cluster.Request {
		return &cluster.Request{Type: names.Intern("a"), Demand: append(cpu(cores), cpu(memory)...), Count: 1, DeclaredLifetime: declared}
	}
	spec := &cluster.Spec{Resources: []string{"cpu", "memory"}, Pools: []cluster.Pool{{Name: "node", Count: 2, Capacity: ask(10, 10, 0).Demand}}}
	for _, test := range []struct {
		name    string
		seating policy.Seating
		running [2]*cluster.Request
		request *cluster.Request
	}{
		{"memory goes where memory is spare", policy.Seating{Mix: []float64{10, 10}, Balance: 4}, [2]*cluster.Request{ask(2, 7, 0), ask(6, 1, 0)}, ask(1, 3, 0)},
		{"a long request joins a long one", policy.Seating{Alignment: 0.3}, [2]*cluster.Request{ask(6, 6, cluster.Hour), ask(5, 5, cluster.Day)}, ask(1, 1, cluster.Day)},
	} {
		t.Run(test.name, func(t *testing.T) {
			// Plain placement takes the fuller node-0.
			for want, seating := range []policy.Seating{{}, test.seating} {
				rule := policy.Reserve{Prices: []float64{1, 1}, Tiers: []policy.Tier{{}}, StayHours: 1, StayPerDeclaredHour: 0.5, Seating: seating}
				s := schedulertest.New(spec, rule.New(), nil)
				for node, r := range test.running {
					s.Occupy(place.NodeID(node), r)
				}
				s.End(0, s.Occupy(0, ask(1, 1, 99*cluster.Day))) // leaves no trace
				if answer := s.Ask(0, test.request); int(answer.Seats[0].Node) != want {
					t.Errorf("with %+v: %s, want node-%d", seating, answer.Why, want)
				}
			}
		})
	}
}
