package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/report"
)

func newExplainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain POLICY",
		Short:   "Describe a policy file in words",
		Long:    "Show what a policy file was trained for, what it earned, and the rule that it follows.",
		Example: "  usher train reference --out policy.json\n  usher explain policy.json",
		Args:    onePolicyFile("--out policy.json"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readPolicyFile(cmd, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), file.Summary())
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), report.Explanation(file))
			return err
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
