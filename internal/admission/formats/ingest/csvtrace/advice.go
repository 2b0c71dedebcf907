package csvtrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/spelling"
)

// absent returns the fields, of those columns, that the file was not found to have.
func (r *reader) absent(columns ...*reading.Column) (fields []string) {
	for _, c := range columns {
		switch {
		case c.Present() || c.Zero:
		case c == r.price:
			fields = append(fields, "price_per_hour", "total_price")
		default:
			fields = append(fields, c.Field)
		}
	}
	return fields
}

// missingFields returns those that a trace cannot do without.
func (r *reader) missingFields(b *binder) []string {
	missing := r.absent(r.arrival)
	if !r.lifetime.Present() && !r.end.Present() {
		missing = append(missing, "lifetime")
	}
	if !r.id.Present() && len(b.In.Mapping) == 0 {
		missing = append(missing, "id")
	}
	if len(r.amounts) == 0 && !r.typeName.Present() {
		missing = append(missing, "cpu")
	}
	typesSupply := r.typeName.Present() && slices.ContainsFunc(r.trace.Types, func(t workload.Type) bool { return asksForAny(t.Request.Demand) })
	for _, c := range r.amounts {
		switch {
		case c.Present() || c.Zero || c.Field == kubelist.PodSlots:
		case c.Field == "ephemeral-storage" || strings.HasPrefix(c.Field, "hugepages-"): // every node list has them
			c.Zero = true
			r.trace.Notice("no column holds " + c.Field + ", so only known types ask for any")
		case !typesSupply || spelling.Closest(b.unused(), c.Field) != "":
			missing = append(missing, c.Field)
		}
	}
	return missing
}

// requireColumns names all that is missing at once, with a whole --map to start from.
func (r *reader) requireColumns(b *binder) {
	missing := r.missingFields(b)
	if len(missing) == 0 {
		return
	}
	if b.err == nil {
		b.err = b.In.CheckUTF8() // no advice on columns would get such a file read
	}
	guessed := r.guessMapping(b)
	pairs, others := slices.Concat(b.In.Mapping, guessed.pairs), guessed.doubts
	for _, field := range missing {
		switch {
		case pairs.Source(field) != "" || field == "lifetime" && pairs.Source("end") != "":
		case field == "id" && len(pairs) == 0:
			pairs, others = reading.Mapping{{Field: "arrival", Source: cmp.Or(r.arrival.Heading, "COLUMN")}}, append(others, "with any --map, the rows are numbered")
		case field == "id":
		case field == "lifetime":
			pairs, others = append(pairs, reading.Mapped{Field: field, Source: "COLUMN"}), append(others, "end=COLUMN does for the lifetime")
		case !slices.Contains(Fields, field):
			pairs, others = append(pairs, reading.Mapped{Field: field, Source: "COLUMN"}), append(others, field+"=0 says that no request needs it")
		default:
			pairs = append(pairs, reading.Mapped{Field: field, Source: "COLUMN"})
		}
	}
	if b.Matches == 0 && b.Line > 0 && len(guessed.pairs) == 0 {
		others = append(others, "a file with no header needs --columns", "--from reads "+spelling.List(b.In.FormatNames))
	}
	noun := "column"
	if len(missing) > 1 {
		noun = "columns"
	}
	b.fail(fmt.Sprintf(`missing %s "%s" (the header has %s)`, noun, strings.Join(missing, `", "`), spelling.List(b.Header)),
		strings.Join(append([]string{"say where each field is, perhaps with " + pairs.Flag()}, others...), "; "))
}

// guessMapping guesses at every field that the file was not found to have.
func (r *reader) guessMapping(b *binder) *guesser {
	headings, resources := b.unused(), slices.Clone(r.trace.Resources)
	if r.trace.Cluster == nil { // any column of numbers was taken for a resource, which a --map undoes
		resources = usualResources
		for _, c := range r.amounts {
			if !slices.Contains(usualResources, c.Field) && b.In.Mapping.Source(c.Field) == "" {
				headings = append(headings, c.Heading)
			}
		}
	}
	g := b.newGuesser(headings)
	g.guessTimes(r)
	g.guessAmounts(r, slices.DeleteFunc(slices.Clone(resources), func(name string) bool { return b.In.Mapping.Source(name) == "0" }))
	if g.pairs.Source("count") == "" {
		g.guessOthers(r.absent(r.count))
	}
	g.guessOthers(r.absent(r.price, r.typeName, r.customer, r.id))
	return g
}

func (r *reader) noteUnused(b *binder) {
	unused := b.unused()
	if len(unused) == 0 {
		return
	}
	parts := append([]string{"ignored columns: " + spelling.List(unused)}, r.likelyFields(b, append(slices.Clone(unused), r.user.Heading))...)
	if r.trace.Cluster != nil {
		for _, resource := range usualResources {
			if spelling.Index(unused, resource) >= 0 && spelling.Index(r.trace.Resources, resource) < 0 {
				parts = append(parts, "the cluster has no "+resource+", so requests are replayed without it")
			}
		}
	}
	r.trace.Notice(strings.Join(parts, "; "))
}

// likelyFields suggests a --map for each absent field that one of the headings resembles.
func (r *reader) likelyFields(b *binder, headings []string) []string {
	var hints []string
	g := b.newGuesser(headings)
	if r.arrival.Present() && r.end.Present() && !r.start.Present() {
		g.takeInstant("start", g.first("start", func(column int) bool { return follows(g.instants(column), g.instants(r.arrival.Index)) }))
	}
	g.guessOthers(r.absent(r.price, r.typeName, r.customer, r.count, r.declared, r.patience, r.selector, r.evictable, r.tier))
	for _, pair := range g.pairs {
		hints = append(hints, fmt.Sprintf("if %s is the %s, pass %s", spelling.Quote(pair.Source), pair.Field, reading.Mapping{pair}.Flag()))
	}
	return hints
}
