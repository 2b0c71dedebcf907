package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/eventfile"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
)

type forecastFlags struct {
	historyFlags
	reportFlags
	horizon time.Duration
}

func newForecastCommand() *cobra.Command {
	var f forecastFlags
	cmd := &cobra.Command{
		Use:   "forecast TRACE",
		Short: "Forecast the arrivals, lifetimes and load that follow a history",
		Long: `Forecast each type's arrivals after the trace ends, with their seasons and trend, and the load
that they put on each resource. It also shows how such forecasts did along the trace.

TRACE is a file, "-" for standard input, or "example" for a generated VM cloud.`,
		Example: `  usher forecast example
  usher forecast jobs.csv.gz --cluster cluster.yaml --horizon 3d --events events.yaml --report forecast.html`,
		Args: oneArgument("trace", "example"),
		RunE: func(cmd *cobra.Command, args []string) error { return deliver(cmd, &f.reportFlags, args[0], f.run) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`, to set the load against its capacity")
	durationFlag(flags, &f.horizon, "horizon", 24*time.Hour, "how far ahead, as a `DURATION` from 1h to 14d")
	flags.StringVar(&f.events, "events", "", "a YAML `FILE` of known events, past and to come")
	f.registerReport(cmd, "charts")
	f.trace.register(cmd)
	return cmd
}

func (f *forecastFlags) run(cmd *cobra.Command, tracePath string) (result report.Forecast, err error) {
	var options projection.Options
	trace, err := await(cmd, func() (*workload.Trace, error) { return f.read(cmd, tracePath, &options) })
	if err == nil {
		result.Result, err = projection.Make(cmd.Context(), trace, options)
	}
	return result, err
}

func (f *forecastFlags) read(cmd *cobra.Command, tracePath string, o *projection.Options) (trace *workload.Trace, err error) {
	horizon := cluster.Millis(f.horizon.Milliseconds())
	if horizon < cluster.Hour || horizon > projection.MaxHours*cluster.Hour {
		return nil, fault.Usage("--horizon is not a duration from 1h to 14d", "write it with its unit, as in 24h or 3d")
	}
	o.Hours = int((horizon + cluster.Hour - 1) / cluster.Hour)
	var scenario *workload.Scenario
	if scenario, o.Events, err = f.readSetting(cmd, tracePath); err != nil {
		return nil, err
	}
	if scenario != nil {
		o.Cluster = scenario.Cluster
	}
	if trace, err = f.readTrace(cmd, tracePath, scenario); err != nil {
		return nil, err
	}
	if len(trace.Rows) < 2 || trace.Rows[0].Arrival == trace.Rows[len(trace.Rows)-1].Arrival {
		return nil, fault.At(tracePath, 0, "covers no time, so it has no arrival rate", "give a history of some hours, or better some weeks")
	}
	eventfile.Spell(o.Events, trace)
	printNotices(cmd, eventfile.Notices(o.Events, trace, horizon))
	return trace, nil
}
