package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flag that is missing from outputFlags would be taken for an input, and could overwrite anything.
func TestEveryFlagThatWritesAFileIsChecked(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			meaning, usage := pflag.UnquoteUsage(flag)
			if slices.Contains(pathMeanings, meaning) && strings.Contains(usage, "write ") && !slices.Contains(outputFlags, flag.Name) {
				t.Errorf("%s --%s is not in outputFlags", cmd.CommandPath(), flag.Name)
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(New())
}
