package ingest

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/csvcell"
)

// An output is one column of usher's CSV.
type output struct {
	heading string
	cell    func(row *workload.Row) string
}

// Write writes the trace as usher's CSV, with times in seconds and only the optional
// columns that some row needs.
func Write(w io.Writer, trace *workload.Trace) error { return WriteAsRead(w, trace, Summary{}) }

// WriteAsRead is Write for a trace that came with that summary. It keeps counts of 1 where,
// without them, the rows would take the count of their type.
func WriteAsRead(w io.Writer, trace *workload.Trace, summary Summary) error {
	writer := newWriter(w, outputs(trace.Resources, summary.overridesCount, func(needs func(*workload.Row) bool) bool {
		for i := range trace.Rows {
			if needs(&trace.Rows[i]) {
				return true
			}
		}
		return false
	}))
	for i := range trace.Rows {
		if err := writer.Write(&trace.Rows[i]); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// Writer writes usher's CSV a row at a time.
type Writer struct {
	out     *csv.Writer
	columns []output
	cells   []string
}

// NewWriter returns a Writer for rows that are not known beforehand, and so with every column.
func NewWriter(w io.Writer, resources []string) *Writer {
	return newWriter(w, outputs(resources, true, func(func(*workload.Row) bool) bool { return true }))
}

func newWriter(w io.Writer, columns []output) *Writer {
	writer := &Writer{csv.NewWriter(w), columns, make([]string, len(columns))}
	for i, column := range columns {
		writer.cells[i] = csvcell.Escape(column.heading)
	}
	_ = writer.out.Write(writer.cells) // buffered, so Flush reports any error
	return writer
}

func (w *Writer) Write(row *workload.Row) error {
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

func outputs(resources []string, keepCounts bool, anyRow func(needs func(*workload.Row) bool) bool) []output {
	columns := []output{
		{"id", func(row *workload.Row) string { return csvcell.Escape(row.ID) }},
		{"arrival", func(row *workload.Row) string { return seconds(row.Arrival) }},
		{"lifetime", func(row *workload.Row) string { return seconds(row.Lifetime) }},
		{"type", func(row *workload.Row) string { return nameCell(row.Request.Type) }},
	}
	optional := func(heading, usual string, cell func(row *workload.Row) string) {
		if anyRow(func(row *workload.Row) bool { return cell(row) != usual }) {
			columns = append(columns, output{heading, cell})
		}
	}
	optional("price_per_hour", "", priceCell)
	for j, resource := range resources {
		columns = append(columns, output{resource, func(row *workload.Row) string { return row.Request.Demand[j].String() }})
	}
	optional("customer", "", func(row *workload.Row) string { return nameCell(row.Request.Customer) })
	usualCount := "1"
	if keepCounts {
		usualCount = ""
	}
	optional("count", usualCount, func(row *workload.Row) string { return strconv.Itoa(row.Request.Count) })
	optional("declared_lifetime", "", func(row *workload.Row) string { return secondsOrEmpty(row.Request.DeclaredLifetime) })
	optional("patience", "", func(row *workload.Row) string { return secondsOrEmpty(row.Request.Patience) })
	optional("selector", "", func(row *workload.Row) string { return csvcell.Escape(row.Request.Selector.String()) })
	return columns
}

func nameCell(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return csvcell.Escape(name.Text)
}

func priceCell(row *workload.Row) string {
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
