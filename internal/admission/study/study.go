// Package study answers the questions that are asked offline: it fits a scenario or a trace to the user's settings,
// lines the chosen policies up against their baselines, and runs them.
package study

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/progress"
)

// Settings are those that every study has.
type Settings struct {
	choice.Settings
	Seed           numeric.Seed
	Patience       cluster.Millis // of the requests that give none
	KnownLifetimes bool
	Nodes          *int      // resizes a cluster of one pool, if set
	Log            io.Writer // takes notices and progress
}

func (s *Settings) notify(notices ...string) {
	for _, notice := range notices {
		fmt.Fprintln(s.Log, notice)
	}
}

// noteIfNobodyWaits tells a user who has chosen how to serve a queue that there will be none.
func (s *Settings) noteIfNobodyWaits(somebodyWaits bool, names ...string) {
	if !somebodyWaits && s.OrdersQueue(names...) {
		s.notify("notice: no request has patience, so nothing waits; add --patience forever")
	}
}

// Resize returns the scenario on s.Nodes. Its arrival rates scale along, unless a trace gives the demand.
func (s *Settings) Resize(scenario *workload.Scenario, hasTrace bool) (*workload.Scenario, error) {
	if s.Nodes == nil {
		return scenario, nil
	}
	nodes := *s.Nodes
	spec := scenario.Cluster
	if len(spec.Pools) != 1 {
		return nil, fault.Usage(fmt.Sprintf("--nodes resizes a cluster of one pool, and this one has %d", len(spec.Pools)),
			"change the counts in the cluster file instead")
	}
	most := cluster.Amount(cluster.MaxNodes)
	for _, amount := range spec.Pools[0].Capacity {
		most = min(most, cluster.MaxTotal/max(amount, 1))
	}
	if nodes < 1 || cluster.Amount(nodes) > most {
		return nil, fault.Usage(fmt.Sprintf("--nodes %d is out of range", nodes), fmt.Sprintf("give 1 to %d", int64(most)))
	}
	if headroom := scenario.Terms.HeadroomNodes; headroom >= nodes {
		return nil, fault.Usage(fmt.Sprintf("headroom_nodes is %d, which leaves no node of %d to use", headroom, nodes),
			"give more --nodes, or lower headroom_nodes")
	}
	resized := scenario.WithNodes(nodes)
	resized.Offers = scenario.Offers
	if hasTrace {
		resized.Types = scenario.Types
	}
	return resized, nil
}

// adjustTypes gives the types of a scenario the patience and the knowledge of lifetimes that were asked for.
func (s *Settings) adjustTypes(scenario *workload.Scenario) {
	for i := range scenario.Types {
		r := &scenario.Types[i].Request
		r.Patience = cmp.Or(r.Patience, s.Patience)
	}
	if s.KnownLifetimes {
		scenario.DeclareLifetimes()
	}
}

// TermsWarnings tells of terms that no policy could keep, where the file's rates are only a guess at the demand.
func TermsWarnings(s *workload.Scenario) []string {
	if conflict := terms.Check(s); conflict != nil {
		return []string{"At the cluster file's rates, " + page.Inert(conflict.Cause()) + "; " + conflict.Fix() + "."}
	}
	return nil
}

// Costing says whether to pay for the runs that measure what the promises cost.
type Costing int

// The ways to ask. Only CostsAsked is told when there is nothing to measure.
const (
	NoCosts Costing = iota
	CostsIfAny
	CostsAsked
)

func (s *Settings) wantsCosts(costing Costing, p *choice.Policy) bool {
	promised := len(p.Scenario.Terms.Promises) > 0
	switch {
	case costing != CostsAsked:
	case !promised:
		s.notify("notice: there is no max_rejected_share, so --promise-costs has nothing to measure")
	case p.IsBaseline:
		s.notify("notice: " + p.Name + " does not heed promises, so --promise-costs has nothing to measure")
	}
	return costing != NoCosts && promised && !p.IsBaseline
}

// Plan fits the problem to the settings, and solves it. The name is that of its scenario or trace, for errors.
func (s *Settings) Plan(ctx context.Context, name string, problem plan.Problem, budget float64) (report.Planning, error) {
	if problem.Trace == nil {
		s.adjustTypes(problem.Scenario)
	} else if err := (backtest.Adjustments{Patience: s.Patience, KnownLifetimes: s.KnownLifetimes}).Apply(problem.Trace); err != nil {
		return report.Planning{}, err
	}
	s.notify(EvictionNotices(problem.Scenario, problem.Trace)...)
	line := progress.New(s.Log, "planning")
	defer line.Done()
	options := plan.Options{Placement: s.AutoPlacement(problem.Scenario.WithOffers()), Seed: s.Seed, Budget: budget, Progress: line.Status}
	result, err := plan.Make(ctx, problem, options)
	if fault.IsInput(err) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return report.Planning{Result: result}, err
}
