package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/adapter/slurm"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

type slurmFlags struct {
	serviceFlags
	options slurm.Options
}

func newSlurmCommand() *cobra.Command {
	var f slurmFlags
	cmd := &cobra.Command{
		Use:   "slurm",
		Short: "Order the queue of a Slurm cluster, beside its own scheduler",
		Long: `Follow a Slurm cluster through its own commands, and set the site factors of waiting jobs so that those
expected to be brief start sooner, and none waits too long. Slurm goes on enforcing limits, fair share and placement.

To try it, use --shadow. That needs no privileges, changes nothing, and predicts the gain from the accounting history:
see usher status, or the dashboard at the address of --listen. To go live, run it as a Slurm Operator.

A stop by Ctrl-C or SIGTERM removes every factor that usher set. After a crash, usher slurm reset does.`,
		Example: `  usher slurm --shadow
  usher slurm --data /var/lib/usher-slurm
  usher status 4711`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.Int64Var(&f.options.Cap, "cap", 0, "add at most so many `POINTS` to a priority (default: less than any step between partitions or QOS)")
	durationFlag(flags, &f.options.Interval, "interval", 0, "read the queue every `DURATION`, or less often while that is slow (default: half of bf_interval)")
	flags.Float64Var(&f.options.WritesPerSecond, "write-rate", slurm.DefaultWritesPerSecond, "send Slurm at most `N` updates a second")
	flags.StringVar(&f.objective, "objective", "slowdown", "the `AIM` of the order; under Slurm there is only slowdown")
	flags.Uint64Var((*uint64)(&f.config.Service.Seed), "seed", 1, "the `SEED` of all that is random")
	f.registerServer(cmd)
	cmd.Flag("shadow").Usage = "change nothing, and predict what usher's order would gain"
	cmd.Flag("data").Usage = "keep the ledger, and the record of the factors that usher has set, in this `FOLDER`"
	cmd.AddCommand(newSlurmResetCommand())
	return cmd
}

func (f *slurmFlags) run(cmd *cobra.Command) (err error) {
	o := f.options
	switch {
	case spelling.Fold(f.objective) != "slowdown":
		return fault.Usage("--objective "+spelling.Quote(f.objective)+" does not apply under Slurm, where no job has a price", "leave it out")
	case cmd.Flags().Changed("cap") && (o.Cap < 1 || o.Cap > model.MaxCap):
		return fault.Usage(fmt.Sprintf("--cap must be from 1 to %d", model.MaxCap), "to set no factor, use --shadow")
	case cmd.Flags().Changed("interval") && (o.Interval < 100*time.Millisecond || o.Interval > time.Hour):
		return fault.Usage("--interval must be from 0.1s to 1h", "write it as 30s or 2m")
	case !(o.WritesPerSecond > 0 && o.WritesPerSecond <= 1000):
		return fault.Usage("--write-rate must be above 0 and at most 1000", "")
	}
	f.remember = cmp.Or(f.retention, "0") // so that usher status knows a job for as long as the ledger does
	o.Server, err = f.serverConfig(cmd)
	if err != nil {
		return err
	}
	return slurm.Run(cmd.Context(), o)
}

func newSlurmResetCommand() *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Remove the site factors that a killed usher has left, and no other",
		Long: `Set back to 0 each site factor that usher has recorded as its own. It reads the record in --data,
and that of the last usher slurm which this user ran on this machine.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkNotEmpty(cmd, "data"); err != nil {
				return err
			}
			removed, err := slurm.Reset(cmd.Context(), folder)
			if err == nil || removed > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Removed usher's site factor from %s.\n", spelling.Counted(removed, "job"))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&folder, "data", defaultDataFolder, "the data `FOLDER` of the usher that set them")
	return cmd
}
