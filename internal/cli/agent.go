package cli

import (
	"cmp"
	"encoding/json"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/seating/agent"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

func newAgentCommand() *cobra.Command {
	var speaks, uname string
	var timeout time.Duration
	var environment bool
	var beacon beaconFlags
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Sample this host's load (usher run starts agents itself)",
		Long: "Agent samples this host's load ten times a second. Started by hand, it prints what it would\n" +
			"report, as a line of JSON twice a second, until Ctrl-C. With --server it tells usher serve\n" +
			"this host's load index every three seconds instead.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case speaks == wire.Protocol:
				return nil
			case speaks != "":
				return exitStatus(exitFailure)
			case environment:
				return agent.TellEnvironment(cmd.OutOrStdout())
			case timeout > 0:
				return agent.ServeStdio(cmd.Context(), timeout, remote.Platform(cmp.Or(uname, runtime.GOOS+" "+runtime.GOARCH)))
			case beacon.given(cmd):
				return beacon.run(cmd)
			}
			lines := json.NewEncoder(cmd.OutOrStdout())
			return agent.Watch(cmd.Context(), nil, func(r wire.Report) error {
				return lines.Encode(newLoadJSON(&r, 0))
			})
		},
	}
	cmd.Flags().StringVar(&speaks, "speaks", "", "exit with 0 if this is the agent's protocol")
	cmd.Flags().DurationVar(&timeout, "serve", 0, "serve a helper on standard input and output, until it is silent for this long")
	cmd.Flags().StringVar(&uname, "uname", "", "what uname -sm says of this host")
	cmd.Flags().BoolVar(&environment, "environment", false, "tell an agent the environment of a login")
	for _, name := range []string{"speaks", "serve", "uname", "environment"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	beacon.register(cmd)
	cmd.AddCommand(&cobra.Command{
		Use: "lead -- COMMAND...", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, command []string) error { return agent.Lead(command) },
	})
	return cmd
}
