package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/eventfile"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
)

// historyFlags name the files that go with a trace, and say how to read it.
type historyFlags struct {
	trace           traceFlags
	cluster, events string
}

func isExample(tracePath string) bool {
	info, err := os.Stat(tracePath)
	return tracePath == example.Name && (err != nil || info.IsDir())
}

// readSetting reads the cluster, which is nil if there is none, and the events. The others are files that the caller will read.
func (f *historyFlags) readSetting(cmd *cobra.Command, tracePath string, others ...string) (scenario *workload.Scenario, events []workload.Event, err error) {
	if len(slices.DeleteFunc(append([]string{tracePath, f.cluster, f.events}, others...), func(path string) bool { return path != "-" })) > 1 {
		return nil, nil, fault.Usage("only one file can come from standard input", "save the others to files")
	}
	if f.cluster != "" {
		scenario, err = readScenario(cmd, f.cluster)
	} else if isExample(tracePath) {
		scenario = example.Scenario()
	}
	if err != nil || f.events == "" {
		return scenario, nil, err
	}
	reading, err := f.trace.options()
	if err != nil {
		return nil, nil, err
	}
	events, err = eventfile.LoadIn(f.events, units.Calendar{Order: reading.DateOrder, Zone: reading.Zone})
	return scenario, events, err
}

func (f *historyFlags) readTrace(cmd *cobra.Command, path string, scenario *workload.Scenario) (*workload.Trace, error) {
	if isExample(path) {
		return example.Trace(scenario, example.Seed), nil
	}
	trace, _, err := f.trace.read(cmd, path, scenario)
	return trace, err
}
