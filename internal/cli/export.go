package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/export"
	"github.com/usher/usher/internal/fault"
)

func newExportCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export POLICY",
		Short: "Write a policy file as a CEL expression",
		Long: "Write a policy from the threshold, tree or auto method as an expression in the Common Expression Language,\n" +
			"with the variables that it needs, so that another engine can decide without usher.",
		Example: "  usher train reference --load 1.4 --method threshold --out policy.json\n  usher export policy.json > admit.cel",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !isFile(args[0]) {
				return fault.Usage("export takes one policy file", "write one with: usher train SCENARIO --method threshold --out policy.json")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readPolicyFile(cmd, args[0])
			if err != nil {
				return err
			}
			rule, err := export.CEL(file)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), rule)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), rule.Text())
			return err
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
