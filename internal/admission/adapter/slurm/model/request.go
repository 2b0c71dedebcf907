package model

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
)

// The labels of a node, as in the cluster file that usher init makes of scontrol's output.
const (
	partitionLabel = "partition"
	modelLabel     = "model"
	featuresLabel  = "features"
)

// Accepts reports whether a node meets a selector such as "partition=a|b,features=ib,features=avx". In each clause,
// one of the values must be among the words of the label.
func Accepts(selector string, labels map[string]string) bool {
	for clause := range strings.SplitSeq(selector, ",") {
		label, values, isClause := strings.Cut(clause, "=")
		words := strings.Fields(labels[label])
		if isClause && !slices.ContainsFunc(strings.Split(values, "|"), func(value string) bool { return slices.Contains(words, value) }) {
			return false
		}
	}
	return true
}

// selectorOf follows features that are joined by & alone or by | alone. It leaves the more intricate ones to Slurm.
func selectorOf(a *commands.Ask) string {
	clauses := []string{partitionLabel + "=" + strings.ReplaceAll(a.Partitions, ",", "|")}
	if a.GPUModel != "" {
		clauses = append(clauses, modelLabel+"="+a.GPUModel)
	}
	features := strings.NewReplacer(",", "&", "=", ":").Replace(a.Features)
	if !strings.ContainsAny(features, "[(*!") && (!strings.Contains(features, "&") || !strings.Contains(features, "|")) {
		for _, feature := range strings.FieldsFunc(features, func(r rune) bool { return r == '&' }) {
			clauses = append(clauses, featuresLabel+"="+feature)
		}
	}
	selector := strings.Join(clauses, ",")
	if catalog.CheckText("selector", selector, catalog.MaxTextBytes) != nil {
		return ""
	}
	return selector
}

// plain makes a user's text fit for a ledger, a log or a terminal.
func plain(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return strings.ToValidUTF8(text[:min(len(text), catalog.MaxNameBytes)], "")
}

// A Translator makes requests of a site's jobs. Jobs that are alike share one. It is not safe for concurrent use.
type Translator struct {
	spec       *cluster.Spec
	partitions map[string]commands.Partition
	wholeNodes bool // for every job
	hasMemory  bool // false where Slurm does not count it

	names     cluster.Names
	selectors map[string]*cluster.Selector
	requests  map[namedAsk]*cluster.Request
}

type namedAsk struct {
	commands.Ask
	name string
}

// NewTranslator returns one that keeps each request that it makes, and so should serve one pass over the jobs.
func NewTranslator(s *Site) *Translator {
	return &Translator{
		spec: s.Spec(nil), partitions: s.Partitions, wholeNodes: s.Config.Value("SelectType") == "select/linear",
		hasMemory: strings.Contains(strings.ToUpper(s.Config.Value("SelectTypeParameters")), "MEMORY"),
		selectors: map[string]*cluster.Selector{}, requests: map[namedAsk]*cluster.Request{},
	}
}

// Request returns a job as one copy for each of its nodes. Its type is its partition, and its customer its account.
func (t *Translator) Request(j *commands.Job) *cluster.Request {
	key := namedAsk{j.Ask, j.Name}
	if r := t.requests[key]; r != nil {
		return r
	}
	nodes, selector := min(max(j.Nodes, 1), catalog.MaxCopies), selectorOf(&j.Ask)
	if t.selectors[selector] == nil {
		t.selectors[selector] = cluster.ForeignSelector(selector, func(labels map[string]string) bool { return Accepts(selector, labels) })
	}
	each := func(total int64, unit cluster.Amount) cluster.Amount {
		return cluster.Amount(min(total, int64(cluster.MaxAmount/unit))) * unit / cluster.Amount(nodes)
	}
	partition, _, _ := strings.Cut(j.Partitions, ",")
	r := &cluster.Request{
		Type: t.names.Intern(plain(cmp.Or(partition, "unknown"))), Customer: t.names.Intern(plain(cmp.Or(j.Account, j.User))),
		User: t.names.Intern(plain(j.User)), JobName: t.names.Intern(plain(j.Name)),
		Demand: cluster.Vector{cpu: each(max(j.CPUs, nodes), cluster.Unit), memory: each(j.MemoryMiB, mebibyte), gpu: each(j.GPUs, cluster.Unit)},
		Count:  int(nodes), Selector: t.selectors[selector], DeclaredLifetime: min(j.Limit, longestLimit), Patience: cluster.Forever,
		PriorityTier: t.partitions[partition].Tier, Partition: t.names.Intern(partition), QOS: t.names.Intern(j.QOS),
	}
	if nodes > 1 {
		r.Spread = cluster.ByNode
	}
	if !t.hasMemory {
		r.Demand[memory] = 0
	}
	if j.Phase == commands.Pending && (j.Exclusive || t.wholeNodes) {
		t.takeWholeNode(r)
	}
	t.requests[key] = r
	return r
}

// longestLimit is what Slurm plans with for a job that has no limit.
const longestLimit = 365 * cluster.Day

// takeWholeNode gives a request the processors and GPUs of the smallest node that it could have. Slurm shows them only once it runs.
func (t *Translator) takeWholeNode(r *cluster.Request) {
	var smallest cluster.Vector
	for i := range t.spec.Pools {
		if pool := &t.spec.Pools[i]; pool.Accepts(r) && (smallest == nil || pool.Capacity[cpu] < smallest[cpu]) {
			smallest = pool.Capacity
		}
	}
	if smallest != nil {
		r.Demand[cpu], r.Demand[gpu] = smallest[cpu], smallest[gpu]
	}
}
