package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/eventfile"
	"github.com/usher/usher/internal/admission/example"
	"github.com/usher/usher/internal/admission/projection"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/spelling"
)

type forecastFlags struct {
	trace                            traceFlags
	cluster, horizon, events, report string
	json                             bool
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
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage("forecast takes one trace", "name its file, or try: usher forecast example")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`, to set the load against its capacity")
	flags.StringVar(&f.horizon, "horizon", "24h", "how far ahead, as a `DURATION` from 1h to 14d")
	flags.StringVar(&f.events, "events", "", "a YAML `FILE` of known events, past and to come")
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	jsonFlag(cmd, &f.json)
	f.trace.register(cmd)
	return cmd
}

func (f *forecastFlags) run(cmd *cobra.Command, tracePath string) (err error) {
	var page *safefile.File
	if f.report != "" {
		if page, err = safefile.Create(f.report, tracePath, f.cluster, f.events); err != nil {
			return err
		}
		defer page.Discard()
		if f.json && page.IsStdout() {
			return fault.Usage("--json prints one object and nothing else", "write --report to a file")
		}
	}
	var trace *workload.Trace
	var options projection.Options
	if err := interruptible(cmd.Context(), func() (err error) {
		trace, options, err = f.read(cmd, tracePath)
		return err
	}); err != nil {
		return err
	}
	result, err := projection.Make(cmd.Context(), trace, options)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if page != nil {
		if err := report.ForecastPage(page, result, tracePath); err != nil {
			return err
		}
		if err := page.Commit(); err != nil {
			return err
		}
		if page.IsStdout() {
			out = cmd.ErrOrStderr()
		}
	}
	if f.json {
		return printJSON(out, report.NewForecastJSON(result))
	}
	return report.ForecastText(out, result)
}

func (f *forecastFlags) read(cmd *cobra.Command, tracePath string) (trace *workload.Trace, o projection.Options, err error) {
	horizon, err := units.Duration(f.horizon)
	if err != nil || horizon < cluster.Hour || horizon > projection.MaxHours*cluster.Hour {
		return nil, o, fault.Usage("--horizon "+spelling.Quote(f.horizon)+" is not a duration from 1h to 14d", "write it with its unit, as in 24h or 3d")
	}
	o.Hours = int((horizon + cluster.Hour - 1) / cluster.Hour)
	if len(slices.DeleteFunc([]string{tracePath, f.cluster, f.events}, func(path string) bool { return path != "-" })) > 1 {
		return nil, o, fault.Usage("only one file can come from standard input", "save the others to files")
	}
	if f.events != "" {
		reading, err := f.trace.options()
		if err != nil {
			return nil, o, err
		}
		if o.Events, err = eventfile.LoadIn(f.events, units.Calendar{Order: reading.DateOrder, Zone: reading.Zone}); err != nil {
			return nil, o, err
		}
	}
	var scenario *workload.Scenario
	if f.cluster != "" {
		if scenario, err = readScenario(cmd, f.cluster); err != nil {
			return nil, o, err
		}
	} else if isExample(tracePath) {
		scenario = example.Scenario()
	}
	if scenario != nil {
		o.Cluster = scenario.Cluster
	}
	if isExample(tracePath) {
		trace = example.Trace(scenario, example.Seed)
	} else if trace, err = f.trace.read(cmd, tracePath, scenario); err != nil {
		return nil, o, err
	}
	if len(trace.Rows) < 2 || trace.Rows[0].Arrival == trace.Rows[len(trace.Rows)-1].Arrival {
		return nil, o, fault.At(tracePath, 0, "covers no time, so it has no arrival rate", "give a history of some hours, or better some weeks")
	}
	printNotices(cmd, eventfile.Notices(o.Events, trace, horizon))
	return trace, o, nil
}
