package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/seating/dispatcher"
)

// The flags that name what a command writes. Any other that takes a path names what it reads.
var (
	outputFlags  = []string{"out", "report", "decisions", "save-policy", "joblog"}
	pathMeanings = []string{"FILE", "FILES", "PATH", "FOLDER", "POLICY"} // as the help calls a flag's value
)

// writesArgument annotates a command whose argument is an output. Its value is the argument's default.
const writesArgument = "writes its argument"

// filesOf finds a command's files in its flags and arguments, so that no command has to list them.
func filesOf(cmd *cobra.Command, args []string) safefile.Plan {
	plan := safefile.Plan{IsDataFolder: ledger.IsDataFolder}
	if fallback, writes := cmd.Annotations[writesArgument]; writes {
		plan.Outputs = []string{cmp.Or(append(slices.Clone(args), fallback)...)}
	} else {
		plan.Inputs = slices.Clone(args)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		paths := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			paths = list.GetSlice()
		}
		switch meaning, _ := pflag.UnquoteUsage(flag); {
		case slices.Contains(outputFlags, flag.Name):
			plan.Outputs = append(plan.Outputs, paths...)
		case flag.Name == "fetch":
			plan.Updates = paths
		case flag.Name == "data":
			plan.Inputs = append(plan.Inputs, ledger.Files(cmp.Or(paths[0], defaultDataFolder))...)
		case flag.Name == "hosts" && paths[0] == "":
			path, _ := dispatcher.DefaultHostsFile()
			plan.Inputs = append(plan.Inputs, path)
		case flag.Name == "background": // files, or folders of them
			plan.Inputs, plan.Folders = append(plan.Inputs, paths...), append(plan.Folders, paths...)
		case slices.Contains(pathMeanings, meaning):
			plan.Inputs = append(plan.Inputs, paths...)
		}
	})
	// What a job does with its own arguments and streams is the user's business.
	plan.Prints = cmd.Name() != "run"
	return plan
}
