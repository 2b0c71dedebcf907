package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// usualHeadings lists, for each field, what exports call it, likeliest first. They only shape advice.
var usualHeadings = map[string][]string{
	"id":             {"vm id", "instance id", "resource id", "server id", "job id", "uuid", "vm", "instance", "server", "name", "hostname", "job", "référence"},
	"arrival":        {"submit", "submitted", "created", "creation", "requested", "ordered", "launch", "launched", "start", "started", "begin", "from", "début", "création"},
	"end":            {"deleted", "deletion", "terminated", "destroyed", "ended", "end", "stopped", "stop", "finished", "finish", "completed", "until", "to", "fin", "suppression"},
	"lifetime":       {"duration", "runtime", "run time", "elapsed", "uptime", "hours", "durée"},
	"type":           {"plan", "flavor", "flavour", "sku", "product", "type", "size", "tier", "gabarit", "offre"},
	"customer":       {"customer", "client", "tenant", "account", "team", "project", "user"},
	"count":          {"quantity", "qty"},
	"price_per_hour": {"hourly", "rate", "price"},
	"total_price":    append([]string{"cost", "charge", "charges"}, totalWords...),
	"cpu":            {"vcpus", "vcpu", "cpus", "cpu", "cores", "cœurs"},
	"memory":         {"ram", "mem", "memory", "mémoire"},
	"gpu":            {"gpus", "gpu"},
	"disk":           {"disk", "storage", "ssd"},
}

// likeliest returns the one of headings that most likely holds the field, or "".
func likeliest(headings []string, field string) string {
	for _, usual := range usualHeadings[field] {
		for _, heading := range headings {
			name, _ := delimited.CutBracket(heading)
			if spelling.Fold(name) == spelling.Fold(usual) || strings.Contains(" "+strings.Join(wordsOf(heading), " ")+" ", " "+usual+" ") {
				return heading
			}
		}
	}
	return spelling.Closest(headings, field)
}

// guess returns FIELD=COLUMN for each of the fields that a heading seems to hold, and uses no heading twice.
func (b *binder) guess(headings []string, fields ...string) (pairs mapping) {
	headings = slices.Clone(headings)
	for _, field := range fields {
		heading := likeliest(headings, field)
		if field == "total_price" && pairs.source("price_per_hour") != "" || field == "lifetime" && pairs.source("end") != "" {
			continue
		}
		if field == "total_price" {
			heading = cmp.Or(heading, b.moneyColumn(headings))
		}
		switch {
		case heading == "":
			continue
		case field == "price_per_hour" && hasAnyWord(heading, totalWords) && periodIn(heading, len("hr")) == "":
			continue
		case field == "total_price" && periodIn(heading, len("hr")) != "":
			field = "price_per_hour"
		}
		pairs = append(pairs, mapped{field, heading})
		headings = slices.DeleteFunc(headings, func(other string) bool { return other == heading })
	}
	return pairs
}

// moneyColumn returns the first of headings whose cells name a currency, or "".
func (b *binder) moneyColumn(headings []string) string {
	const enoughRows = 20
	for i, heading := range b.Header {
		for _, cells := range b.sample[:min(len(b.sample), enoughRows)] {
			if _, currency := notation.CutCurrency(cells[i]); strings.ContainsFunc(currency, unicode.IsSymbol) && slices.Contains(headings, heading) {
				return heading
			}
		}
	}
	return ""
}

// absent returns the fields, of those columns, that the file was not found to have.
func (r *csvReader) absent(columns ...*column) (fields []string) {
	for _, c := range columns {
		switch {
		case c.present() || c.zero:
		case c == r.price:
			fields = append(fields, "price_per_hour", "total_price")
		default:
			fields = append(fields, c.field)
		}
	}
	return fields
}

// missingFields returns those that a trace cannot do without.
func (r *csvReader) missingFields(b *binder) []string {
	missing := r.absent(r.arrival)
	if !r.lifetime.present() && !r.end.present() {
		missing = append(missing, "lifetime")
	}
	if !r.id.present() && len(b.in.mapping) == 0 {
		missing = append(missing, "id")
	}
	if len(r.amounts) == 0 && !r.typeName.present() {
		missing = append(missing, "cpu")
	}
	typesSupply := r.typeName.present() && slices.ContainsFunc(r.trace.types, func(t workload.Type) bool { return asksForAny(t.Request.Demand) })
	for _, c := range r.amounts {
		switch {
		case c.present() || c.zero || c.field == kubelist.PodSlots:
		case c.field == "ephemeral-storage" || strings.HasPrefix(c.field, "hugepages-"): // every node list has them
			c.zero = true
			r.trace.notice("no column holds " + c.field + ", so only known types ask for any")
		case !typesSupply || spelling.Closest(b.unused(), c.field) != "":
			missing = append(missing, c.field)
		}
	}
	return missing
}

// requireColumns names all that is missing at once, with a whole --map to start from.
func (r *csvReader) requireColumns(b *binder) {
	missing := r.missingFields(b)
	if len(missing) == 0 {
		return
	}
	if b.err == nil {
		b.err = b.in.CheckUTF8() // no advice on columns would get such a file read
	}
	pairs := slices.Concat(b.in.mapping, r.guessMapping(b))
	var others []string
	for _, field := range missing {
		switch {
		case pairs.source(field) != "" || field == "lifetime" && pairs.source("end") != "":
		case field == "id" && len(pairs) == 0:
			pairs, others = mapping{{"arrival", cmp.Or(r.arrival.heading, "COLUMN")}}, append(others, "with any --map, the rows are numbered")
		case field == "id":
		case field == "lifetime":
			pairs, others = append(pairs, mapped{field, "COLUMN"}), append(others, "end=COLUMN does for the lifetime")
		case !slices.Contains(Fields, field):
			pairs, others = append(pairs, mapped{field, "COLUMN"}), append(others, field+"=0 says that no request needs it")
		default:
			pairs = append(pairs, mapped{field, "COLUMN"})
		}
	}
	if b.Matches == 0 && b.Line > 0 {
		others = append(others, "a file with no header needs --columns", "--from reads "+spelling.List(b.in.formatNames))
	}
	noun := "column"
	if len(missing) > 1 {
		noun = "columns"
	}
	b.fail(fmt.Sprintf(`missing %s "%s" (the header has %s)`, noun, strings.Join(missing, `", "`), spelling.List(b.Header)),
		strings.Join(append([]string{"say where each field is, perhaps with " + pairs.flag()}, others...), "; "))
}

// guessMapping guesses at every field that the file was not found to have.
func (r *csvReader) guessMapping(b *binder) mapping {
	fields := r.absent(r.arrival)
	if !r.lifetime.present() && !r.end.present() {
		fields = append(fields, "end", "lifetime")
	}
	fields = append(fields, r.absent(r.amounts...)...)
	headings := b.unused()
	if r.start.present() && !r.arrival.present() {
		headings = append(headings, r.start.heading)
	}
	if r.trace.cluster == nil { // any column of numbers was taken for a resource, which a --map undoes
		for _, c := range r.amounts {
			if !slices.Contains(usualResources, c.field) && b.in.mapping.source(c.field) == "" {
				headings = append(headings, c.heading)
			}
		}
		fields = append(fields, slices.DeleteFunc(slices.Clone(usualResources), func(name string) bool { return slices.Contains(r.trace.resources, name) })...)
	}
	return b.guess(headings, append(fields, r.absent(r.price, r.typeName, r.customer, r.id)...)...)
}

func (r *csvReader) noteUnused(b *binder) {
	unused := b.unused()
	if len(unused) == 0 {
		return
	}
	parts := append([]string{"ignored columns: " + spelling.List(unused)}, r.likelyFields(b, unused)...)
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
func (r *csvReader) likelyFields(b *binder, headings []string) []string {
	var hints []string
	for _, pair := range b.guess(headings, r.absent(r.price, r.typeName, r.customer, r.count, r.declared, r.patience, r.selector)...) {
		hints = append(hints, fmt.Sprintf("if %s is the %s, pass %s", spelling.Quote(pair.source), pair.field, mapping{pair}.flag()))
	}
	return hints
}
