package csvtrace

import (
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/spelling"
)

func (g *guesser) amounts(resource string, column int) []float64 {
	return g.values(column, func(text string) (float64, error) {
		if value, err := number(text); err == nil && value >= 0 { // it may be in any unit yet
			return value, nil
		}
		amount, err := units.Amount(resource, plain(text), units.Up)
		return amount.Float(), err
	})
}

// counts reads a column of whole numbers, or returns nil.
func (g *guesser) counts(column int) []float64 {
	counts := g.values(column, number)
	if share(counts, counts, func(x, _ float64) bool { return x >= 0 && x == math.Trunc(x) }) < 1 {
		return nil
	}
	return counts
}

// per returns the word after "per" in a heading, or "".
func per(heading string) string {
	words := wordsOf(strings.ReplaceAll(heading, "/", " per "))
	if i := slices.Index(words, "per"); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// guessAmounts guesses at the column of each resource, and at how many copies or nodes share it.
func (g *guesser) guessAmounts(r *reader, resources []string) {
	nodes := -1
	if !r.count.Present() {
		nodes = g.first("nodes", func(column int) bool { return per(g.Header[column]) == "" && g.counts(column) != nil })
	}
	if nodes >= 0 {
		g.take("count", nodes, "")
		g.pairs = append(g.pairs, reading.Mapped{Field: "spread", Source: cluster.ByNode})
	}
	for _, resource := range resources {
		var column int
		suffix, known := "", false
		if j := slices.Index(r.trace.Resources, resource); j >= 0 && r.amounts[j].Present() {
			column, known = r.amounts[j].Index, true
		} else {
			column, suffix = g.amountColumn(resource)
		}
		if resource == "cpu" && suffix == "" {
			g.cpus = column
		}
		if column >= 0 && nodes >= 0 && g.In.Mapping.Source(resource) == "" && g.isTotal(resource, column, nodes) {
			if heading := g.Header[column]; per(heading) == "" && g.staysWithinANode(resource, column, nodes) && g.staysWithinANode("cpu", g.cpus, nodes) {
				g.doubts = append(g.doubts, spelling.Quote(heading)+" may be for each node or for all: add "+resource+"="+heading+
					" for each, or "+resource+"="+heading+"/"+g.Header[nodes]+" for all")
				continue
			}
			factor, unit, _ := strings.Cut(suffix, ":")
			suffix, known = strings.TrimSuffix(factor+"/"+g.Header[nodes]+":"+unit, ":"), false
		}
		if !known {
			g.take(resource, column, suffix)
		}
	}
}

// amountColumn returns the column of a resource with what must follow its heading, or -1 where it is not sure.
func (g *guesser) amountColumn(resource string) (column int, suffix string) {
	columns := slices.DeleteFunc(g.named(resource), func(column int) bool {
		heading := g.Header[column]
		subject, _, _ := strings.Cut(strings.Join(wordsOf(heading), " "), " per ")
		return hasAnyWord(heading, notAmountWords) || isAbout(subject, resource) || g.amounts(resource, column) == nil
	})
	if count, share, found := g.countAndShare(resource, columns); found {
		return count, "*" + g.Header[share] + ":m"
	}
	for _, word := range askedWords {
		asked := slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return !hasAnyWord(g.Header[column], []string{word}) })
		if len(asked) > 0 {
			columns = asked
		}
	}
	if len(columns) != 1 {
		return -1, ""
	}
	column, heading := columns[0], g.Header[columns[0]]
	if doubt := g.doubtUnit(resource, column); doubt != "" {
		g.doubts = append(g.doubts, spelling.Quote(heading)+" "+doubt)
		return -1, ""
	}
	switch per(heading) {
	case "", "node", "host", "pod", "worker", "instance", "vm", "replica":
		return column, ""
	case "cpu", "core":
		if g.cpus >= 0 {
			return column, "*" + g.Header[g.cpus]
		}
	}
	return -1, ""
}

// countAndShare finds a column of devices beside one of the thousandths of each that are taken.
func (g *guesser) countAndShare(resource string, columns []int) (count, thousandths int, found bool) {
	i := slices.IndexFunc(columns, func(column int) bool { return cpuWords.in(g.Header[column]) != "" })
	if len(columns) != 2 || i < 0 || g.counts(columns[1-i]) == nil {
		return 0, 0, false
	}
	parts := g.amounts(resource, columns[i])
	return columns[1-i], columns[i], share(parts, parts, func(x, _ float64) bool { return x <= 1000 }) == 1
}

// doubtUnit says why the bare numbers of a column cannot be in the resource's own unit, or returns "".
func (g *guesser) doubtUnit(resource string, column int) string {
	heading, amounts := g.Header[column], g.amounts(resource, column)
	if _, unit := delimited.CutBracket(heading); unit != "" || sizeWords.in(heading) != "" || cpuWords.in(heading) != "" {
		return ""
	}
	const mostGiBPerCPU = 100
	typical := median(amounts)
	inSteps := func(step float64) bool {
		return share(amounts, amounts, func(x, _ float64) bool { return math.Mod(x, step) == 0 }) > 0.9
	}
	switch {
	case resource == "memory" && (typical > 1000 || g.cpus >= 0 && typical >= mostGiBPerCPU*max(median(g.amounts("cpu", g.cpus)), 1)),
		resource == "disk" && typical > 20_000:
		return "seems not to be in GiB: give its unit after its column, as in :Mi"
	case resource == "cpu" && typical >= 100 && inSteps(50), resource == "gpu" && typical >= 20 && inSteps(5):
		return "seems not to count whole ones: give its unit after its column, :percent or :m"
	}
	return ""
}

// isTotal reports whether a column's amounts are for all of a job's nodes together, as schedulers' logs mostly are.
// They are not if the heading says so, or if a job would then have less than one on a node.
func (g *guesser) isTotal(resource string, column, nodes int) bool {
	if unit := per(g.Header[column]); unit != "" {
		return (unit == "cpu" || unit == "core") && resource != "cpu" && g.cpus >= 0 && g.isTotal("cpu", g.cpus, nodes)
	}
	return units.IsSize(resource) ||
		share(g.amounts(resource, column), g.counts(nodes), func(amount, nodes float64) bool { return amount == 0 || amount >= nodes || nodes < 2 }) > 0.98
}

// staysWithinANode reports whether jobs of several nodes never have more than some job of one node has.
// Then nothing shows that the amounts are totals. With no column, nothing does either.
func (g *guesser) staysWithinANode(resource string, column, nodes int) bool {
	if column < 0 {
		return true
	}
	var mostOnOne, mostOnSeveral float64
	counts := g.counts(nodes)
	for row, amount := range g.amounts(resource, column) {
		if counts[row] == 1 && amount > mostOnOne {
			mostOnOne = amount
		} else if counts[row] > 1 && amount > mostOnSeveral {
			mostOnSeveral = amount
		}
	}
	return mostOnSeveral > 0 && mostOnSeveral <= mostOnOne
}
