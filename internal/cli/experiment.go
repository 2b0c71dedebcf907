package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/hostsim"
	"github.com/usher/usher/internal/spelling"
)

type experimentFlags struct {
	experiment.Plan
	hosts, sshConfig, report string
	background, policies     []string
	json                     bool
}

func newExperimentCommand() *cobra.Command {
	var f experimentFlags
	cmd := &cobra.Command{
		Use:   "experiment",
		Short: "Measure what balancing gains, on simulated or real hosts",
		Long: `Experiment runs the same jobs under the same background load twice: each where it arrives,
and each where usher sends it. It uses the simulator, unless --hosts names a file of real hosts.
It puts real load on those for a few minutes, within the limits of usher load replay.`,
		Example: `  usher experiment
  usher experiment --hosts 16 --utilisation 0.85 --policies all --report report.html
  usher experiment --background recordings/
  usher experiment --hosts hosts.txt`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !cmd.Flags().Changed("background") {
				return fault.Usage("experiment takes no argument", "give real hosts with --hosts FILE, or load with --background FILE")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.background = append(f.background, args...) // the rest of a pattern that the shell expanded
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.hosts, "hosts", "8", "a number of simulated hosts, or a `FILE` of real ones as for usher run")
	flags.StringVar(&f.sshConfig, "ssh-config", "", "the ssh config `FILE` for real hosts")
	flags.Float64Var(&f.Utilisation, "utilisation", 0.6, "the `SHARE` of each host's spare capacity that the jobs take")
	flags.IntVar(&f.Jobs, "jobs", 0, "`N` jobs in each round (default: by the number of hosts or cores)")
	flags.IntVar(&f.Rounds, "rounds", 0, "`N` repeats, over which intervals are taken (default 8 simulated, 4 real)")
	flags.Uint64Var((*uint64)(&f.Seed), "seed", 1, "the random `SEED`")
	flags.StringArrayVar(&f.background, "background", nil, "load `FILES`, or a directory of them (default: generated)")
	flags.StringSliceVar(&f.policies, "policies", nil, "also simulate these `POLICIES`: all, or some of "+strings.Join(hostsim.Policies()[1:], ", "))
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	jsonFlag(cmd, &f.json)
	return cmd
}

func (f *experimentFlags) run(cmd *cobra.Command) (err error) {
	conduct, err := f.choose(cmd)
	if err != nil {
		return err
	}
	var page *safefile.File
	if f.report != "" {
		if page, err = safefile.Create(f.report); err != nil {
			return err
		}
		defer page.Discard()
		if f.json && page.IsStdout() {
			return fault.Usage("--json prints one object and nothing else", "write --report to a file")
		}
	}
	var background []*hostload.Series
	if err := interruptible(cmd.Context(), func() (err error) {
		background, err = hostload.ReadAllSeries(f.background...)
		return err
	}); err != nil {
		return err
	}
	line := progress.New(cmd.ErrOrStderr(), "experiment")
	result, err := conduct(background, line.Share)
	line.Done()
	if err != nil {
		return err
	}
	if page != nil {
		if err := result.WritePage(page); err != nil {
			return err
		}
		if err := page.Commit(); err != nil || page.IsStdout() {
			return err
		}
	}
	return printResult(cmd.OutOrStdout(), result, f.json)
}

// otherPolicies spells --policies as the simulator does.
func (f *experimentFlags) otherPolicies() ([]string, error) {
	known := hostsim.Policies()
	if spelling.Index(f.policies, "all") >= 0 {
		return known, nil
	}
	var names []string
	for _, name := range f.policies {
		i := spelling.Index(known, name)
		if i < 0 {
			return nil, fault.Usage("unknown policy "+spelling.Quote(name)+" in --policies", spelling.Hint(known, name))
		}
		names = append(names, known[i])
	}
	return names, nil
}
