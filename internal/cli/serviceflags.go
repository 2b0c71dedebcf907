package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/web"
	"github.com/usher/usher/internal/admission/study"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

const defaultDataFolder = "usher-data"

// serviceFlags are those of every command that runs the live service.
type serviceFlags struct {
	policyFlags
	study                          study.Settings
	config                         api.Config
	retention, remember, logFormat string
	logLevel                       slog.Level
}

func (f *serviceFlags) registerService(cmd *cobra.Command) {
	f.register(cmd, &f.study)
	f.policyFlag(cmd)
	f.objectiveFlag(cmd)
	f.registerServer(cmd)
}

// registerServer adds the flags that do not concern the policy.
func (f *serviceFlags) registerServer(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.config.Service.Shadow, "shadow", false, "leave the decisions to the cluster, and record what the policy would have done")

	flags.StringVar(&f.config.Folder, "data", defaultDataFolder, "keep the ledger in this `FOLDER`")
	flags.StringVar(&f.config.Database, "database", "", "keep the ledger in the PostgreSQL at this `URL`, shared by replicas (or set USHER_DATABASE)")
	flags.StringVar(&f.retention, "retention", "90d", "keep the history of ended requests for this `DURATION`")
	flags.BoolVar(&f.config.Service.TrustClock, "trust-clock", false, "accept the clock after a gap of over a week, though running or waiting requests then expire")

	flags.StringVar(&f.config.Listen, "listen", httpcall.DefaultAddress, "listen on this `ADDRESS`; port 0 takes a free one")
	flags.StringVar(&f.config.Advertise, "advertise", "", "the `ADDRESS` at which other replicas reach this one (default: the listen address)")
	flags.StringVar(&f.config.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.config.KeyFile, "tls-key", "", "the certificate's key, in a PEM `FILE`")
	flags.StringVar(&f.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the lowest `LEVEL` logged: debug (every call), info, warn or error")
}

// serviceConfig has all but the scenario and the policy.
func (f *serviceFlags) serviceConfig(cmd *cobra.Command) (api.Config, error) {
	config, err := f.serverConfig(cmd)
	config.Service.Placement, config.Service.Seed = f.study.Placement, f.study.Seed
	return config, cmp.Or(err, f.parse(cmd), f.study.CheckPlacement(f.policy))
}

// serverConfig has what registerServer's flags say.
func (f *serviceFlags) serverConfig(cmd *cobra.Command) (api.Config, error) {
	config := f.config
	config.Tokens, config.Dashboard = api.TokensFromEnvironment(), web.Handler()
	if !cmd.Flags().Changed("data") {
		config.Database = cmp.Or(config.Database, os.Getenv("USHER_DATABASE"))
	}
	options := &config.Service
	var logErr, spanErr error
	options.Logger, logErr = newLogger(cmd.ErrOrStderr(), f.logFormat, f.logLevel)
	options.Retention, options.Remember, spanErr = f.spans()
	config.Hangups = catchHangups()
	return config, cmp.Or(logErr, spanErr, checkNotEmpty(cmd, "data", "database", "listen"))
}

// choose completes the options with the policy and the scenario, which is nil under Kubernetes.
func (f *serviceFlags) choose(cmd *cobra.Command, options *service.Options, scenario *workload.Scenario) (choice.Policy, error) {
	p, err := await(cmd, func() (choice.Policy, error) { return f.study.Choose(f.policy, scenario) })
	if err != nil {
		return p, err
	}
	usePolicy(options, p)
	return p, nil
}

func usePolicy(options *service.Options, p choice.Policy) {
	options.Scenario, options.Policy, options.Baseline, options.Discipline = p.Scenario, p.Fixed(), p.IsBaseline, p.Discipline
	if p.Learns {
		options.Placement = p.Placement
	}
}

// catchHangups keeps SIGHUP from ending the program. So too SIGPIPE, from a log whose reader has gone.
func catchHangups() <-chan os.Signal {
	signal.Ignore(syscall.SIGPIPE)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// checkNotEmpty refuses an empty value, which an unset shell variable gives, rather than take the default.
func checkNotEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fault.Usage("--"+name+" is empty", "give it a value, or leave it out")
		}
	}
	return nil
}

func (f *serviceFlags) spans() (retention, remember cluster.Millis, err error) {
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
