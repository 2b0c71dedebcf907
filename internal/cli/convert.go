package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/sacct"
	"github.com/usher/usher/internal/safefile"
)

func newConvertCommand() *cobra.Command {
	flags := traceFlags{keepStrays: true} // so that converting loses no row
	var clusterPath, outPath string
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Write a history as usher's trace CSV",
		Long: `Convert reads a history (a text file, compressed or not, or .xlsx; - for standard input) and writes it as usher's CSV.
Backtest reads the same files directly, so use this to see how it reads them. The formats are:

` + ingest.DescribeFormats(),
		Example: `  ` + strings.Replace(sacct.ExportCommand, "START", "2024-01-01", 1) + ` | usher convert -
  usher convert billing.csv --map id=vm,arrival=created,end=deleted,cpu=vcpus,memory=ram:Mi,total_price=amount --out trace.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if outPath == "" {
				return interruptible(cmd.Context(), func() error { return convert(cmd, cmd.OutOrStdout(), args[0], clusterPath, &flags) })
			}
			out, err := safefile.Create(outPath)
			if err != nil {
				return err
			}
			defer out.Discard()
			if err := interruptible(cmd.Context(), func() error { return convert(cmd, out, args[0], clusterPath, &flags) }); err != nil {
				return err
			}
			return out.Commit()
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&clusterPath, "cluster", "", "a cluster `FILE`, to choose the resources and fill in prices and known types")
	cmd.Flags().StringVar(&outPath, "out", "", "write the trace to `FILE` (default: standard output)")
	return cmd
}

func convert(cmd *cobra.Command, out io.Writer, path, clusterPath string, flags *traceFlags) (err error) {
	var scenario *workload.Scenario
	if clusterPath != "" {
		if scenario, err = readScenario(cmd, clusterPath); err != nil {
			return err
		}
	}
	trace, summary, err := flags.read(cmd, path, scenario)
	if err != nil {
		return err
	}
	return ingest.Write(out, trace, summary)
}
