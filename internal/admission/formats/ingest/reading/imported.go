package reading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Want adds to the demand of an imported row. With no cluster, a resource is added when
// first asked for; one that the cluster lacks is dropped with a notice.
func (b *Builder) Want(a *Ask, resource string, amount cluster.Amount) error {
	if amount == 0 {
		return nil
	}
	j := spelling.Index(b.Resources, resource)
	switch {
	case amount > cluster.MaxAmount:
		return fault.Usage(fmt.Sprintf("%s %s is above the limit of %s", amount, resource, cluster.MaxAmount), "remove the row")
	case j >= 0:
	case b.Cluster != nil && resource == "cpu":
		return fault.Usage("this asks for cpu, but the cluster has only "+spelling.List(b.Resources), "call its processors cpu in the cluster file")
	case b.Cluster != nil:
		b.Notice("some requests ask for " + spelling.Quote(resource) + ", which the cluster lacks, and are replayed without it; add it to a pool's capacity to count it")
		return nil
	case len(b.Resources) == cluster.MaxResources:
		return fault.Usage(fmt.Sprintf("there are over %d resources", cluster.MaxResources), "choose some with --cluster")
	default:
		j, b.Resources = len(b.Resources), append(b.Resources, strings.Clone(resource))
	}
	a.Demand = append(a.Demand, make(cluster.Vector, len(b.Resources)-len(a.Demand))...)
	a.Demand[j] = amount
	return nil
}

// HasLabel reports whether any pool has the label, so that a selector on it means something.
func (b *Builder) HasLabel(label string) bool {
	return b.Cluster != nil && slices.ContainsFunc(b.Cluster.Pools, func(pool cluster.Pool) bool {
		_, found := pool.Labels[label]
		return found
	})
}
