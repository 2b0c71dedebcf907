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
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/csvcell"
)

// asRead is a row with the cells that its file left empty.
type asRead struct {
	*workload.Row
	blanks blanks
}

// An output is one column of usher's CSV.
type output struct {
	heading  string
	cell     func(row asRead) string
	needless []string // a column of these cells alone is left out
}

// Write writes the trace as usher's CSV, with times in seconds and only the optional columns
// that some row needs. With the summary of its reading, what a row left to its type stays so.
func Write(w io.Writer, trace *workload.Trace, summary Summary) error {
	rows := func(yield func(asRead) bool) {
		for i := range trace.Rows {
			row := asRead{Row: &trace.Rows[i]}
			if summary.blanks != nil {
				row.blanks = summary.blanks[i]
			}
			if !yield(row) {
				return
			}
		}
	}
	columns := outputs(trace.Resources)
	if trace.RecordsWaits {
		columns = append(columns, output{"recorded_wait", waitCell, nil})
	}
	if len(trace.Arrivals()) < len(trace.Rows) {
		columns = append(columns, output{"already_running", func(row asRead) string { return strconv.FormatBool(row.AlreadyRunning) }, nil})
	}
	writer := newWriter(w, slices.DeleteFunc(columns, func(column output) bool {
		if column.heading == "count" && summary.overridesCount {
			return false
		}
		return column.needless != nil && !column.isNeeded(rows)
	}))
	for row := range rows {
		if err := writer.write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func (o output) isNeeded(rows iter.Seq[asRead]) bool {
	for row := range rows {
		if !slices.Contains(o.needless, o.cell(row)) {
			return true
		}
	}
	return false
}

// Writer writes usher's CSV a row at a time.
type Writer struct {
	out     *csv.Writer
	columns []output
	cells   []string
}

// NewWriter returns a Writer for rows that are not known beforehand, and so with every column.
func NewWriter(w io.Writer, resources []string) *Writer {
	return newWriter(w, outputs(resources))
}

func newWriter(w io.Writer, columns []output) *Writer {
	writer := &Writer{csv.NewWriter(w), columns, make([]string, len(columns))}
	for i, column := range columns {
		writer.cells[i] = csvcell.Escape(column.heading)
	}
	_ = writer.out.Write(writer.cells) // buffered, so Flush reports any error
	return writer
}

func (w *Writer) Write(row *workload.Row) error { return w.write(asRead{Row: row}) }

func (w *Writer) write(row asRead) error {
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
		{"id", func(row asRead) string { return csvcell.Escape(row.ID) }, nil},
		{"arrival", func(row asRead) string { return seconds(row.Arrival) }, nil},
		{"lifetime", func(row asRead) string { return seconds(row.Lifetime) }, nil},
		{"type", func(row asRead) string { return nameCell(row.Request.Type) }, nil},
		{"price_per_hour", priceCell, empty},
	}
	for j, resource := range resources {
		columns = append(columns, output{resource, func(row asRead) string { return amountCell(row, j) }, nil})
	}
	return append(columns,
		output{"customer", func(row asRead) string { return nameCell(row.Request.Customer) }, empty},
		output{"count", countCell, []string{"", "1"}},
		output{"declared_lifetime", func(row asRead) string { return secondsOrEmpty(row.Request.DeclaredLifetime) }, empty},
		output{"patience", func(row asRead) string { return secondsOrEmpty(row.Request.Patience) }, empty},
		output{"selector", func(row asRead) string { return csvcell.Escape(row.Request.Selector.String()) }, empty},
	)
}

func amountCell(row asRead, resource int) string {
	if row.blanks.amounts&(1<<resource) != 0 {
		return ""
	}
	return row.Request.Demand[resource].String()
}

func countCell(row asRead) string {
	if row.blanks.count {
		return ""
	}
	return strconv.Itoa(row.Request.Count)
}

func waitCell(row asRead) string {
	if row.RecordedWait < 0 {
		return ""
	}
	return seconds(row.RecordedWait)
}

func nameCell(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return csvcell.Escape(name.Text)
}

func priceCell(row asRead) string {
	if !units.IsPrice(row.Request.PricePerHour) {
		return ""
	}
	return strconv.FormatFloat(row.Request.PricePerHour, 'f', -1, 64)
}

func seconds(span cluster.Millis) string {
	whole := strconv.FormatInt(int64(span/cluster.Second), 10)
	if span%cluster.Second == 0 {
		return whole
	}
	return whole + "." + strings.TrimRight(strconv.FormatInt(int64(cluster.Second+span%cluster.Second), 10)[1:], "0")
}

func secondsOrEmpty(span cluster.Millis) string {
	switch span {
	case 0:
		return ""
	case cluster.Forever:
		return "forever"
	default:
		return seconds(span)
	}
}
