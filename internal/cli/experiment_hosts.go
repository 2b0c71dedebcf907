package cli

import (
	"cmp"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/hostsim"
)

// The limits of an experiment.
const (
	maxRounds        = 100
	maxRealJobs      = 10_000
	maxSimulatedJobs = 2_000_000 // in all the rounds
)

type conductor func(background []*hostload.Series, onProgress func(share float64)) (*experiment.Result, error)

// choose checks the flags, and returns the experiment that they ask for.
func (f *experimentFlags) choose(cmd *cobra.Command) (conductor, error) {
	if err := checkRange("utilisation", f.Utilisation, 0.01, 0.99); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("rounds") {
		if err := checkRange("rounds", f.Rounds, 2, maxRounds); err != nil {
			return nil, err
		}
	}
	if count, err := strconv.Atoi(f.hosts); err == nil {
		return f.simulated(cmd, count)
	}
	return f.real(cmd)
}

func (f *experimentFlags) checkJobs(cmd *cobra.Command, most int) error {
	if !cmd.Flags().Changed("jobs") {
		return nil
	}
	return checkRange("jobs", f.Jobs, 1, most)
}

func (f *experimentFlags) simulated(cmd *cobra.Command, hosts int) (conductor, error) {
	if f.sshConfig != "" {
		return nil, fault.Usage("--ssh-config is for real hosts", "name their file with --hosts")
	}
	f.Hosts, f.Rounds = hosts, cmp.Or(f.Rounds, 8)
	policies, err := f.otherPolicies()
	if err := cmp.Or(err, checkRange("hosts", hosts, 2, hostsim.MaxHosts), f.checkJobs(cmd, maxSimulatedJobs/f.Rounds)); err != nil {
		return nil, err
	}
	f.Jobs = cmp.Or(f.Jobs, hostsim.Mixed(hosts, f.Utilisation).Jobs)
	return func(background []*hostload.Series, onProgress func(float64)) (*experiment.Result, error) {
		return experiment.Simulate(cmd.Context(), f.Plan, background, policies, onProgress)
	}, nil
}

func (f *experimentFlags) real(cmd *cobra.Command) (conductor, error) {
	if len(f.policies) > 0 {
		return nil, fault.Usage("--policies is for the simulator", "leave it out, or give --hosts a number")
	}
	program, err := os.Executable()
	if err := cmp.Or(err, f.checkJobs(cmd, maxRealJobs)); err != nil {
		return nil, err
	}
	fleet, err := experiment.NewFleet(program, f.hosts, f.sshConfig)
	if err != nil {
		return nil, err
	}
	f.Rounds = cmp.Or(f.Rounds, 4)
	return func(background []*hostload.Series, onProgress func(float64)) (*experiment.Result, error) {
		return fleet.Experiment(cmd.Context(), f.Plan, background, func(notice string) { cmd.PrintErrln(notice) }, onProgress)
	}, nil
}
