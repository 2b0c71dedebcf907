// Package fleetlist reads the tables that operators export of a fleet as it is: its hosts, and the VMs on them.
package fleetlist

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/usher/usher/internal/admission/formats/ingest/csvtrace"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// usualHeadings lists what exports call a resource, likeliest first.
var usualHeadings = map[string][]string{
	"cpu":    {"cpu", "vcpu", "vcpus", "cpus", "num cpu", "cpu count", "vcpu count", "cores", "# cores", "cpu cores", "flavor vcpus"},
	"memory": {"memory", "ram", "mem", "# memory", "memory size", "flavor ram"},
	"disk":   {"disk", "disk size", "storage", "root", "local"},
	"gpu":    {"gpu", "gpus", "gpu count"},
}

var sizeUnits = []string{"", "bytes", "kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib"}

// headingsOf returns the headings of a resource, those of a size also with each unit after them.
func headingsOf(resource string) (headings []string) {
	names := usualHeadings[resource]
	if names == nil {
		names = []string{resource}
	}
	if !units.IsSize(resource) {
		return names
	}
	for _, name := range names {
		for _, unit := range sizeUnits {
			headings = append(headings, name+" "+unit)
		}
	}
	return headings
}

// A table finds the column of each field, and keeps the first fault.
type table struct {
	*reading.Table
	columns []*reading.Column // those that it has
	notices []string
	err     error
}

func openTable(in *reading.Input, headings ...[]string) (*table, error) {
	wanted := slices.Concat(headings...)
	for _, mapped := range in.Mapping {
		source, _ := reading.CutUnit(mapped.Source)
		wanted = append(wanted, source, mapped.Source)
	}
	t := &table{Table: reading.OpenTable(in, wanted)}
	for i, heading := range t.Header {
		t.Header[i] = norm.NFKC.String(heading) // full-width brackets hold a unit too
	}
	return t, in.CheckUTF8()
}

func (t *table) fail(cause, fix string) {
	if t.err == nil {
		t.err = fault.At(t.In.Name, t.Line, cause, fix)
	}
}

// index returns the column with that heading, with or without something in brackets after it, or -1.
func (t *table) index(heading string) int {
	found := -1
	for i, cell := range t.Header {
		name, _ := delimited.CutBracket(cell)
		if folded := spelling.Fold(heading); folded == "" || spelling.Fold(cell) != folded && spelling.Fold(name) != folded {
			continue
		}
		if found >= 0 {
			t.fail(fmt.Sprintf("columns %d and %d are both called %s", found+1, i+1, spelling.Quote(heading)), "rename or remove one")
		}
		found = i
	}
	return found
}

// isTaken reports whether a column has a field, or --map gives it one.
func (t *table) isTaken(index int) bool {
	return slices.ContainsFunc(t.columns, func(c *reading.Column) bool { return c.Index == index }) ||
		slices.ContainsFunc(t.In.Mapping, func(m reading.Mapped) bool { return spelling.Fold(m.Source) == spelling.Fold(t.Header[index]) })
}

// bind finds a field where --map says, or else under the first of the headings that is there.
func (t *table) bind(field string, headings ...string) *reading.Column {
	c := &reading.Column{Field: field, Index: -1, Second: -1, Divisor: -1}
	if source := t.In.Mapping.Source(field); source != "" {
		c.Index = t.index(source) // OpenStack's headings hold colons
		if !c.Present() {
			source, c.Unit = reading.CutUnit(source)
			c.Index = t.index(source)
		}
		if !c.Present() {
			t.fail("no column is called "+spelling.Quote(source)+", as --map "+field+" says", spelling.Hint(t.Header, source))
		}
	}
	for _, heading := range headings {
		if c.Present() {
			break
		}
		if i := t.index(heading); i >= 0 && !t.isTaken(i) {
			c.Index = i
		}
	}
	if c.Present() {
		c.Heading, t.columns = t.Header[c.Index], append(t.columns, c)
	}
	return c
}

// bindResource also settles the unit of the column's bare numbers.
func (t *table) bindResource(resource string) *reading.Column {
	c := t.bind(resource, headingsOf(resource)...)
	_, bracket := delimited.CutBracket(c.Heading)
	c.Unit = cmp.Or(c.Unit, csvtrace.UnitIn(resource, c.Heading), bracket)
	if _, err := units.Amount(resource, "0"+c.Unit, units.Up); err != nil {
		t.fail("unknown unit "+spelling.Quote(c.Unit)+" for "+resource, "write one such as MiB or GiB in the heading, or none")
	}
	return c
}

// noteColumns tells which columns were taken for another name's field, and which were ignored.
func (t *table) noteColumns() {
	var renamed, ignored []string
	for _, c := range t.columns {
		if name, _ := delimited.CutBracket(c.Heading); spelling.Fold(name) != spelling.Fold(c.Field) {
			renamed = append(renamed, c.Field+" from "+spelling.Quote(c.Heading))
		}
	}
	for i, heading := range t.Header {
		if heading != "" && !t.isTaken(i) {
			ignored = append(ignored, heading)
		}
	}
	if renamed != nil {
		t.note("read " + strings.Join(renamed, ", "))
	}
	if ignored != nil {
		t.note("ignored the columns " + spelling.List(ignored))
	}
}

func (t *table) note(text string) { t.notices = append(t.notices, t.In.Name+": "+text) }

var (
	totalsLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt)\b`)
	// A rule, a comment, a Markdown fence or a count of rows, as psql and spreadsheets put around a table.
	trimming = regexp.MustCompile(`(?i)^([-+=]+$|#|\x60{3}|\(?\d+ (rows?|records?)\b)`)
)

// rows visits those that list something under a key of their own. isFilled tells them from a row of totals.
func (t *table) rows(key *reading.Column, most int, isFilled func(cells []string) bool, visit func(cells []string, line int) error) error {
	lines, width := map[string]int{}, 0
	for _, c := range t.columns {
		width = max(width, c.Index+1)
	}
	return t.Rows(func(cells []string, line int) error {
		first := cells[slices.IndexFunc(cells, delimited.IsFilled)]
		whole := len(cells) >= width
		hasGaps := !whole || !isFilled(cells)
		switch {
		case t.IsHeader(cells), trimming.MatchString(first) && hasGaps:
			return nil
		case totalsLabel.MatchString(first) && hasGaps:
			return nil
		case !whole:
			return fault.At(t.In.Name, line, fmt.Sprintf("the row has %d cells, and the header %d", len(cells), len(t.Header)),
				"if the file was cut short, export it again")
		case slices.ContainsFunc(cells[min(len(cells), len(t.Header)):], delimited.IsFilled):
			return fault.At(t.In.Name, line, "the row has more cells than the header", "put a cell that holds the separator in quotes")
		}
		name := key.Text(cells)
		switch earlier, repeated := lines[name]; {
		case name == "" && !isFilled(cells):
			return nil
		case name == "":
			return fault.At(t.In.Name, line, "the row has no "+key.Field, "fill it in, or remove the row")
		case repeated:
			return fault.At(t.In.Name, line, fmt.Sprintf("%s is already on line %d", spelling.Quote(name), earlier), "keep one of the two")
		case len(lines) == most:
			return fault.At(t.In.Name, line, fmt.Sprintf("the file lists over %d", most), "check that it is the right file")
		}
		lines[name] = line
		return textfile.Locate(visit(cells, line), t.In.Name, line, "")
	})
}
