package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/fault"
)

// maxCompared keeps the table of every pair within reason.
const maxCompared = 50

func newCompareCommand() *cobra.Command {
	var f scenarioFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare SCENARIO POLICY...",
		Short: "Put policies side by side, with an interval on each difference",
		Long: `Simulate a scenario under several policies and under admit-all, all on the same requests,
and show what each earns, how sure each difference is, and whom each rejects.

A POLICY is ` + choice.Names() + `.`,
		Example: `  usher compare reference auto basis.json tree.json
  usher compare scenario.yaml old.json new.json --load 1.2`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 || len(args) > 1+maxCompared {
				return fault.Usage(fmt.Sprintf("compare takes a scenario and 1 to %d policies", maxCompared), "try: usher compare reference auto")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			policies, err := f.lineUp(cmd, args[0], args[1:]...)
			if err != nil {
				return err
			}
			result, err := f.simulator.Compare(cmd.Context(), policies)
			if err != nil {
				return err
			}
			printNotices(cmd, result.Warnings())
			return printResult(cmd.OutOrStdout(), result, asJSON)
		},
	}
	f.register(cmd)
	f.objectiveFlag(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}
