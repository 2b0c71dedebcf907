package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/replay/sim"
)

func costsFlag(cmd *cobra.Command, wanted *bool) {
	cmd.Flags().BoolVar(wanted, "promise-costs", false, "run again without each promise, and with looser and stricter ones (default: with --report)")
}

// wantsCosts reports whether to pay for the runs that cost the promises.
func wantsCosts(cmd *cobra.Command, flag, hasReport bool, c choice) bool {
	switch {
	case !cmd.Flags().Changed("promise-costs"):
		flag = hasReport
	case flag && len(c.scenario.Terms.Promises) == 0:
		cmd.PrintErrln("notice: there is no max_rejected_share, so --promise-costs has nothing to measure")
	case flag && c.plain:
		cmd.PrintErrf("notice: %s does not heed promises, so --promise-costs has nothing to measure\n", c.name)
	}
	return flag && len(c.scenario.Terms.Promises) > 0 && !c.plain
}

// simulateCosts measures the chosen policy under variants of the promises. A policy file stays as
// it is. auto is trained afresh for each, the promises as they are included, on a smaller budget.
func (f *simulateFlags) simulateCosts(cmd *cobra.Command, chosen choice, measured *sim.Comparison) (*terms.Costs, error) {
	const budget, rougher = auto.DefaultBudget / 12, 2
	outcome := measured.Policies[len(measured.Policies)-1].Terms
	return terms.MeasureCosts(chosen.scenario.Terms, outcome, func(variants []workload.Terms) ([]terms.Run, error) {
		policies := make([]choice, len(variants))
		for i, variant := range variants {
			s := *chosen.scenario
			s.Terms = variant
			policies[i] = chosen
			if policies[i].scenario = &s; f.policy != autoPolicy || f.refusesNothing(f.policy) {
				continue
			}
			options := train.Options{Placement: autoPlacement(cmd, f.placement, &s), Seed: f.seed, Budget: budget}
			trained, err := runTraining(cmd, &s, train.Job{Method: autoPolicy, Options: options})
			if err != nil {
				return nil, err
			}
			policies[i].rule = trained.Rule
		}
		options := f.options()
		options.Accuracy = rougher * measured.Accuracy
		c, err := measure(cmd.Context(), cmd, chosen.scenario, policies, options)
		if err != nil {
			return nil, err
		}
		runs := make([]terms.Run, len(policies))
		for i := range runs {
			o := &c.Policies[i]
			runs[i] = terms.Run{Revenue: o.Revenue.Mean - o.Terms.Penalties, Outcome: o.Terms, HalfWidth: new(c.NetDifference(i, 0).HalfWidth())}
			if bound := lp.NetBound(policies[i].scenario); !bound.Infeasible {
				runs[i].Bound = new(bound.RevenuePerHour / float64(c.Scenario.Cluster.Nodes()))
			}
		}
		return runs, nil
	})
}

// backtestCosts replays the trace under variants of the terms, which gave result.
func backtestCosts(promised workload.Terms, result *backtest.Result, replay func(label string, promised workload.Terms) (*backtest.Result, error)) (*terms.Costs, error) {
	return terms.MeasureCosts(promised, result.Outcome.Outcome, func(variants []workload.Terms) (runs []terms.Run, err error) {
		for i, variant := range variants {
			replayed := result
			if i > 0 {
				if replayed, err = replay(fmt.Sprintf("costing the promises, replay %d of %d", i, len(variants)-1), variant); err != nil {
					return nil, err
				}
			}
			runs = append(runs, terms.Run{Revenue: replayed.Revenue - replayed.Penalties, Outcome: replayed.Outcome.Outcome})
		}
		return runs, nil
	})
}
