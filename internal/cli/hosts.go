package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/dispatcher"
)

// poolFlags name the hosts, and say how to reach them.
type poolFlags struct {
	hostsFile, sshConfig string
	hostTimeout          time.Duration
}

func (f *poolFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.hostsFile, "hosts", "", "`FILE` with one SSH destination a line, and : for this machine (default ~/.config/usher/hosts)")
	flags.StringVar(&f.sshConfig, "ssh-config", "", "`FILE` for ssh to read instead of your own config")
	durationFlag(flags, &f.hostTimeout, "host-timeout", dispatcher.DefaultHostTimeout, "how long a host may be silent before its connection counts as lost")
}

// pool leaves hostsFile empty only if there is none, named or default.
func (f *poolFlags) pool(cmd *cobra.Command) (dispatcher.Pool, error) {
	if f.hostTimeout < time.Second || f.hostTimeout > 24*time.Hour {
		return dispatcher.Pool{}, fault.Usage("--host-timeout must be from 1s to 24h", "give a time such as 2m")
	}
	if cmd.Flags().Changed("hosts") && f.hostsFile == "" {
		return dispatcher.Pool{}, fault.Usage("--hosts is empty", "name a file, or leave the flag out")
	}
	if path, exists := dispatcher.DefaultHostsFile(); exists && f.hostsFile == "" {
		f.hostsFile = path
	}
	return dispatcher.NewPool(f.hostsFile, f.sshConfig, f.hostTimeout)
}

func newHostsCommand() *cobra.Command {
	var f poolFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "hosts",
		Short: "Show each host's load, index and health",
		Long: "Hosts shows each host's load, index and health. The index is how long a typical job would take\n" +
			"there now, where 1 is an idle host of speed 1.",
		Example: "  usher hosts setup --hosts hosts.txt\n  usher hosts --hosts hosts.txt",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := f.pool(cmd)
			if err != nil {
				return err
			}
			if path, _ := dispatcher.DefaultHostsFile(); f.hostsFile == "" {
				notice(cmd)("jobs run on this machine alone; list hosts in " + path + ", or pass --hosts")
			}
			client, err := dispatcher.NewClient(pool, notice(cmd))
			if err != nil {
				return err
			}
			hosts, err := client.Status(cmd.Context())
			if err != nil {
				return err
			}
			return printResult(cmd.OutOrStdout(), hostsResult(hosts), asJSON)
		},
	}
	f.add(cmd.PersistentFlags())
	jsonFlag(cmd, &asJSON)
	cmd.AddCommand(newSetupCommand(&f), &cobra.Command{
		Use:   "stop",
		Short: "Stop the helper and its agents, once their jobs have ended",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return stopHelper(cmd) },
	}, &cobra.Command{
		Use:   "clean",
		Short: "Remove the workspaces that --send-repo keeps on each host, except those in use",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.clean(cmd) },
	}, newHelperCommand())
	return cmd
}

func newHelperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "helper STATE_FOLDER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var idle time.Duration
			if (*duration)(&idle).Set(os.Getenv("USHER_IDLE")) != nil {
				idle = dispatcher.IdleTimeout
			}
			return dispatcher.Serve(cmd.Context(), args[0], idle)
		},
	}
}

func (f *poolFlags) clean(cmd *cobra.Command) error {
	pool, err := f.pool(cmd)
	if err != nil {
		return err
	}
	client, err := dispatcher.NewClient(pool, notice(cmd))
	if err != nil {
		return err
	}
	var failures error
	for _, host := range pool.Hosts {
		if err := client.Clean(cmd.Context(), host.Name); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", host.Name, err))
		} else {
			fmt.Fprintf(cmd.OutOrStdout(), "%s: cleaned\n", host.Name)
		}
	}
	return failures
}

func stopHelper(cmd *cobra.Command) error {
	client, err := dispatcher.NewClient(dispatcher.Pool{}, notice(cmd))
	if err != nil {
		return err
	}
	switch wasRunning, jobs, err := client.Stop(cmd.Context()); {
	case err != nil:
		return err
	case !wasRunning:
		fmt.Fprintln(cmd.OutOrStdout(), "The helper was not running.")
	case jobs > 0:
		fmt.Fprintf(cmd.OutOrStdout(), "The helper will stop when its jobs have ended: %d still running.\n", jobs)
	default:
		fmt.Fprintln(cmd.OutOrStdout(), "Stopped the helper and its agents.")
	}
	return nil
}
