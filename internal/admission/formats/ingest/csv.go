package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

const csvName = "csv"

// csvFormat is usher's own CSV and, through --map, any other.
var csvFormat = format{
	name: csvName, about: "usher's CSV or, with --map, any other", mapsAny: true,
	detect: func(*input) bool { return true }, read: readCSV,
}

type csvReader struct {
	trace *builder
	table *table

	id, arrival, lifetime, start, end, declared, wait, running *column
	typeName, price, customer, count, patience, selector       *column
	amounts                                                    []*column // by resource
	shapeColumns                                               []int

	calendar      notation.Calendar
	dayNumbers    bool // the times are a spreadsheet's days since 1900
	sawSeconds    bool
	hoursPerPrice float64
	currency      string
	bills         *bills // nil unless the prices are totals
}

func readCSV(in *input, trace *builder) error {
	wanted := slices.Concat(Fields, usualResources, trace.resources)
	for _, e := range in.mapping {
		column, _ := cutUnit(e.source)
		wanted = append(wanted, e.source, column)
	}
	t := openTable(in, wanted)
	for len(t.Header) > 0 && t.Header[len(t.Header)-1] == "" {
		t.Header = t.Header[:len(t.Header)-1]
	}
	if t.Matches <= 1 && len(in.Columns) == 0 {
		if err := in.nearMiss(); err != nil {
			return err
		}
	}
	r, sample := &csvReader{trace: trace, table: t}, t.Sample()
	if err := r.bindColumns(&binder{table: t, sample: sample, used: make([]bool, len(t.Header))}); err != nil {
		return err
	}
	r.calendar = t.calendar(sample, r.arrival.index, r.start.index, r.end.index)
	if err := r.settleUnits(sample); err != nil {
		return err
	}
	settleMarks(t, sample, append([]*column{r.arrival, r.lifetime, r.start, r.end, r.declared, r.wait, r.price, r.count, r.patience}, r.amounts...))
	if err := r.checkNumericDates(sample); err != nil {
		return err
	}
	for _, c := range append([]*column{r.typeName, r.price, r.customer, r.count, r.patience, r.selector}, r.amounts...) {
		r.shapeColumns = append(r.shapeColumns, c.index, c.second)
	}
	r.shapeColumns = slices.DeleteFunc(r.shapeColumns, func(index int) bool { return index < 0 })
	if err := t.Rows(func(cells []string, line int) error { return trace.step(line, r.row(cells, line)) }); err != nil {
		return err
	}
	trace.noteClocks(&r.calendar, r.end.present())
	if r.bills != nil {
		return r.bills.settle(trace)
	}
	return nil
}

func (r *csvReader) row(cells []string, line int) error {
	if reason := r.notARequest(cells); reason != "" {
		r.trace.skip(reason)
		return nil
	}
	if width := len(r.table.Header); len(cells) < width || slices.ContainsFunc(cells[width:], delimited.IsFilled) {
		return fault.Usage(fmt.Sprintf("the row has %s but the header has %d", spelling.Counted(len(cells), "cell"), width),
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
	if r.bills != nil {
		if err := r.takeBill(cells, &e); err != nil {
			return about(r.price.field, err)
		}
	}
	if e.shape, err = r.trace.shapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	return r.trace.add(e)
}

// totalsLabel is what spreadsheets, in the commoner languages, call a row of sums.
var totalsLabel = regexp.MustCompile(`(?i)(^|[ -])((sub)?tota(l|ls|le|al|ux)|sum|somme|suma|(gesamt|zwischen)?(summe|ergebnis)|gesamt)(:| |$)`)

// notARequest returns why a row is one that people and spreadsheets add, or "".
func (r *csvReader) notARequest(cells []string) string {
	blank := func(c *column) bool { return c.present() && (c.index >= len(cells) || cells[c.index] == "") }
	label := cells[slices.IndexFunc(cells, delimited.IsFilled)]
	// A request may be called "total" too, but it has an arrival, and a row of sums has none.
	noArrival := blank(r.arrival) || cells[r.arrival.index] == label && (label[0] < '0' || label[0] > '9')
	switch {
	case r.table.IsHeader(cells):
		return repeatedHeader
	case strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells[1:], delimited.IsFilled):
		return "comment"
	case noArrival && totalsLabel.MatchString(label),
		(blank(r.lifetime) || blank(r.typeName)) && slices.Contains([]string{"total", "totals", "grandtotal"}, spelling.Fold(label)): // its arrivals are summed
		return "totals"
	}
	return ""
}
