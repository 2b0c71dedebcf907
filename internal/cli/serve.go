package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/demo"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/study"
	"github.com/usher/usher/internal/fault"
)

type serveFlags struct {
	serviceFlags
	cluster, evictionNotice string
	demo                    bool
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --cluster FILE",
		Short: "Decide admission and placement live, over HTTP",
		Long: `Decide admission and placement over HTTP, storing each decision before it is sent.
The service also forecasts demand, and retrains its policy in the background.
The dashboard is at /, and the routes are listed at /openapi.json. SIGHUP, or usher reload, reads the files again.

Set USHER_TOKEN to require a token; USHER_SUBMIT_TOKEN and USHER_READ_TOKEN allow less.
Without one, the service listens on loopback only.`,
		Example: `  usher serve --demo
  usher serve --cluster cluster.yaml --shadow
  USHER_TOKEN=secret usher serve --cluster cluster.yaml --listen :8470 --database postgres://db/usher`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`: YAML, or the output of kubectl get nodes -o json")
	f.registerService(cmd)
	flags.BoolVar(&f.demo, "demo", false, "feed the service generated traffic on a fast clock, and keep nothing")
	flags.StringVar(&f.remember, "remember", "24h", "recognise an id for this `DURATION` after its request ends")
	flags.StringVar(&f.evictionNotice, "eviction-notice", "0", "let an evicted request run on for this `DURATION`")
	flags.BoolVar(&f.config.AcceptDataLoss, "accept-data-loss", false, "start on what is left of a ledger that has lost data")
	cmd.MarkFlagsMutuallyExclusive("data", "database", "demo")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	config, err := f.configure(cmd)
	if err != nil {
		return err
	}
	if f.demo {
		config.Database = ""
		if config.Folder, err = os.MkdirTemp("", "usher-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(config.Folder) //nolint:errcheck // it is a temporary folder
	}
	server, err := api.Open(cmd.Context(), config)
	if err != nil {
		return err
	}
	if f.demo {
		fmt.Fprintf(cmd.OutOrStdout(), "The dashboard is at %s/\n", server.URL())
	}
	return server.Run(cmd.Context())
}

func (f *serveFlags) configure(cmd *cobra.Command) (api.Config, error) {
	config, err := f.serviceConfig(cmd)
	var scenario *workload.Scenario
	switch {
	case err != nil:
	case f.cluster != "":
		scenario, err = await(cmd, func() (*workload.Scenario, error) { return readScenario(cmd, f.cluster) })
	case f.demo:
		scenario = demo.New(nil, f.study.Seed).Scenario()
	default:
		err = fault.Usage("serve needs a cluster to manage", "add --cluster FILE; usher init writes one to start from, and --demo needs none")
	}
	if err != nil {
		return config, err
	}
	options := &config.Service
	chosen, err := f.choose(cmd, options, scenario)
	if err != nil {
		return config, err
	}
	options.Patience = f.study.Patience
	options.EvictionNotice, err = units.Duration(f.evictionNotice)
	if err != nil {
		return config, fmt.Errorf("--eviction-notice %w", err)
	}
	for _, warning := range slices.Concat(study.TermsWarnings(chosen.Scenario), study.EvictionNotices(chosen.Scenario, nil), chosen.Notices()) {
		options.Logger.Warn(warning)
	}
	if f.demo {
		traffic := demo.New(chosen.Scenario, f.study.Seed)
		options.Now, options.Demo = traffic.Now, true
		config.Driver = func(ctx context.Context, s *service.Service) error { return traffic.Run(ctx, s) }
	} else if isRereadable(f.cluster) && isRereadable(f.policy) {
		options.Reread = f.reread
	}
	return config, nil
}

// isRereadable is false of standard input and of a pipe. A name that is no file's, such as auto, can be read again.
func isRereadable(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && (err != nil || info.Mode().IsRegular())
}

func (f *serveFlags) reread(options *service.Options) error {
	scenario, err := config.Load(f.cluster)
	if err != nil {
		return err
	}
	chosen, err := f.study.Choose(f.policy, scenario)
	if err != nil {
		return err
	}
	usePolicy(options, chosen)
	return nil
}
