package csvtrace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// usualHeadings lists, for each field, what exports call it, likeliest first. They only shape advice.
var usualHeadings = map[string][]string{
	"id": {
		"vm id", "instance id", "resource id", "server id", "job id", "uuid", "vm", "instance", "server", "name", "hostname", "job", "référence",
	},
	"arrival": {
		"submit", "submitted", "submission", "created", "creation", "create", "queued", "arrival", "arrive", "ctime", "qtime",
		"requested", "ordered", "création",
	},
	"start": {"start", "started", "scheduled", "dispatch", "dispatched", "launch", "launched", "begin", "from", "début"},
	"end": {
		"end", "ended", "deleted", "deletion", "terminated", "destroyed", "finished", "finish", "completed", "completion",
		"stopped", "stop", "until", "to", "fin", "suppression",
	},
	"lifetime":       {"duration", "runtime", "run time", "elapsed", "uptime", "hours", "durée"},
	"recorded_wait":  {"wait", "waited", "waiting", "queue time", "queue", "queuing", "queueing"},
	"type":           {"plan", "flavor", "flavour", "sku", "product", "type", "size", "tier", "gabarit", "offre"},
	"customer":       {"customer", "client", "tenant", "account", "team", "project", "organization", "organisation", "user"},
	"evictable":      {"spot", "preemptible", "preemptable", "interruptible"},
	"priority_tier":  {"priority"},
	"count":          {"quantity", "qty", "replicas", "worker num", "num workers", "workers", "inst num", "instances"},
	"nodes":          {"nodes", "nnodes", "node num", "num node", "node count", "hosts"},
	"price_per_hour": {"hourly", "rate", "price"},
	"total_price":    append([]string{"cost", "charge", "charges"}, totalWords...),
	"cpu":            {"vcpus", "vcpu", "cpus", "cpu", "ncpus", "cores", "core", "processors", "procs", "nprocs", "slots", "cœurs"},
	"memory":         {"ram", "mem", "memory", "mémoire"},
	"gpu":            {"gpus", "gpu", "ngpus"},
	"disk":           {"disk", "storage", "ssd"},
}

var (
	// notAmountWords show that a column about a resource holds something other than the amount asked for.
	notAmountWords = slices.Concat(timeWords.anywhere, []string{
		"time", "hour", "sec", "util", "utilization", "utilisation", "usage", "used", "avg", "mean", "max", "peak", "percent", "pct", "load",
		"efficiency", "shared", "model", "type", "spec", "id", "ids", "index", "price", "cost", "rate", "mhz", "ghz", "power",
	})
	// askedWords mark, among several columns of one resource, the one that holds room.
	askedWords = []string{"alloc", "allocated", "request", "requested", "req", "num", "count"}
	// notRunWords mark a time or a duration that was asked for or foreseen, and did not happen.
	notRunWords = []string{"limit", "max", "expected", "estimated", "estimate", "planned", "predicted", "declared", "req", "deadline"}
)

// A guesser finds fields by their headings, and keeps a guess only if the column's values bear it out.
type guesser struct {
	*binder
	rows   [][]string
	free   []int // the columns that hold no field yet
	pairs  reading.Mapping
	cpus   int      // the column of processors, or -1
	doubts []string // advice on what was not guessed
}

func (b *binder) newGuesser(headings []string) *guesser {
	const enoughRows = 2000
	g := &guesser{binder: b, cpus: -1, rows: b.sample[:min(len(b.sample), enoughRows)]}
	for i, heading := range b.Header {
		if slices.Contains(headings, heading) {
			g.free = append(g.free, i)
		}
	}
	return g
}

// named returns the free columns whose headings suggest a field, likeliest first.
func (g *guesser) named(field string) (columns []int) {
	for _, usual := range append(slices.Clone(usualHeadings[field]), field) {
		for _, i := range g.free {
			if names(g.Header[i], usual) && !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		}
	}
	for _, i := range g.free { // a slip in typing usher's own name for it
		if columns == nil && field != "nodes" && !isAbout(g.Header[i], field) && spelling.Closest(g.Header[i:i+1], field) != "" {
			columns = []int{i}
		}
	}
	return columns
}

// names reports whether a heading has a phrase among its words, or run together with "time" or "date".
func names(heading, phrase string) bool {
	name, _ := delimited.CutBracket(heading)
	rest, starts := strings.CutPrefix(spelling.Fold(name), spelling.Fold(phrase))
	return starts && (rest == "" || rest == "time" || rest == "date") ||
		strings.Contains(" "+strings.Join(wordsOf(heading), " ")+" ", " "+phrase+" ")
}

// first returns the likeliest column of a field that passes a check, or -1.
func (g *guesser) first(field string, passes func(column int) bool) int {
	columns := g.named(field)
	if i := slices.IndexFunc(columns, passes); i >= 0 {
		return columns[i]
	}
	return -1
}

// take offers a column, with what follows its heading, for a field.
func (g *guesser) take(field string, column int, suffix string) {
	if column >= 0 {
		g.pairs = append(g.pairs, reading.Mapped{Field: field, Source: g.Header[column] + suffix})
		g.free = slices.DeleteFunc(g.free, func(i int) bool { return i == column })
	}
}

func (g *guesser) cell(column, row int) string {
	return (&reading.Column{Index: column}).OptionalTime(g.rows[row])
}

// values reads a column, with NaN for its empty cells. It is nil unless nearly all the others can be read.
func (g *guesser) values(column int, read func(text string) (float64, error)) []float64 {
	values, good, bad := make([]float64, len(g.rows)), 0, 0
	for row := range values {
		values[row] = math.NaN()
		if text := g.cell(column, row); text == "" {
			continue
		} else if value, err := read(text); err != nil {
			bad++
		} else {
			values[row] = value
			good++
		}
	}
	if bad > good/4 || good == 0 && len(values) > 0 { // a row of totals may be among them
		return nil
	}
	return values
}

// plain returns a number with a decimal point, whatever its own mark.
func plain(text string) string {
	text, _ = cmp.Or(notation.MarkOf(text), notation.Point).Plain(text, "") // on a fault it is empty, and no number
	return text
}

func number(text string) (float64, error) { return strconv.ParseFloat(plain(text), 64) }

// share returns the share of the rows, among those that have both values, of which holds is true. With none it is 1.
func share(xs, ys []float64, holds func(x, y float64) bool) float64 {
	yes, all := 0, 0
	for i := range min(len(xs), len(ys)) {
		if !math.IsNaN(xs[i] + ys[i]) {
			all++
			if holds(xs[i], ys[i]) {
				yes++
			}
		}
	}
	if all == 0 {
		return 1
	}
	return float64(yes) / float64(all)
}

// median returns that of the values above 0, or 0.
func median(values []float64) float64 {
	positive := slices.DeleteFunc(slices.Clone(values), func(value float64) bool { return !(value > 0) })
	if len(positive) == 0 {
		return 0
	}
	slices.Sort(positive)
	return positive[len(positive)/2]
}

// isAbout reports whether a heading names one of the usual resources, other than except.
func isAbout(heading, except string) bool {
	return slices.ContainsFunc(usualResources, func(resource string) bool {
		return resource != except && hasAnyWord(heading, usualHeadings[resource])
	})
}

// guessOthers guesses at fields that are neither times nor amounts.
func (g *guesser) guessOthers(fields []string) {
	for _, field := range fields {
		column := g.first(field, func(column int) bool { return g.couldBe(field, column) })
		if field == "total_price" && column < 0 {
			column = g.moneyColumn()
		}
		switch {
		case column < 0 || field == "total_price" && g.pairs.Source("price_per_hour") != "":
		case field == "total_price" && periodIn(g.Header[column], len("hr")) != "":
			g.take("price_per_hour", column, "")
		default:
			g.take(field, column, "")
		}
	}
}

func (g *guesser) couldBe(field string, column int) bool {
	heading := g.Header[column]
	switch field {
	case "price_per_hour", "total_price":
		isSum := hasAnyWord(heading, totalWords) && periodIn(heading, len("hr")) == ""
		isOther := isAbout(heading, "") || hasAnyWord(heading, []string{"time", "hours", "seconds", "center", "centre", "id", "code"})
		return !isOther && (field == "total_price" || !isSum) && g.values(column, func(text string) (float64, error) {
			text, _, _ = strings.Cut(text, "/")
			text, _ = notation.CutCurrency(text)
			return number(text)
		}) != nil
	case "count":
		return !isAbout(heading, "") && g.counts(column) != nil
	case "id":
		seen := map[string]bool{}
		for row := range g.rows {
			seen[g.cell(column, row)] = true
		}
		return len(seen) == len(g.rows) && (!seen[""] || len(g.rows) > 1 && g.cell(column, len(g.rows)-1) == "")
	case "type", "customer":
		return !isAbout(heading, "") && !hasAnyWord(heading, []string{"time", "date", "seconds", "hours", "price", "cost"})
	}
	return true
}

// moneyColumn returns the first free column whose cells name a currency, or -1.
func (g *guesser) moneyColumn() int {
	const enoughRows = 20
	for _, column := range g.free {
		for row := range min(len(g.rows), enoughRows) {
			if _, currency := notation.CutCurrency(g.cell(column, row)); strings.ContainsFunc(currency, unicode.IsSymbol) {
				return column
			}
		}
	}
	return -1
}
