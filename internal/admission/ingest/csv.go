package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const csvName = "csv"

// csvFormat is usher's own CSV and, through --map, any other.
var csvFormat = format{name: csvName, detect: func(*input) bool { return true }, read: readCSV}

type csvReader struct {
	trace *builder
	table *table

	id, arrival, lifetime, start, end, declared          *column
	typeName, price, customer, count, patience, selector *column
	amounts                                              []*column // by resource
	shapeColumns                                         []int

	calendar      units.Calendar
	sawSeconds    bool
	hoursPerPrice float64
	currency      string
}

func readCSV(in *input, trace *builder) error {
	wanted := slices.Concat(csvFields, usualResources, trace.resources)
	for _, e := range in.mapping {
		column, _ := cutUnit(e.source)
		wanted = append(wanted, e.source, column)
	}
	t := openTable(in, wanted)
	for len(t.Header) > 0 && t.Header[len(t.Header)-1] == "" {
		t.Header = t.Header[:len(t.Header)-1]
	}
	r, sample := &csvReader{trace: trace, table: t}, t.Sample()
	if err := r.bindColumns(&binder{table: t, sample: sample, used: make([]bool, len(t.Header))}); err != nil {
		return err
	}
	if err := r.checkUnits(t); err != nil {
		return err
	}
	settleMarks(t, sample, append([]*column{r.arrival, r.lifetime, r.start, r.end, r.declared, r.price, r.count, r.patience}, r.amounts...))
	if err := r.checkNumericDates(sample); err != nil {
		return err
	}
	r.calendar = t.calendar(sample, r.arrival.index, r.start.index, r.end.index)
	for _, c := range append([]*column{r.typeName, r.price, r.customer, r.count, r.patience, r.selector}, r.amounts...) {
		r.shapeColumns = append(r.shapeColumns, c.index, c.factor)
	}
	r.shapeColumns = slices.DeleteFunc(r.shapeColumns, func(index int) bool { return index < 0 })
	return t.Rows(func(cells []string, line int) error { return trace.step(line, r.row(cells, line)) })
}

func (r *csvReader) row(cells []string, line int) error {
	if reason := r.notARequest(cells); reason != "" {
		r.trace.skip(reason)
		return nil
	}
	if width := len(r.table.Header); len(cells) < width || slices.ContainsFunc(cells[width:], delimited.IsFilled) {
		return fault.Usage(fmt.Sprintf("the row has %s but the header has %d", counted(len(cells), "cell"), width),
			"complete or remove the row, and put quotes around a cell that holds a "+strconv.QuoteRune(r.table.Delimiter))
	}
	if r.start.present() && r.start.optional(cells) == "" {
		r.trace.skip(neverRan)
		return nil
	}
	e, err := r.times(cells)
	if err != nil {
		return err
	}
	if e.id, e.line = r.id.text(cells), line; !r.id.present() {
		e.id = "row-" + strconv.Itoa(r.trace.rows+1)
	}
	if e.shape, err = r.trace.shapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	if r.price.unit == totalPrice && r.price.optional(cells) != "" {
		if e.lifetime == stillRunning {
			return fault.Usage("a total price needs the request's end", "fill in the end, or map an hourly price")
		}
		own := *e.shape
		own.request.PricePerHour = min(own.request.PricePerHour/max(e.lifetime, 1).Hours()/float64(own.request.Count), units.MaxNumber)
		e.shape = &own
	}
	return r.trace.add(e)
}

// notARequest returns why a row is one that people and spreadsheets add, or "".
func (r *csvReader) notARequest(cells []string) string {
	blank := func(c *column) bool { return c.present() && (c.index >= len(cells) || cells[c.index] == "") }
	switch first := cells[0]; {
	case r.table.IsHeader(cells):
		return repeatedHeader
	case strings.HasPrefix(first, "#") && !slices.ContainsFunc(cells[1:], delimited.IsFilled):
		return "comment"
	case isTotal(first) && (r.arrival.index == 0 || slices.ContainsFunc([]*column{r.arrival, r.lifetime, r.typeName}, blank)):
		return "totals"
	}
	return ""
}

func isTotal(cell string) bool {
	return strings.EqualFold(cell, "total") || strings.EqualFold(cell, "totals") || strings.EqualFold(cell, "grand total")
}

func (r *csvReader) times(cells []string) (e entry, err error) {
	if e.arrival, err = r.instant(r.arrival, cells); err != nil {
		return e, err
	}
	if e.declared, err = r.declared.optionalDuration(cells); err != nil {
		return e, err
	}
	if r.lifetime.present() {
		e.lifetime, err = r.lifetime.duration(r.lifetime.cell(cells))
		return e, err
	}
	if r.end.optional(cells) == "" {
		r.trace.notice("rows with no end are still running, and hold their room to the end of the trace")
		e.lifetime = stillRunning
		return e, nil
	}
	start, from := e.arrival, r.arrival
	if r.start.present() {
		from = r.start
		if start, err = r.instant(from, cells); err != nil {
			return e, err
		}
	}
	end, err := r.instant(r.end, cells)
	if e.lifetime = end - start; err == nil && e.lifetime < 0 {
		err = fault.Usage(fmt.Sprintf("end %q is before %s %q", r.end.cell(cells), from.field, from.cell(cells)),
			"correct the row, or check --map, --date-order and --timezone")
	}
	return e, err
}

// instant reads seconds or a date, but not both in one file.
func (r *csvReader) instant(c *column, cells []string) (instant cluster.Millis, err error) {
	text := c.cell(cells)
	isDate := strings.ContainsAny(text, ":/") || strings.Count(text, "-") > 1
	if !isDate {
		if instant, err = c.duration(text); err != nil && !spellsDate(text) {
			return 0, err
		}
		isDate = err != nil
	}
	if isDate {
		if instant, err = r.calendar.Instant(text); err != nil {
			return 0, about(c.field, err)
		}
	}
	r.trace.dated, r.sawSeconds = r.trace.dated || isDate, r.sawSeconds || !isDate
	if r.trace.dated && r.sawSeconds {
		return 0, fault.Usage(c.field+" "+spelling.Quote(text)+" mixes dates with seconds", "write every time the same way")
	}
	return instant, nil
}

// spellsDate reports whether text, which is no number, has the parts of a date.
func spellsDate(text string) bool {
	return strings.Count(text, ".")+strings.Count(text, " ") > 1 || len(text) >= len("31Jan2024") && strings.ContainsAny(text, "TJFMASOND")
}

// shareTimeUnit gives instants with no unit that of the others, since they come from one clock.
func (r *csvReader) shareTimeUnit() {
	unit := cmp.Or(r.arrival.unit, r.start.unit, r.end.unit)
	for _, c := range []*column{r.arrival, r.start, r.end} {
		if c.present() && c.unit == "" && unit != "" {
			c.unit = unit
			r.trace.notice(c.field + " is read in " + unit + ", like the other times; if it differs, pass --map " + c.field + "=COLUMN:UNIT")
		}
	}
}
