package cli

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// A user who is out of time gets a rough measurement, or none where even that takes too long.
const (
	briefEvents = 2_000_000
	briefTime   = 2 * time.Second
)

type trainFlags struct {
	scenarioFlags
	job train.Job
	out string
}

func newTrainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train SCENARIO --out FILE",
		Short: "Learn a policy for a model of the demand, and save it",
		Long: `Learn whom to admit in a scenario, measure the policy against admit-all on fresh seeds,
and write it to a file for simulate, compare and backtest. Ctrl-C keeps the best policy so far.

SCENARIO is a file such as usher init writes, or "reference" for the cloud of Feldman et al.

Methods:` + methodHelp(),
		Example: `  usher train reference --load 1.4 --out policy.json
  usher train scenario.yaml --method threshold --time-limit 30s --out policy.json`,
		Args: oneScenario("usher train reference --out policy.json"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write the policy to this `FILE`")
	flags.StringVar(&f.job.Method, "method", autoPolicy, "the `METHOD` to learn by")
	flags.StringVar(&f.job.Variant, "variant", "", "the method's `VARIANT`")
	flags.StringSliceVar(&f.job.Features, "features", nil, "the method's `FEATURES`, separated by commas")
	flags.Float64Var(&f.job.Discount, "discount", 0, "the `FACTOR` γ: what a reward an hour from now counts for (default: 0.99 for exact, else the method's own)")
	flags.IntVar(&f.job.Rank, "rank", 0, "for threshold, watch the `N`-th least utilised node (default: the method's choice)")
	flags.Float64Var(&f.job.Budget, "budget", 0, "train on about this many simulated `EVENTS`, such as 2e8 (default: the method's own)")
	durationFlag(flags, &f.job.TimeLimit, "time-limit", 0, "stop after this `DURATION`, such as 90s or 5m, and keep the best policy so far")
	return cmd
}

func methodHelp() string {
	var help strings.Builder
	for _, m := range train.Methods {
		fmt.Fprintf(&help, "\n  %-16s %s", m.Name, m.Summary)
		if len(m.Variants) > 0 {
			fmt.Fprintf(&help, "\n%21s--variant %s", "", strings.Join(m.Variants, "|"))
		}
		if len(m.Features) > 0 {
			fmt.Fprintf(&help, "\n%21s--features %s", "", strings.Join(m.Features, ","))
		}
	}
	return help.String()
}

func (f *trainFlags) check(cmd *cobra.Command) error {
	err := checkLimits(cmd, []limit{
		{"budget", f.job.Budget, 1, 1e15, "give a count of events from 1 to 1e15, such as 2e8"},
		{"discount", f.job.Discount, math.SmallestNonzeroFloat64, math.Nextafter(1, 0), "give a factor above 0 and below 1, such as 0.99"},
		{"rank", float64(f.job.Rank), 1, cluster.MaxNodes, "give 1 for the least utilised node, 2 for the next, and so on"},
	})
	if err != nil {
		return err
	}
	if err := f.job.Check(); err != nil {
		return err
	}
	if f.out == "" {
		return fault.Usage("train needs a file to write the policy to", "add --out policy.json")
	}
	return nil
}

func (f *trainFlags) run(cmd *cobra.Command, path string) error {
	f.job.Placement, f.job.Seed = f.placement, f.seed
	if err := f.check(cmd); err != nil {
		return err
	}
	files := resultFiles{json: f.json}
	defer files.discard()
	out, err := files.create("out", f.out)
	if err != nil {
		return err
	}
	scenario, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	result, err := f.train(cmd, scenario)
	if err != nil {
		return err
	}
	data, err := result.File.Encode()
	if err != nil {
		return err
	}
	_, _ = out.Write(data) // commit reports what went wrong
	stdout, err := files.commit(cmd)
	if err != nil {
		return err
	}
	return printResult(stdout, result, f.json)
}

// train learns the policy and, as far as time allows, measures it.
func (f *trainFlags) train(cmd *cobra.Command, s *workload.Scenario) (report.Training, error) {
	started := time.Now()
	if spelling.Fold(f.job.Method) == autoPolicy {
		f.job.Placement = autoPlacement(cmd, f.placement, s)
	}
	trained, err := runTraining(cmd, s, f.job)
	if err != nil {
		return report.Training{}, err
	}
	result := report.Training{File: &policyfile.File{Name: f.out, Scenario: s, Rule: trained.Rule, Training: policyfile.Training{
		Method: trained.Method, Seed: f.seed, CutShort: trained.CutShort, Terms: policyfile.TermsOf(s),
		Options: policyfile.Options{
			Placement: trained.Placement, Budget: trained.Budget, Variant: trained.Variant,
			Features: trained.Features, Discount: trained.Discount, Rank: trained.Rank,
		},
	}}}
	c := f.measureInTime(cmd, s, []choice{baseline(s), {rule: trained.Rule, scenario: s}}, started)
	if c != nil {
		outcome := &c.Policies[1]
		result.File.Measured = &policyfile.Measured{
			Revenue: outcome.Revenue, AdmitAll: c.Policies[0].Revenue, OverAdmitAll: outcome.OverFirst, UpperBound: c.UpperBound,
		}
		result.Simulation = &report.Simulation{Comparison: c, Name: trained.Method}
	}
	return result, nil
}

// measureInTime measures in full unless Ctrl-C or the time limit comes first, and then briefly.
// It returns nil where there is no time for that either.
func (f *trainFlags) measureInTime(cmd *cobra.Command, s *workload.Scenario, policies []choice, started time.Time) *sim.Comparison {
	ctx, options := cmd.Context(), f.options()
	if f.job.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, started.Add(f.job.TimeLimit))
		defer cancel()
	}
	if c, err := measure(ctx, cmd, s, policies, options); err == nil {
		printNotices(cmd, report.Simulation{Comparison: c, Name: f.job.Method}.Warnings())
		return c
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefTime)
	defer cancel()
	options.MaxEvents = min(options.MaxEvents, briefEvents)
	c, err := measure(ctx, cmd, s, policies, options)
	if err != nil {
		return nil
	}
	cmd.PrintErrln("There was time only for a rough measurement; usher simulate --policy FILE makes a full one.")
	return c
}
