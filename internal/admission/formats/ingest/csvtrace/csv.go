// Package csvtrace reads usher's own CSV and, through --map, any other.
package csvtrace

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Format is usher's own CSV and, through --map, any other.
var Format = reading.Format{
	Name: "csv", About: "usher's CSV or, with --map, any other", MapsAny: true,
	Detect: func(*reading.Input) bool { return true }, Read: read,
}

type reader struct {
	trace *reading.Builder
	table *reading.Table

	id, arrival, lifetime, start, end, declared, wait, running *reading.Column
	typeName, price, customer, count, patience, selector       *reading.Column
	amounts                                                    []*reading.Column // by resource
	set, spread, placement, resizes, constraints               *reading.Column
	historyStart, historyEnd                                   *reading.Column
	evictable, tier, eviction                                  *reading.Column
	labelColumns
	setNumbers   map[string]int32
	shapeColumns []int

	calendar      notation.Calendar
	dayNumbers    bool  // the times are a spreadsheet's days since 1900
	absolute      bool  // the times are dates or Unix times, among which 0 stands for none
	ifDayNumbers  error // the refusal, if the first rows look so and no unit says
	sawSeconds    bool
	hoursPerPrice float64
	currency      string
	bills         *bills // nil unless the prices are totals
}

func read(in *reading.Input, trace *reading.Builder) error {
	wanted := slices.Concat(Fields, usualResources, trace.Resources)
	for _, e := range in.Mapping {
		column, _ := reading.CutUnit(e.Source)
		wanted = append(wanted, e.Source, column)
	}
	t := reading.OpenTable(in, wanted)
	for len(t.Header) > 0 && t.Header[len(t.Header)-1] == "" {
		t.Header = t.Header[:len(t.Header)-1]
	}
	if t.Matches <= 1 && len(in.Columns) == 0 {
		if err := in.NearMiss(); err != nil {
			return err
		}
	}
	r, sample := &reader{trace: trace, table: t, setNumbers: map[string]int32{}}, t.Sample()
	if err := r.bindColumns(&binder{Table: t, sample: sample, used: make([]bool, len(t.Header))}); err != nil {
		return err
	}
	r.calendar = t.Calendar(sample, r.arrival.Index, r.start.Index, r.end.Index)
	if err := r.settleUnits(sample); err != nil {
		return err
	}
	reading.SettleMarks(t, sample, append([]*reading.Column{r.arrival, r.lifetime, r.start, r.end, r.declared, r.wait, r.eviction, r.price, r.count, r.patience, r.tier}, r.amounts...))
	if err := r.checkNumericDates(sample); err != nil {
		return err
	}
	shaping := []*reading.Column{
		r.typeName, r.price, r.customer, r.count, r.patience, r.selector, r.spread, r.placement, r.constraints,
		r.evictable, r.tier,
	}
	for _, c := range append(shaping, r.amounts...) {
		r.shapeColumns = append(r.shapeColumns, c.Index, c.Second)
	}
	r.shapeColumns = slices.DeleteFunc(r.shapeColumns, func(index int) bool { return index < 0 })
	if err := t.Rows(func(cells []string, line int) error { return trace.Step(line, r.row(cells, line)) }); err != nil {
		return err
	}
	if err := r.checkDayNumbers(); err != nil {
		return err
	}
	trace.NoteClocks(&r.calendar, r.end.Present())
	if r.bills != nil {
		return r.bills.settle(trace)
	}
	return nil
}

func (r *reader) row(cells []string, line int) error {
	if reason := r.notARequest(cells); reason != "" {
		r.trace.Skip(reason)
		return nil
	}
	if width := len(r.table.Header); len(cells) < width || slices.ContainsFunc(cells[width:], delimited.IsFilled) {
		return fault.Usage(fmt.Sprintf("the row has %s but the header has %d", spelling.Counted(len(cells), "cell"), width),
			"complete or remove the row, and put quotes around a cell that holds a "+strconv.QuoteRune(r.table.Delimiter))
	}
	if err := r.notePeriod(cells); err != nil {
		return err
	}
	switch {
	case r.resizes.Text(cells) != "":
		return r.resize(cells, line)
	case r.bills != nil && isCredit(r.price.Cell(cells)):
		r.trace.Skip("credit")
		return nil
	case r.neverRan(cells):
		r.trace.Skip(reading.NeverRan)
		return nil
	}
	e, err := r.times(cells)
	if err != nil {
		return err
	}
	if e.ID, e.Line = r.id.Text(cells), line; !r.id.Present() {
		e.ID = "row-" + strconv.Itoa(r.trace.Rows+1)
	}
	e.Set = r.setNumber(r.set.Cell(cells))
	if r.bills != nil {
		if err := r.takeBill(cells, &e); err != nil {
			return reading.About(r.price.Field, err)
		}
	}
	if e.Shape, err = r.trace.ShapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	if err := r.label(cells, &e); err != nil {
		return err
	}
	return r.trace.Add(e)
}

func (r *reader) setNumber(name string) int32 {
	if name == "" {
		return 0
	}
	if _, found := r.setNumbers[name]; !found {
		r.setNumbers[strings.Clone(name)] = int32(len(r.setNumbers) + 1)
	}
	return r.setNumbers[name]
}

// totalsLabel is what spreadsheets, in the commoner languages, call a row of sums.
var totalsLabel = regexp.MustCompile(`(?i)(^|[ -])((sub)?tota(l|ls|le|al|ux)|sum|somme|suma|(gesamt|zwischen)?(summe|ergebnis)|gesamt)(:| |$)`)

// notARequest returns why a row is one that people and spreadsheets add, or "".
func (r *reader) notARequest(cells []string) string {
	blank := func(c *reading.Column) bool { return c.Present() && (c.Index >= len(cells) || cells[c.Index] == "") }
	label := cells[slices.IndexFunc(cells, delimited.IsFilled)]
	// A request may be called "total" too, but it has an arrival, and a row of sums has none.
	noArrival := blank(r.arrival) || cells[r.arrival.Index] == label && (label[0] < '0' || label[0] > '9')
	switch {
	case r.table.IsHeader(cells):
		return reading.RepeatedHeader
	case strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells[1:], delimited.IsFilled):
		return "comment"
	case noArrival && totalsLabel.MatchString(label),
		(blank(r.lifetime) || blank(r.typeName) || !r.typeName.Present()) && slices.Contains([]string{"total", "totals", "grandtotal"}, spelling.Fold(label)): // its arrivals are summed
		return "totals"
	}
	return ""
}
