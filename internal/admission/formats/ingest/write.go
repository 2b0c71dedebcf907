package ingest

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest/csvtrace"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/csvcell"
)

// asRead is a line to write: one set of a row, or a resize of it, with what its file left to a cluster file.
type asRead struct {
	*workload.Row
	reading.Unresolved
	set, resizes string
}

// An output is one column of usher's CSV.
type output struct {
	heading  string
	cell     func(row *asRead) string
	needless []string // a column of these cells alone is left out
}

// Write writes the trace as usher's CSV, with times in seconds and only the optional columns
// that some row needs. With the summary of its reading, what a row left to its type stays so.
func Write(w io.Writer, trace *workload.Trace, summary reading.Summary) error {
	rows, empty := lines(trace, summary.Shapes), []string{""}
	columns := outputs(trace.Resources)
	if csvtrace.MayPassForDates(trace) {
		columns[1].heading = "arrival (s)"
	}
	if trace.RecordsWaits {
		columns = append(columns, output{"recorded_wait", waitCell, nil})
	}
	columns = append(columns, runningOutput, output{"set", func(row *asRead) string { return row.set }, empty})
	columns = slices.Concat(columns, placementOutputs, namedOutputs)
	columns = append(columns, output{"resizes", func(row *asRead) string { return csvcell.Escape(row.resizes) }, empty})
	recordsConstraints := false
	for row := range rows { // a column that is found to be needed is not looked at again
		recordsConstraints = recordsConstraints || row.Ran && (row.Constraints != "" || row.Request.Spread != "")
		for j := range columns {
			if c := &columns[j]; c.needless != nil && !slices.Contains(c.needless, c.cell(row)) {
				c.needless = nil
			}
		}
	}
	columns = slices.DeleteFunc(columns, func(c output) bool { return c.needless != nil && !summary.Overrides[c.heading] })
	if recordsConstraints {
		columns = append(columns, output{"recorded_constraints", func(row *asRead) string { return csvcell.Escape(row.Constraints) }, nil})
	}
	if summary.Stated.From != "" {
		columns = append(columns, output{"history_start", func(*asRead) string { return summary.Stated.From }, nil})
	}
	if summary.Stated.To != "" {
		columns = append(columns, output{"history_end", func(*asRead) string { return summary.Stated.To }, nil})
	}
	writer := newWriter(w, columns)
	for row := range rows {
		if err := writer.write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// lines yields each set of each row, and then the row's resizes. A line holds until the next. The shapes may be nil.
func lines(trace *workload.Trace, shapes []*reading.Shape) iter.Seq[*asRead] {
	return func(yield func(*asRead) bool) {
		var part workload.Row
		var line asRead
		for i := range trace.Rows {
			row := &trace.Rows[i]
			var nodes []string // of the sets that are still to come
			if row.Request.Sets != nil {
				nodes = row.RecordedNodes()
			}
			for k := range row.Request.SetCount() {
				line = asRead{Row: row}
				if row.Request.Sets != nil {
					part = *row
					part.Request = *row.Request.Set(k)
					if nodes != nil {
						part.RecordedNode, nodes = strings.Join(nodes[:part.Request.Count], " "), nodes[part.Request.Count:]
					}
					line = asRead{Row: &part, set: strconv.Itoa(k + 1)}
				}
				if shapes != nil {
					line.Unresolved = shapes[i].Unresolved(k)
				}
				if !yield(&line) {
					return
				}
			}
			if !yieldResizes(row, trace.Resizes[row.ID], yield) {
				return
			}
		}
	}
}

func yieldResizes(row *workload.Row, resizes []workload.Resize, yield func(*asRead) bool) bool {
	for n, resize := range resizes {
		part := workload.Row{ID: row.ID + "#resize" + strconv.Itoa(n+1), RecordedWait: -1}
		part.Arrival = row.Arrival + max(row.RecordedWait, 0) + resize.After
		part.Request = cluster.Request{Demand: resize.Demand, PricePerHour: resize.PricePerHour, Count: row.Request.Count}
		if !yield(&asRead{Row: &part, resizes: row.ID}) {
			return false
		}
	}
	return true
}

func placementCell(row *asRead) string {
	if row.Request.Fastest {
		return csvtrace.Fastest
	}
	return ""
}

// Writer writes usher's CSV a row at a time.
type Writer struct {
	out     *csv.Writer
	columns []output
	cells   []string
}

// NewWriter returns a Writer for rows that are not known beforehand. It has the usual columns and,
// if some row may be placed in a way of its own, those that say how. Any of namedOutputs,
// and runningOutput, may be added by its heading.
func NewWriter(w io.Writer, resources []string, ownPlacements bool, headings ...string) *Writer {
	columns := outputs(resources)
	if ownPlacements {
		columns = append(columns, placementOutputs...)
	}
	for _, column := range slices.Concat(namedOutputs, []output{runningOutput}) {
		if slices.Contains(headings, column.heading) {
			columns = append(columns, column)
		}
	}
	return newWriter(w, columns)
}

var runningOutput = output{"already_running", func(row *asRead) string { return strconv.FormatBool(row.AlreadyRunning) }, []string{"false"}}

var namedOutputs = []output{
	{"spread_group", func(row *asRead) string { return nameCell(row.Request.SpreadGroup) }, []string{""}},
	{"evictable", evictableCell, []string{"", "false"}},
	{"priority_tier", tierCell, []string{"", "0"}},
	{"user", func(row *asRead) string { return nameCell(row.Request.User) }, []string{""}},
	{"job_name", func(row *asRead) string { return nameCell(row.Request.JobName) }, []string{""}},
	{"partition", func(row *asRead) string { return nameCell(row.Request.Partition) }, []string{""}},
	{"qos", func(row *asRead) string { return nameCell(row.Request.QOS) }, []string{""}},
	{"recorded_node", func(row *asRead) string { return csvcell.Escape(row.RecordedNode) }, []string{""}},
	{"recorded_eviction", func(row *asRead) string { return secondsOrEmpty(row.RecordedEviction) }, []string{""}},
}

func evictableCell(row *asRead) string {
	if row.Evictable {
		return ""
	}
	return strconv.FormatBool(row.Request.Evictable)
}

func tierCell(row *asRead) string {
	if row.PriorityTier {
		return ""
	}
	return strconv.Itoa(int(row.Request.PriorityTier))
}

var placementOutputs = []output{
	{"spread", func(row *asRead) string { return csvcell.Escape(row.Request.Spread) }, []string{""}},
	{"placement", placementCell, []string{""}},
}

func newWriter(w io.Writer, columns []output) *Writer {
	writer := &Writer{csv.NewWriter(w), columns, make([]string, len(columns))}
	for i, column := range columns {
		writer.cells[i] = csvcell.Escape(column.heading)
	}
	_ = writer.out.Write(writer.cells) // buffered, so Flush reports any error
	return writer
}

func (w *Writer) Write(row *workload.Row) error { return w.write(&asRead{Row: row}) }

func (w *Writer) write(row *asRead) error {
	for j, column := range w.columns {
		w.cells[j] = column.cell(row)
	}
	return w.out.Write(w.cells)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.out.Flush()
	return w.out.Error()
}

func outputs(resources []string) []output {
	empty := []string{""}
	columns := []output{
		{"id", func(row *asRead) string { return csvcell.Escape(row.ID) }, nil},
		{"arrival", func(row *asRead) string { return reading.Seconds(row.Arrival) }, nil},
		{"lifetime", func(row *asRead) string { return reading.Seconds(row.Lifetime) }, nil},
		{"type", func(row *asRead) string { return nameCell(row.Request.Type) }, nil},
		{"price_per_hour", priceCell, empty},
	}
	for j, resource := range resources {
		columns = append(columns, output{resource, func(row *asRead) string { return amountCell(row, j) }, nil})
	}
	return append(columns,
		output{"customer", func(row *asRead) string { return nameCell(row.Request.Customer) }, empty},
		output{"count", countCell, []string{"", "1"}},
		output{"declared_lifetime", func(row *asRead) string { return secondsOrEmpty(row.Request.DeclaredLifetime) }, empty},
		output{"patience", func(row *asRead) string { return secondsOrEmpty(row.Request.Patience) }, empty},
		output{"selector", func(row *asRead) string { return csvcell.Escape(row.Request.Selector.String()) }, empty},
	)
}

func amountCell(row *asRead, resource int) string {
	if row.Amounts&(1<<resource) != 0 {
		return ""
	}
	return row.Request.Demand[resource].String()
}

func countCell(row *asRead) string {
	if row.Count {
		return ""
	}
	return strconv.Itoa(row.Request.Count)
}

func waitCell(row *asRead) string {
	if row.RecordedWait < 0 {
		return ""
	}
	return reading.Seconds(row.RecordedWait)
}

func nameCell(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return csvcell.Escape(name.Text)
}

func priceCell(row *asRead) string {
	if !units.IsPrice(row.Request.PricePerHour) {
		return ""
	}
	return strconv.FormatFloat(row.Request.PricePerHour, 'f', -1, 64)
}

func secondsOrEmpty(span cluster.Millis) string {
	switch span {
	case 0:
		return ""
	case cluster.Forever:
		return "forever"
	default:
		return reading.Seconds(span)
	}
}
