package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/progress"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

func newLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load",
		Short: "Record, generate, describe and replay a host's load",
		Example: `  usher load record --for 10m --out monday.csv
  usher load show monday.csv
  usher load replay monday.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newLoadRecordCommand(), newLoadMakeCommand(), newLoadShowCommand(), newLoadReplayCommand(), newLoadJobCommand(), newLoadCapacityCommand())
	return cmd
}

// seriesFlags say how long a new series is, and where it goes.
type seriesFlags struct {
	duration, step time.Duration
	out            string
}

func (f *seriesFlags) register(cmd *cobra.Command) {
	durationFlag(cmd.Flags(), &f.duration, "for", 10*time.Minute, "how long the series is")
	durationFlag(cmd.Flags(), &f.step, "step", time.Second, "the time between rows")
	cmd.Flags().StringVar(&f.out, "out", "-", "write the CSV to this `FILE`")
}

func (f *seriesFlags) write(produce func(steps int) (*hostload.Series, error)) error {
	if f.step < 100*time.Millisecond {
		return fault.Usage("--step is too short", "give 100ms or more")
	}
	steps := int(f.duration / f.step)
	if steps < 2 || steps > hostload.MaxPoints {
		return fault.Usage(fmt.Sprintf("--for %v is not from 2 to 2,000,000 steps of %v", f.duration, f.step), "change --for or --step")
	}
	file, err := safefile.Create(f.out)
	if err != nil {
		return err
	}
	defer file.Discard()
	series, err := produce(steps)
	if err != nil {
		return err
	}
	if err := series.Write(file); err != nil {
		return err
	}
	return file.Commit()
}

func newLoadRecordCommand() *cobra.Command {
	var f seriesFlags
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Record this host's load as CSV; Ctrl-C keeps what it has",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.write(func(steps int) (*hostload.Series, error) {
				line := progress.New(cmd.ErrOrStderr(), "recording")
				defer line.Done()
				series, err := loadgen.Record(cmd.Context(), f.step, steps, func(done int) { line.Share(float64(done) / float64(steps)) })
				if err == nil && len(series.Points) < 2 {
					return nil, cmd.Context().Err()
				}
				return series, err
			})
		},
	}
	f.register(cmd)
	return cmd
}

func newLoadMakeCommand() *cobra.Command {
	var f seriesFlags
	var seed uint64
	var mean hostload.Point
	cmd := &cobra.Command{
		Use:     "make",
		Short:   "Generate an autocorrelated load, as CSV",
		Example: "  usher load make --cpu 1.5 --for 1m | usher load replay -",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			for r, most := range (hostload.Point{100, 1, 1e4, 1e4}) {
				if err := checkRange(hostload.Resource(r).String(), mean[r], 0, most); err != nil {
					return err
				}
			}
			mean[hostload.Disk] *= 1e6
			mean[hostload.Network] *= 1e6
			return f.write(func(steps int) (*hostload.Series, error) {
				return loadgen.Make(loadgen.Recipe{Mean: mean, StepSec: f.step.Seconds(), Steps: steps}, numeric.Seed(seed)), nil
			})
		},
	}
	f.register(cmd)
	flags, usual := cmd.Flags(), loadgen.UsualMean
	flags.Uint64Var(&seed, "seed", 1, "the random `SEED`")
	flags.Float64Var(&mean[hostload.CPU], "cpu", usual[hostload.CPU], "mean runnable `TASKS` a core")
	flags.Float64Var(&mean[hostload.Memory], "memory", usual[hostload.Memory], "mean `SHARE` of the memory in use")
	flags.Float64Var(&mean[hostload.Disk], "disk", usual[hostload.Disk]/1e6, "mean `MB` a second")
	flags.Float64Var(&mean[hostload.Network], "network", usual[hostload.Network]/1e6, "mean `MB` a second")
	return cmd
}

func checkRange[T int | float64](flag string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fault.Usage(fmt.Sprintf("--%s %v is out of range", flag, value), fmt.Sprintf("give from %v to %v", least, most))
}

func oneLoadFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fault.Usage(cmd.Name()+" takes one load file", "make one with usher load record or usher load make")
	}
	return nil
}

func readLoad(cmd *cobra.Command, path string) (*hostload.Series, error) {
	read := make(chan *hostload.Series, 1)
	err := interruptible(cmd.Context(), func() error {
		series, err := hostload.ReadSeries(path)
		read <- series
		return err
	})
	if err != nil {
		return nil, err
	}
	return <-read, nil
}

func newLoadShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show FILE",
		Short: "Give a load's levels and partial autocorrelations",
		Long:  "FILE is from usher load record or make, or of the Bitbrains trace; plain or gzip; - for standard input.",
		Args:  oneLoadFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			series, err := readLoad(cmd, args[0])
			if err != nil {
				return err
			}
			return printResult(cmd.OutOrStdout(), experiment.NewProfile(series), asJSON)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
