package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/textfile"
)

// traceFlags say how to read a trace, for every command that takes one.
type traceFlags struct {
	from, decimal, dateOrder, timezone string
	text                               textfile.Options
	fromTime, toTime                   string
	mapping, columns                   []string
	nodes                              *cluster.Spec // see ingest.Options
	keepStrays                         bool          // set by the command, not by a flag
}

func (f *traceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the trace's `FORMAT`: "+strings.Join(ingest.Formats(), ", ")+" (default: detected)")
	flags.StringSliceVar(&f.mapping, "map", nil, "where each field is, as `FIELD=COLUMN[:UNIT]`: arrival=start,end=stop,memory=ram:Mi,total_price=amount")
	flags.StringSliceVar(&f.columns, "columns", nil, "the column `NAMES` of a file with no header, as in sacct's --format")
	flags.StringVar(&f.text.Encoding, "encoding", "", "the `NAME` of the trace's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&f.text.Sheet, "sheet", "", "the `NAME` of the sheet to read, in a workbook that has several")
	flags.StringVar(&f.decimal, "decimal", "", "the decimal `MARK`, point or comma, where 1,234 is ambiguous")
	flags.StringVar(&f.dateOrder, "date-order", "", "the `ORDER`, dmy, mdy or ymd, where 01/02/2024 is ambiguous")
	flags.StringVar(&f.timezone, "timezone", "", "the `ZONE` of times without an offset, such as Europe/Berlin (default UTC)")
	flags.StringVar(&f.fromTime, "from-time", "", "the history starts at this `TIME`, a date or seconds; older requests are already running (default: found from the rows)")
	flags.StringVar(&f.toTime, "to-time", "", "the history ends at this `TIME`; later requests are left out (default: found from the rows)")
}

// read reads the trace at path and tells the user what was skipped or ignored.
func (f *traceFlags) read(cmd *cobra.Command, path string, scenario *workload.Scenario) (*workload.Trace, reading.Summary, error) {
	options, err := f.options()
	if err != nil {
		return nil, reading.Summary{}, err
	}
	trace, summary, err := ingest.Read(cmd.Context(), path, scenario, options)
	if err != nil {
		return nil, summary, err
	}
	printNotices(cmd, summary.Lines())
	return trace, summary, nil
}

func (f *traceFlags) options() (ingest.Options, error) {
	options := ingest.Options{
		File: f.text, From: f.from, Map: f.mapping, Columns: f.columns,
		FromTime: f.fromTime, ToTime: f.toTime, KeepStrays: f.keepStrays, Nodes: f.nodes,
	}
	switch strings.ToLower(f.decimal) {
	case "":
	case "point", ".":
		options.Decimal = notation.Point
	case "comma", ",":
		options.Decimal = notation.Comma
	default:
		return options, fault.Usage(fmt.Sprintf("--decimal %q is unknown", f.decimal), "use point or comma")
	}
	switch options.DateOrder = notation.DateOrder(strings.ToLower(f.dateOrder)); options.DateOrder {
	case "", notation.DayFirst, notation.MonthFirst, notation.YearFirst:
	default:
		return options, fault.Usage(fmt.Sprintf("--date-order %q is unknown", f.dateOrder), "use dmy, mdy or ymd")
	}
	if f.timezone != "" {
		zone, err := time.LoadLocation(f.timezone)
		if err != nil {
			return options, fault.Usage(fmt.Sprintf("--timezone %q is unknown", f.timezone), "use UTC, Local or a region such as Europe/Berlin")
		}
		options.Zone = zone
	}
	return options, nil
}
