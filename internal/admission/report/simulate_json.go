package report

import (
	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
)

// SimulationJSON is what usher simulate --json prints. Revenues are per node-hour.
type SimulationJSON struct {
	Policy string `json:"policy"`
	OutcomeJSON
	AdmitAll         OutcomeJSON        `json:"admit_all"`
	OverAdmitAll     numeric.Interval   `json:"over_admit_all"`
	UpperBound       float64            `json:"upper_bound"`
	Nodes            int                `json:"nodes"`
	LoadFactor       float64            `json:"load_factor"`
	BindingResources []string           `json:"binding_resources"`
	Accuracy         float64            `json:"accuracy"`
	AccuracyReached  bool               `json:"accuracy_reached"`
	Replications     int                `json:"replications"`
	WarmUpHours      float64            `json:"warm_up_hours"`
	Events           int64              `json:"events"`
	FCFSWaits        *account.Breakdown `json:"fcfs_waits,omitempty"`
	PromiseCosts     *terms.Costs       `json:"promise_costs,omitempty"`
}

// OutcomeJSON is one policy's part of a SimulationJSON.
type OutcomeJSON struct {
	Revenue       numeric.Interval   `json:"revenue_per_node_hour"`
	RevenueByType map[string]float64 `json:"revenue_by_type"`
	RejectedShare map[string]float64 `json:"rejected_share"`
	Utilisation   map[string]float64 `json:"utilisation"`
	Waits         *account.Breakdown `json:"waits,omitempty"`
	// Evicted is per node-hour, and EvictedShare of the evictable requests that were admitted.
	Evicted      float64 `json:"evicted"`
	EvictedShare float64 `json:"evicted_share"`
	terms.Outcome
}

// JSON returns the result for scripts.
func (s Simulation) JSON() SimulationJSON {
	load, _ := s.Scenario.LoadFactor()
	return SimulationJSON{
		Policy: s.Name, OutcomeJSON: s.outcomeJSON(s.chosen()),
		AdmitAll: s.outcomeJSON(&s.Policies[0]), OverAdmitAll: s.chosen().OverFirst,
		UpperBound: s.UpperBound, Nodes: s.Scenario.Cluster.Nodes(), LoadFactor: load, BindingResources: s.binding(),
		Accuracy: s.Accuracy, AccuracyReached: s.Accurate(),
		Replications: s.Replications, WarmUpHours: s.Plan.WarmUp.Hours(), Events: s.Events(), FCFSWaits: s.fcfsWaits(), PromiseCosts: s.Costs,
	}
}

func (s Simulation) outcomeJSON(o *sim.Outcome) OutcomeJSON {
	out := OutcomeJSON{
		Revenue: o.Revenue, Waits: waitsOf(o), Outcome: o.Terms, Evicted: o.Evicted, EvictedShare: o.EvictedShare,
		RevenueByType: map[string]float64{}, RejectedShare: map[string]float64{}, Utilisation: map[string]float64{},
	}
	for i, outcome := range o.Types {
		name := s.Scenario.Types[i].Name()
		out.RevenueByType[name], out.RejectedShare[name] = outcome.Revenue, outcome.RejectedShare
	}
	for j, name := range s.Scenario.Cluster.Resources {
		out.Utilisation[name] = o.Utilisation[j]
	}
	return out
}
