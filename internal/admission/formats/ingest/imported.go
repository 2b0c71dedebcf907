package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// want adds to the demand of an imported row. With no cluster, a resource is added when
// first asked for; one that the cluster lacks is dropped with a notice.
func (b *builder) want(a *ask, resource string, amount cluster.Amount) error {
	if amount == 0 {
		return nil
	}
	j := spelling.Index(b.resources, resource)
	switch {
	case amount > cluster.MaxAmount:
		return fault.Usage(fmt.Sprintf("%s %s is above the limit of %s", amount, resource, cluster.MaxAmount), "remove the row")
	case j >= 0:
	case b.cluster != nil && resource == "cpu":
		return fault.Usage("this asks for cpu, but the cluster has only "+spelling.List(b.resources), "call its processors cpu in the cluster file")
	case b.cluster != nil:
		b.notice("some requests ask for " + spelling.Quote(resource) + ", which the cluster lacks, and are replayed without it; add it to a pool's capacity to count it")
		return nil
	case len(b.resources) == cluster.MaxResources:
		return fault.Usage(fmt.Sprintf("there are over %d resources", cluster.MaxResources), "choose some with --cluster")
	default:
		j, b.resources = len(b.resources), append(b.resources, strings.Clone(resource))
	}
	a.demand = append(a.demand, make(cluster.Vector, len(b.resources)-len(a.demand))...)
	a.demand[j] = amount
	return nil
}

// hasLabel reports whether any pool has the label, so that a selector on it means something.
func (b *builder) hasLabel(label string) bool {
	return b.cluster != nil && slices.ContainsFunc(b.cluster.Pools, func(pool cluster.Pool) bool {
		_, found := pool.Labels[label]
		return found
	})
}
