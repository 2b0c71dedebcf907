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
	columns := outputs(trace, summary.overridesCount)
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = csvcell.Escape(column.heading)
	}
	writer := csv.NewWriter(w)
	err := writer.Write(cells)
	for i := 0; i < len(trace.Rows) && err == nil; i++ {
		for j, column := range columns {
			cells[j] = column.cell(&trace.Rows[i])
		}
		err = writer.Write(cells)
	}
	writer.Flush()
	return writer.Error()
}

func outputs(trace *workload.Trace, keepCounts bool) []output {
	columns := []output{
		{"id", func(row *workload.Row) string { return csvcell.Escape(row.ID) }},
		{"arrival", func(row *workload.Row) string { return seconds(row.Arrival) }},
		{"lifetime", func(row *workload.Row) string { return seconds(row.Lifetime) }},
		{"type", func(row *workload.Row) string { return nameCell(row.Request.Type) }},
	}
	optional := func(heading, usual string, cell func(row *workload.Row) string) {
		for i := range trace.Rows {
			if cell(&trace.Rows[i]) != usual {
				columns = append(columns, output{heading, cell})
				return
			}
		}
	}
	optional("price_per_hour", "", priceCell)
	for j, resource := range trace.Resources {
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
	if span == 0 {
		return ""
	}
	return seconds(span)
}
