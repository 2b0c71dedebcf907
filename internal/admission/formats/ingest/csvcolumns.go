package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/csvcell"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// Fields are the columns of a trace other than its resources, so no resource may have their names.
var Fields = []string{
	"id", "arrival", "lifetime", "start", "end", "type", "price_per_hour", "total_price",
	"customer", "count", "declared_lifetime", "patience", "selector", "recorded_wait", "already_running",
}

var usualResources = []string{"cpu", "memory", "gpu", "disk"}

// binder finds the column of each field, and keeps the first fault.
type binder struct {
	*table
	sample [][]string
	used   []bool
	err    error
}

func (b *binder) fail(cause, fix string) {
	if i := slices.IndexFunc(b.Header, func(heading string) bool { return !utf8.ValidString(heading) }); i >= 0 {
		cause, fix = "the heading "+spelling.Quote(b.Header[i])+" is not UTF-8", textfile.EncodingFix
	}
	if b.err == nil {
		b.err = fault.At(b.in.Name, b.Line, cause, fix)
	}
}

// locate returns the column with that heading, and the unit in its brackets, if any.
func (b *binder) locate(heading string) (index int, unit string) {
	index = -1
	for i, cell := range b.Header {
		cell = csvcell.Unescape(cell)
		name, bracket := delimited.CutBracket(cell)
		if folded := spelling.Fold(heading); folded == "" || spelling.Fold(cell) != folded && spelling.Fold(name) != folded {
			continue
		}
		if index >= 0 {
			b.fail(fmt.Sprintf("columns %d and %d are both called %s", index+1, i+1, spelling.Quote(heading)), "rename or remove one")
		}
		index, unit, b.used[i] = i, bracket, true
	}
	return index, unit
}

// bind finds a field where --map says, or else under its own name.
func (b *binder) bind(field string) *column {
	c := &column{field: field, second: -1}
	defer func() { c.heading = c.cell(b.Header) }()
	source := b.in.mapping.source(field)
	if source == "" {
		source = b.vendorsHeading(field)
	}
	if c.index, c.unit = b.locate(cmp.Or(source, field)); c.present() || source == "" {
		return c
	}
	if c.zero = source == "0" && !slices.Contains(Fields, field); c.zero {
		return c
	}
	source, unit := cutUnit(source)
	joiner := "*"
	if slices.Contains([]string{"arrival", "start", "end"}, field) {
		joiner = "+"
	}
	first, second, isPair := strings.Cut(source, joiner)
	if whole, _ := b.locate(source); whole >= 0 {
		first, isPair = source, false
	}
	if c.index, c.unit = b.locate(first); isPair && c.present() {
		c.second, _ = b.locate(second)
		first = second
	}
	c.unit = cmp.Or(unit, c.unit)
	if !c.present() || isPair && c.second < 0 {
		b.fail("no column is called "+spelling.Quote(first)+", as --map "+field+" says", spelling.Hint(b.Header, first))
	}
	if isPair && joiner == "*" && slices.Contains(Fields, field) {
		b.fail("--map "+field+" cannot be a product", "name one column")
	}
	return c
}

// vendorsHeading returns the heading, such as nvidia.com/gpu, that a node list shortens to resource, or "".
func (b *binder) vendorsHeading(resource string) string {
	headings := slices.DeleteFunc(slices.Clone(b.Header), func(heading string) bool { return kubelist.ResourceName(heading) != resource })
	if len(headings) != 1 || spelling.Index(b.Header, resource) >= 0 { // among several, only --map can choose
		return ""
	}
	return headings[0]
}

func (b *binder) unused() []string {
	var headings []string
	for i, heading := range b.Header {
		if !b.used[i] && heading != "" {
			headings = append(headings, heading)
		}
	}
	return headings
}

// bindColumns matches the header to the fields and resources.
func (r *csvReader) bindColumns(b *binder) error {
	r.id, r.arrival, r.lifetime = b.bind("id"), b.bind("arrival"), b.bind("lifetime")
	r.start, r.end = &column{index: -1}, &column{index: -1}
	if mapsEnd := b.in.mapping.source("end") != ""; mapsEnd && b.in.mapping.source("lifetime") != "" {
		return fault.Usage("--map gives both lifetime and end", "keep one of the two")
	} else if mapsEnd || !r.lifetime.present() {
		r.lifetime, r.start, r.end = &column{index: -1}, b.bind("start"), b.bind("end")
	}
	r.typeName, r.price, r.customer, r.count = b.bind("type"), b.bind("price_per_hour"), b.bind("customer"), b.bind("count")
	r.declared, r.patience, r.selector, r.wait = b.bind("declared_lifetime"), b.bind("patience"), b.bind("selector"), b.bind("recorded_wait")
	r.running = b.bind("already_running")
	if mapsTotal := b.in.mapping.source("total_price") != ""; mapsTotal && b.in.mapping.source("price_per_hour") != "" {
		return fault.Usage("--map gives both price_per_hour and total_price", "keep one of the two")
	} else if mapsTotal || !r.price.present() {
		if total := b.bind("total_price"); total.present() {
			r.price, r.bills = total, &bills{}
		}
	}
	if r.trace.cluster == nil {
		r.trace.resources = b.fileResources()
		r.noteGuessedResources(b)
	} else if err := b.in.mapping.only(slices.Concat(Fields, r.trace.resources)...); err != nil {
		return err
	}
	for _, resource := range r.trace.resources {
		r.amounts = append(r.amounts, b.bind(resource))
	}
	r.requireColumns(b)
	r.noteUnused(b)
	return b.err
}
