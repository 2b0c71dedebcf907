package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/kubelist"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

var (
	csvFields = []string{
		"id", "arrival", "lifetime", "start", "end", "type", "price_per_hour",
		"customer", "count", "declared_lifetime", "patience", "selector",
	}
	usualResources = []string{"cpu", "memory", "gpu", "disk"}
)

// binder finds the column of each field, and keeps the first fault.
type binder struct {
	*table
	sample [][]string
	used   []bool
	err    error
}

func (b *binder) fail(cause, fix string) {
	if b.err == nil {
		b.err = fault.At(b.in.Name, b.Line, cause, fix)
	}
}

// locate returns the column with that heading, and the unit in its brackets, if any.
func (b *binder) locate(heading string) (index int, unit string) {
	index = -1
	for i, cell := range b.Header {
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
	c := &column{field: field, factor: -1}
	source := b.in.mapping.source(field)
	if c.index, c.unit = b.locate(cmp.Or(source, field)); c.present() || source == "" {
		return c
	}
	if c.zero = source == "0" && !slices.Contains(csvFields, field); c.zero {
		return c
	}
	source, unit := cutUnit(source)
	first, second, isProduct := strings.Cut(source, "*")
	if c.index, c.unit = b.locate(first); isProduct && c.present() {
		c.factor, _ = b.locate(second)
		first = second
	}
	c.unit = cmp.Or(unit, c.unit)
	if !c.present() || isProduct && c.factor < 0 {
		b.fail("no column is called "+spelling.Quote(first)+", as --map "+field+" says", spelling.Hint(b.Header, first))
	}
	if isProduct && slices.Contains(csvFields, field) {
		b.fail("--map "+field+" cannot be a product", "name one column")
	}
	return c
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

func (b *binder) missing(field, otherwise string) {
	column := "COLUMN"
	if closest := spelling.Closest(b.unused(), field); closest != "" {
		column = closest
	}
	fix := "add it, or name the column that holds it with --map " + field + "=" + column + otherwise
	if b.Matches == 0 && b.Line > 0 {
		fix += "; a file with no header needs --columns"
	}
	b.fail(fmt.Sprintf("missing column %q (the header has %s)", field, spelling.List(b.Header)), fix)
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
	r.declared, r.patience, r.selector = b.bind("declared_lifetime"), b.bind("patience"), b.bind("selector")
	if r.trace.cluster == nil {
		r.trace.resources = b.fileResources()
		r.noteGuessedResources(b)
	} else if err := b.in.mapping.only(slices.Concat(csvFields, r.trace.resources)...); err != nil {
		return err
	}
	for _, resource := range r.trace.resources {
		r.amounts = append(r.amounts, b.bind(resource))
	}
	r.requireColumns(b)
	r.noteUnused(b)
	return b.err
}

func (r *csvReader) requireColumns(b *binder) {
	switch {
	case !r.arrival.present():
		b.missing("arrival", "")
	case !r.lifetime.present() && !r.end.present():
		b.missing("lifetime", " or end=COLUMN")
	case !r.id.present() && len(b.in.mapping) == 0:
		b.missing("id", "; with any other --map, such as --map arrival=arrival, the rows are numbered")
	case len(r.amounts) == 0 && !r.typeName.present():
		b.missing("cpu", "")
	}
	typesSupply := r.typeName.present() && slices.ContainsFunc(r.trace.types, func(t workload.Type) bool { return asksForAny(t.Request.Demand) })
	for _, c := range r.amounts {
		switch {
		case c.present() || c.zero || c.field == kubelist.PodSlots:
		case c.field == "ephemeral-storage" || strings.HasPrefix(c.field, "hugepages-"): // every node list has them
			c.zero = true
			r.trace.notice("no column holds " + c.field + ", so only known types ask for any")
		case !typesSupply || spelling.Closest(b.unused(), c.field) != "":
			b.missing(c.field, ", or pass --map "+c.field+"=0 if no request needs it")
		}
	}
}

func (r *csvReader) noteUnused(b *binder) {
	unused := b.unused()
	if len(unused) == 0 {
		return
	}
	parts := append([]string{"ignored columns: " + spelling.List(unused)}, r.likelyFields(unused)...)
	if r.trace.cluster != nil {
		for _, resource := range usualResources {
			if spelling.Index(unused, resource) >= 0 && spelling.Index(r.trace.resources, resource) < 0 {
				parts = append(parts, "the cluster has no "+resource+", so requests are replayed without it")
			}
		}
	}
	r.trace.notice(strings.Join(parts, "; "))
}

// likelyFields suggests a --map for each absent field that one of the headings resembles.
func (r *csvReader) likelyFields(headings []string) []string {
	var hints []string
	for _, c := range []*column{r.price, r.typeName, r.customer, r.count, r.declared, r.patience, r.selector} {
		if closest := spelling.Closest(headings, c.field); !c.present() && closest != "" {
			hints = append(hints, fmt.Sprintf("if %s is the %s, pass --map %q", spelling.Quote(closest), c.field, c.field+"="+closest))
		}
	}
	return hints
}
