package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/fault"
)

type trainFlags struct {
	scenarioFlags
	resultFiles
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
		Args: oneArgument("scenario", "reference --out policy.json"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.register(cmd)
	jsonFlag(cmd, &f.json)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write the policy to this `FILE`")
	flags.StringVar(&f.job.Method, "method", choice.Auto, "the `METHOD` to learn by")
	flags.StringVar(&f.job.Variant, "variant", "", "the method's `VARIANT`")
	flags.StringSliceVar(&f.job.Features, "features", nil, "the method's `FEATURES`, separated by commas")
	flags.Float64Var(&f.job.Discount, "discount", 0, "the discount `FACTOR` γ for each hour (default: 0.99 for exact, else the method's own)")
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
	if err := f.check(cmd); err != nil {
		return err
	}
	defer f.discard()
	out, err := f.create("out", f.out)
	if err != nil {
		return err
	}
	scenario, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	result, err := f.simulator.Train(cmd.Context(), scenario, f.job, f.out)
	if err != nil {
		return err
	}
	data, err := result.File.Encode()
	if err != nil {
		return err
	}
	_, _ = out.Write(data) // commit reports what went wrong
	stdout, err := f.commit(cmd)
	if err != nil {
		return err
	}
	return printResult(stdout, result, f.json)
}
