package kueue

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	orders "github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/mirror"
)

// onlyTheDear refuses those that pay under 2 an hour.
type onlyTheDear struct{ policy.AdmitAll }

func (onlyTheDear) Admit(_ *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return r.PricePerHour >= 2
}

func TestTheAdmissionPolicyHoldsOnlyUnderTheObjectiveRevenue(t *testing.T) {
	spec := &cluster.Spec{Resources: []string{"gpu"}, Pools: []cluster.Pool{{Name: "cohort", Count: 1, Capacity: cluster.Vector{4 * cluster.Unit}}}}
	for _, c := range []struct {
		discipline   orders.Discipline
		pricePerHour float64
		refused      bool
	}{{orders.Revenue, 1, true}, {orders.Revenue, 3, false}, {orders.Slowdown, 1, false}} {
		d := newRig(t, "").Decider
		d.Server.Service.Discipline = c.discipline
		outlook := &mirror.Outlook{Scheduler: scheduler.New(scheduler.Config{Cluster: spec, Policy: onlyTheDear{}, Discipline: c.discipline})}
		r := &cluster.Request{Type: &cluster.Name{}, Demand: cluster.Vector{cluster.Unit}, Count: 1, PricePerHour: c.pricePerHour, Patience: cluster.Forever}
		if got := d.adviceFor(outlook, r, 0.25); got.refused != c.refused || got.outlook == nil {
			t.Errorf("%+v gets %+v", c, got)
		}
	}
}

func TestAWorkloadThatThePolicyRefusesKeepsItsGate(t *testing.T) {
	r := newRig(t, "")
	r.set("cheap", 1, minute, gated, "")
	r.look()
	r.get("cheap").planned.Refused = true
	r.expect(both)
	r.get("cheap").planned.Refused = false
	r.expect(both, "jobs cheap no admission-gated-by")
}
