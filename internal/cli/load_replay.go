package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

type replayFlags struct {
	loadgen.Replay
	json, tethered bool
}

func newLoadReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Put a recorded or generated load on this host",
		Long: `Replay puts real load on this host's cores, memory, disk and loopback link, as FILE says.
FILE is from usher load record or make, or of the Bitbrains trace; - is standard input.

Whatever it says, a replay stays within 8 tasks a core, 2 GiB and half of the available memory,
100 MB/s into one scratch file of 64 MiB, 125 MB/s over loopback, and 24 hours.
Nothing leaves the host, and nothing is left behind.`,
		Example: `  usher load replay monday.csv
  usher load replay bitbrains/15.csv --speed 300 --for 5m`,
		Args: oneLoadFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	durationFlag(flags, &f.Duration, "for", 0, "how long to go on, repeating the series (default: once through)")
	flags.Float64Var(&f.Speed, "speed", 1, "play the series faster by this `FACTOR`")
	flags.StringVar(&f.Dir, "dir", "", "a `FOLDER` on the disk to load (default: the temporary one)")
	flags.BoolVar(&f.tethered, "tethered", false, "write heartbeats, and stop once nothing reads them")
	_ = flags.MarkHidden("tethered") // the flag exists
	jsonFlag(cmd, &f.json)
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, path string) (err error) {
	if err := checkRange("speed", f.Speed, 0.001, 100_000); err != nil {
		return err
	}
	if f.Series, err = readLoad(cmd, path); err != nil {
		return err
	}
	seconds := f.Series.Seconds() / f.Speed
	if cmd.Flags().Changed("for") {
		seconds = f.Duration.Seconds()
	}
	if seconds <= 0 || seconds > loadgen.MaxDuration.Seconds() {
		return fault.Usage(fmt.Sprintf("the replay would last %.1f hours", seconds/3600), "keep it above 0 and within 24, with --for or --speed")
	}
	f.Duration = time.Duration(seconds * float64(time.Second))
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if f.tethered {
		go tether(ctx, cmd.OutOrStdout(), stop)
	} else if !f.json {
		cmd.PrintErrf("Loading this host for %v. Ctrl-C stops it.\n", f.Duration.Round(100*time.Millisecond))
	}
	made, err := f.Run(ctx)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), made)
	}
	if len(made.Capped) > 0 {
		cmd.PrintErrf("The series asks for more than a replay makes of: %s.\n", strings.Join(made.Capped, ", "))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "In %.1f s it computed for %.1f s, held up to %.0f MB, wrote %.1f MB and sent %.1f MB.\n",
		made.Seconds, made.CPUSeconds, float64(made.PeakMemoryBytes)/1e6, float64(made.DiskBytes)/1e6, float64(made.NetworkBytes)/1e6)
	return err
}

// tether notices a lost ssh client, of which a command with no terminal gets no signal.
func tether(ctx context.Context, out io.Writer, stop func()) {
	defer stop()
	for ctx.Err() == nil {
		if _, err := out.Write([]byte{experiment.Heartbeat}); err != nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// newLoadJobCommand is the job of experiments on real hosts.
func newLoadJobCommand() *cobra.Command {
	var job loadgen.Job
	cmd := &cobra.Command{
		Use:    "job",
		Short:  "Do a fixed amount of work",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRange("cpu-seconds", job.CPUSec, 0, loadgen.MaxJobCPUSec); err != nil {
				return err
			}
			if err := checkRange("disk-bytes", job.DiskBytes, 0, loadgen.MaxJobDiskBytes); err != nil {
				return err
			}
			return job.Run(cmd.Context())
		},
	}
	cmd.Flags().Float64Var(&job.CPUSec, "cpu-seconds", 0, "on an idle core of usual speed")
	cmd.Flags().Float64Var(&job.DiskBytes, "disk-bytes", 0, "to write")
	return cmd
}

func newLoadCapacityCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "capacity",
		Short:  "Give this host's cores and speed to an experiment",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sampler, err := hostload.NewSampler()
			if err != nil {
				return err
			}
			defer sampler.Close()
			return json.NewEncoder(cmd.OutOrStdout()).Encode(experiment.Capacity{Cores: sampler.Cores(), Speed: hostload.Speed()})
		},
	}
}
