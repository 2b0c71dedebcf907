package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
)

// A limit is the range of a numeric flag.
type limit struct {
	flag               string
	value, least, most float64
	fix                string
}

func checkLimits(cmd *cobra.Command, limits []limit) error {
	for _, l := range limits {
		if cmd.Flags().Changed(l.flag) && !(l.value >= l.least && l.value <= l.most) {
			return fault.Usage(fmt.Sprintf("--%s %v is out of range", l.flag, cmd.Flag(l.flag).Value), l.fix)
		}
	}
	return nil
}

// oneArgument checks the arguments of a command that takes one file. The example is of its arguments.
func oneArgument(what, example string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fault.Usage(cmd.Name()+" takes one "+what, "name its file, or try: usher "+cmd.Name()+" "+example)
		}
		return nil
	}
}
