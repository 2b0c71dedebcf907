package csvtrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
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
	"set", "spread", "placement", "resizes", "recorded_constraints", "history_start", "history_end",
	"evictable", "priority_tier", "spread_group", "user", "job_name", "partition", "qos", "recorded_node", "recorded_eviction",
}

// Fastest is the placement of a request that asks for the nodes with the lowest load index.
const Fastest = "fastest"

var usualResources = []string{"cpu", "memory", "gpu", "disk"}

// binder finds the column of each field, and keeps the first fault.
type binder struct {
	*reading.Table
	sample [][]string
	used   []bool
	err    error
}

func (b *binder) fail(cause, fix string) {
	if i := slices.IndexFunc(b.Header, func(heading string) bool { return !utf8.ValidString(heading) }); i >= 0 {
		cause, fix = "the heading "+spelling.Quote(b.Header[i])+" is not UTF-8", textfile.EncodingFix
	}
	if b.err == nil {
		b.err = fault.At(b.In.Name, b.Line, cause, fix)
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
func (b *binder) bind(field string) *reading.Column {
	c := &reading.Column{Field: field, Second: -1, Divisor: -1}
	defer func() { c.Heading = c.Cell(b.Header) }()
	source := b.In.Mapping.Source(field)
	if source == "" {
		source = b.vendorsHeading(field)
	}
	if c.Index, c.Unit = b.locate(cmp.Or(source, field)); c.Present() || source == "" {
		return c
	}
	if c.Zero = source == "0" && !slices.Contains(Fields, field); c.Zero {
		return c
	}
	source, unit := reading.CutUnit(source)
	if i := strings.LastIndexByte(source, '/'); i > 0 && !slices.Contains(Fields, field) && spelling.Index(b.Header, source) < 0 {
		if c.Divisor, _ = b.locate(source[i+1:]); c.Divisor >= 0 {
			source = source[:i]
		}
	}
	joiner := "*"
	if slices.Contains([]string{"arrival", "start", "end"}, field) {
		joiner = "+"
	}
	first, second, isPair := strings.Cut(source, joiner)
	if whole, _ := b.locate(source); whole >= 0 {
		first, isPair = source, false
	}
	if c.Index, c.Unit = b.locate(first); isPair && c.Present() {
		c.Second, _ = b.locate(second)
		first = second
	}
	c.Unit = cmp.Or(unit, c.Unit)
	if !c.Present() || isPair && c.Second < 0 {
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

func absentColumn(field string) *reading.Column {
	return &reading.Column{Field: field, Index: -1, Second: -1, Divisor: -1}
}

// bindSpread takes --map spread=node to be every row's value, which it keeps as the column's unit.
func (b *binder) bindSpread() *reading.Column {
	if b.In.Mapping.Source("spread") != cluster.ByNode {
		return b.bind("spread")
	}
	c := absentColumn("spread")
	c.Unit = cluster.ByNode
	return c
}

// bindPlacement passes over a column of that name which holds something else, as clouds' exports have for the zone.
func (b *binder) bindPlacement() *reading.Column {
	c := b.bind("placement")
	isFastest := func(cells []string) bool { return strings.EqualFold(c.Cell(cells), Fastest) }
	isFilled := func(cells []string) bool { return c.Cell(cells) != "" }
	if b.In.Mapping.Source("placement") == "" && slices.ContainsFunc(b.sample, isFilled) && !slices.ContainsFunc(b.sample, isFastest) {
		b.used[c.Index], c.Index = false, -1
	}
	return c
}

// bindColumns matches the header to the fields and resources.
func (r *reader) bindColumns(b *binder) error {
	r.id, r.arrival, r.lifetime = b.bind("id"), b.bind("arrival"), b.bind("lifetime")
	r.start, r.end = absentColumn("start"), absentColumn("end")
	if mapsEnd := b.In.Mapping.Source("end") != ""; mapsEnd && b.In.Mapping.Source("lifetime") != "" {
		return fault.Usage("--map gives both lifetime and end", "keep one of the two")
	} else if mapsEnd || !r.lifetime.Present() {
		r.lifetime, r.start, r.end = absentColumn("lifetime"), b.bind("start"), b.bind("end")
	} else if b.In.Mapping.Source("start") != "" {
		r.start = b.bind("start")
	}
	r.typeName, r.price, r.customer, r.count = b.bind("type"), b.bind("price_per_hour"), b.bind("customer"), b.bind("count")
	r.declared, r.patience, r.selector, r.wait = b.bind("declared_lifetime"), b.bind("patience"), b.bind("selector"), b.bind("recorded_wait")
	r.running, r.set, r.resizes, r.constraints = b.bind("already_running"), b.bind("set"), b.bind("resizes"), b.bind("recorded_constraints")
	r.historyStart, r.historyEnd = b.bind("history_start"), b.bind("history_end")
	r.evictable, r.tier, r.eviction = b.bind("evictable"), b.bind("priority_tier"), b.bind("recorded_eviction")
	r.spread, r.placement = b.bindSpread(), b.bindPlacement()
	if mapsTotal := b.In.Mapping.Source("total_price") != ""; mapsTotal && b.In.Mapping.Source("price_per_hour") != "" {
		return fault.Usage("--map gives both price_per_hour and total_price", "keep one of the two")
	} else if mapsTotal || !r.price.Present() {
		if total := b.bind("total_price"); total.Present() {
			r.price, r.bills = total, &bills{}
		}
	}
	if r.trace.Cluster == nil {
		r.trace.Resources = b.fileResources()
		r.noteGuessedResources(b)
	} else if err := b.In.Mapping.Only(slices.Concat(Fields, r.trace.Resources)...); err != nil {
		return err
	}
	for _, resource := range r.trace.Resources {
		c := b.bind(resource)
		if c.Divisor >= 0 && c.Divisor != r.count.Index {
			b.fail("--map "+resource+" is divided by a column that is not the count", "add count="+b.Header[c.Divisor]+" to --map")
		}
		c.Zero = c.Zero || !c.Present() && r.constraints.Present() // a scheduler's record lists all that a job had
		r.amounts = append(r.amounts, c)
	}
	r.requireColumns(b)
	r.labelColumns = b.bindLabels() // only now, since the advice above may offer user as the customer, or job_name as the id
	r.noteUnused(b)
	return b.err
}
