package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
)

// maxCompared keeps the table of every pair within reason.
const maxCompared = 50

func newCompareCommand() *cobra.Command {
	var f scenarioFlags
	cmd := &cobra.Command{
		Use:   "compare SCENARIO POLICY...",
		Short: "Put policies side by side, with an interval on each difference",
		Long: `Simulate a scenario under several policies and under admit-all, all on the same requests,
and show what each earns, how sure each difference is, and whom each rejects.

A POLICY is ` + policyChoices() + `.`,
		Example: `  usher compare reference auto basis.json tree.json
  usher compare scenario.yaml old.json new.json --load 1.2`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 || len(args) > 1+maxCompared {
				return fault.Usage(fmt.Sprintf("compare takes a scenario and 1 to %d policies", maxCompared), "try: usher compare reference auto")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return compare(cmd, &f, args[0], args[1:]) },
	}
	f.register(cmd)
	f.objectiveFlag(cmd)
	return cmd
}

func compare(cmd *cobra.Command, f *scenarioFlags, path string, names []string) error {
	scenario, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	policies, err := f.lineUp(cmd, scenario, names...)
	if err != nil {
		return err
	}
	f.noteIfNobodyWaits(cmd, sim.HasPatience(scenario.Types), names...)
	var result report.Comparison
	if result.Comparison, err = measure(cmd.Context(), cmd, scenario, policies, f.options()); err != nil {
		return err
	}
	for _, p := range policies {
		result.Names = append(result.Names, p.name)
	}
	printNotices(cmd, result.Warnings())
	return printResult(cmd.OutOrStdout(), result, f.json)
}
