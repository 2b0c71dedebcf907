package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/ingest"
	"github.com/usher/usher/internal/admission/workload"
)

func newConvertCommand() *cobra.Command {
	var flags traceFlags
	var clusterPath string
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Write a history as usher's trace CSV",
		Long: `Convert reads a history (any CSV, Slurm's sacct -P, the Standard Workload Format or
kubectl get pods -o json; plain or gzip; - for standard input) and writes usher's CSV to
standard output. Backtest reads the same files directly, so use this to see how it reads them.`,
		Example: `  sacct -a -X -P -S 2024-01-01 --format=JobID,Account,Submit,Start,Elapsed,AllocTRES | usher convert -
  usher convert billing.csv --map id=vm,arrival=created,end=deleted,cpu=vcpus,memory=ram:Mi`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return interruptible(cmd.Context(), func() error { return convert(cmd, args[0], clusterPath, &flags) })
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&clusterPath, "cluster", "", "a cluster `FILE`, to choose the resources and fill in prices and known types")
	return cmd
}

func convert(cmd *cobra.Command, path, clusterPath string, flags *traceFlags) (err error) {
	var scenario *workload.Scenario
	if clusterPath != "" {
		var notices []string
		if scenario, notices, err = config.LoadWithNotices(clusterPath); err != nil {
			return err
		}
		for _, notice := range notices {
			_, _ = fmt.Fprintln(cmd.ErrOrStderr(), notice) // a lost notice must not lose the result
		}
	}
	trace, summary, err := flags.readWithSummary(cmd, path, scenario)
	if err != nil {
		return err
	}
	return ingest.WriteAsRead(cmd.OutOrStdout(), trace, summary)
}
