package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/api"
	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/demo"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policyfile"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/admission/web"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const defaultDataFolder = "usher-data"

type serveFlags struct {
	policyFlags
	config                               api.Config
	cluster, policy, retention, remember string
	logFormat                            string
	logLevel                             slog.Level
	demo                                 bool
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --cluster FILE",
		Short: "Decide admission and placement live, over HTTP",
		Long: `Answer each order with a decision that is already on disk, forecast demand, and retrain ahead of it.
The dashboard is at /, and the routes are listed at /openapi.json.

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
	policyFlag(cmd, &f.policy)
	flags.TextVar(&f.placement, "placement", place.MostUtilised, placementUsage)
	flags.Uint64Var((*uint64)(&f.seed), "seed", 1, "the `SEED` of all that is random")
	flags.BoolVar(&f.config.Service.Shadow, "shadow", false, "admit all that fits, and record what the policy would have done")
	flags.BoolVar(&f.demo, "demo", false, "feed the service generated traffic on a fast clock, and keep nothing")

	flags.StringVar(&f.config.Folder, "data", defaultDataFolder, "keep the ledger in this `FOLDER`")
	flags.StringVar(&f.config.Database, "database", "", "keep the ledger in the PostgreSQL at this `URL`, shared by replicas (or set USHER_DATABASE)")
	flags.StringVar(&f.retention, "retention", "90d", "keep the history of ended requests for this `DURATION`")
	flags.StringVar(&f.remember, "remember", "24h", "recognise an id for this `DURATION` after its request ends")

	flags.StringVar(&f.config.Listen, "listen", api.DefaultAddress, "listen on this `ADDRESS`; port 0 takes a free one")
	flags.StringVar(&f.config.Advertise, "advertise", "", "the `ADDRESS` at which other replicas reach this one (default: as it listens)")
	flags.StringVar(&f.config.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.config.KeyFile, "tls-key", "", "the certificate's key, in a PEM `FILE`")
	flags.StringVar(&f.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the lowest `LEVEL` logged: debug (every call), info, warn or error")
	cmd.MarkFlagsMutuallyExclusive("data", "database", "demo")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	config, err := f.configure(cmd)
	if err != nil {
		return err
	}
	switch {
	case f.demo:
		if config.Folder, err = os.MkdirTemp("", "usher-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(config.Folder) //nolint:errcheck // it is a temporary folder
	case !cmd.Flags().Changed("data"):
		config.Database = cmp.Or(config.Database, os.Getenv("USHER_DATABASE"))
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
	config := f.config
	config.Tokens, config.Dashboard = api.TokensFromEnvironment(), web.Handler()
	options := &config.Service
	options.Placement, options.Seed = f.placement, f.seed

	var logErr, spanErr error
	options.Logger, logErr = newLogger(cmd.ErrOrStderr(), f.logFormat, f.logLevel)
	options.Retention, options.Remember, spanErr = f.spans()
	if err := cmp.Or(logErr, spanErr, checkPlacement(cmd, f.policy), checkNotEmpty(cmd, "data", "database", "listen")); err != nil {
		return config, err
	}

	var scenario *workload.Scenario
	if f.cluster != "" {
		err := interruptible(cmd.Context(), func() (err error) {
			scenario, err = readScenario(cmd, f.cluster)
			return err
		})
		if err != nil {
			return config, err
		}
	} else if !f.demo {
		return config, fault.Usage("serve needs a cluster to manage", "add --cluster FILE; usher init writes one to start from, and --demo needs none")
	}
	if scenario == nil {
		scenario = demo.New(nil, f.seed).Scenario()
	}
	chosen, err := f.choose(cmd, f.policy, scenario)
	if err != nil {
		return config, err
	}
	options.Scenario, options.Policy = chosen.scenario, chosen.file
	if warning := termsWarning(chosen.scenario); warning != "" {
		options.Logger.Warn(warning)
	}
	if chosen.file != nil {
		for _, notice := range chosen.file.ScenarioNotices(chosen.scenario) {
			options.Logger.Warn(notice)
		}
	} else if chosen.rule != nil {
		options.Policy = fixedPolicy(chosen, f.placement)
	} else {
		options.Placement = autoPlacement(cmd, f.placement, chosen.scenario)
	}
	if f.demo {
		traffic := demo.New(chosen.scenario, f.seed)
		options.Now, config.Driver = traffic.Now, traffic.Run
	}
	return config, nil
}

func fixedPolicy(c choice, placement place.Rule) *policyfile.File {
	training := policyfile.Training{Method: admitAll, Options: policyfile.Options{Placement: placement}}
	return &policyfile.File{Name: admitAll, Training: training, Scenario: c.scenario, Rule: c.rule}
}

// checkNotEmpty keeps an unset shell variable from passing for the default.
func checkNotEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fault.Usage("--"+name+" is empty", "give it a value, or leave it out")
		}
	}
	return nil
}

func (f *serveFlags) spans() (retention, remember cluster.Millis, err error) {
	if retention, err = units.Duration(f.retention); err != nil {
		return 0, 0, fmt.Errorf("--retention %w", err)
	}
	if remember, err = units.Duration(f.remember); err != nil {
		return 0, 0, fmt.Errorf("--remember %w", err)
	}
	switch {
	case remember == 0:
		err = fault.Usage("with --remember 0 a repeated call would be decided again", "give a duration longer than your callers retry for, such as 1h")
	case retention < remember:
		err = fault.Usage(fmt.Sprintf("--retention %s is shorter than --remember %s, and ids are remembered from the history", f.retention, f.remember),
			"raise the one or lower the other; a bare number is in seconds")
	}
	return retention, remember, err
}

func newLogger(w io.Writer, format string, level slog.Level) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fault.Usage("--log-format "+spelling.Quote(format)+" is unknown", "use text or json")
}
