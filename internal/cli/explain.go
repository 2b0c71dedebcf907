package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
)

func newExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain POLICY",
		Short:   "Put a policy file into words",
		Long:    "Show what a policy file was trained for, what it earned, and the rule that it follows.",
		Example: "  usher train reference --out policy.json\n  usher explain policy.json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !isFile(args[0]) {
				return fault.Usage("explain takes one policy file", "write one with: usher train SCENARIO --out policy.json")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readPolicyFile(cmd, args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), report.Explanation(file))
			return err
		},
	}
}
