package cli

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/export"
	"github.com/usher/usher/internal/safefile"
)

func newExportCommand() *cobra.Command {
	var out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export POLICY",
		Short: "Write a policy file as a CEL expression",
		Long: "Write a policy from the threshold, tree or auto method as an expression in the Common Expression Language,\n" +
			"with the variables that it needs, so that another scheduler can decide without usher.",
		Example: "  usher train reference --load 1.4 --method threshold --out policy.json\n  usher export policy.json --out admit.cel",
		Args:    onePolicyFile("--method threshold --out policy.json"),
		RunE:    func(cmd *cobra.Command, args []string) error { return exportPolicy(cmd, args[0], out, asJSON) },
	}
	cmd.Flags().StringVar(&out, "out", "-", "write to this `FILE`; - is standard output")
	jsonFlag(cmd, &asJSON)
	cmd.Flag("json").Usage = "write one JSON object, with the expression and its variables"
	return cmd
}

func exportPolicy(cmd *cobra.Command, path, outPath string, asJSON bool) error {
	out, err := safefile.Create(outPath)
	if err != nil {
		return err
	}
	defer out.Discard()
	file, err := readPolicyFile(cmd, path)
	if err != nil {
		return err
	}
	rule, err := export.CEL(file)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(out, rule)
	} else {
		_, err = out.WriteString(rule.Text())
	}
	if err != nil {
		return err
	}
	return out.Commit()
}
