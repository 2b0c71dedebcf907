package terms

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Conflict is a set of promises that no policy can keep together.
type Conflict struct {
	// Promises are enough to make it so. Where they are few, none of them can be left out.
	Promises []workload.Promise
	// Nodes is the size of the cluster, and NodesNeeded the least at which the linear program
	// keeps all its promises, with the pools in proportion. That is 0 where no size does.
	Nodes, NodesNeeded int
}

// Check returns the promises that the linear program rules out at the types' rates, or nil.
// The program pools all nodes and averages over time, so what passes may still be out of reach.
func Check(s *workload.Scenario) *Conflict {
	if len(s.Terms.Promises) == 0 || feasible(s, s.Cluster, s.Terms.Promises) {
		return nil
	}
	c := &Conflict{Nodes: s.Cluster.Nodes()}
	// Of the shortest list that fails, the last is to blame. The search goes on among those before it.
	const mostSought = 6
	rest := s.Terms.Promises
	for feasible(s, s.Cluster, c.Promises) {
		last := sort.Search(len(rest), func(i int) bool { return !feasible(s, s.Cluster, slices.Concat(c.Promises, rest[:i+1])) })
		if last == len(rest) || len(c.Promises) == mostSought {
			c.Promises = slices.Concat(rest, c.Promises)
			break
		}
		c.Promises, rest = slices.Insert(c.Promises, 0, rest[last]), rest[:last]
	}
	grown := func(more int) *cluster.Spec { return s.Cluster.Scaled(float64(c.Nodes+more) / float64(c.Nodes)) }
	most := cluster.MaxNodes - c.Nodes
	if more := sort.Search(most, func(more int) bool { return feasible(s, grown(more), s.Terms.Promises) }); more < most {
		c.NodesNeeded = grown(more).Nodes()
	}
	return c
}

func feasible(s *workload.Scenario, spec *cluster.Spec, promises []workload.Promise) bool {
	trial := *s
	trial.Cluster, trial.Terms.Promises = spec, promises
	return !lp.Bound(&trial).Infeasible
}

// Cause names the promises.
func (c *Conflict) Cause() string {
	const mostNamed = 5
	var names []string
	for _, p := range c.Promises[:min(len(c.Promises), mostNamed)] {
		names = append(names, Describe(p))
	}
	if more := len(c.Promises) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last > 0 {
		return fmt.Sprintf("no policy can keep the promises to %s and %s together on %s", strings.Join(names[:last], ", "), names[last], nodesInWords(c.Nodes))
	}
	return fmt.Sprintf("no policy can keep the promise to %s on %s", names[0], nodesInWords(c.Nodes))
}

// Fix says what would keep them.
func (c *Conflict) Fix() string {
	if c.NodesNeeded == 0 {
		return "no number of these nodes would do, so add nodes that the requests fit, or raise max_rejected_share"
	}
	return fmt.Sprintf("it takes at least %s for the same demand, or a higher max_rejected_share", nodesInWords(c.NodesNeeded))
}
