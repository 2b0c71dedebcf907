package auto

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A sample is some of the present's nodes, each of which stands in for others like it.
type sample struct {
	spec  *cluster.Spec
	ids   []place.NodeID // by the real node's id: its id in the sample, or None
	whole *cluster.Spec  // nil where the sample has every pool
	// standIns lists, for each real pool, the numbers of the kept pools that stand in for its nodes.
	standIns  [][]int
	selectors sync.Map // from a real selector's text to the one for the sample
}

// poolLabel numbers the pools of a sample. The NUL keeps it apart from users' labels.
const poolLabel = "\x00pool"

type member struct {
	id   place.NodeID
	pool int
}

// strata splits the nodes into sets that are sampled apart. Each pool is one, unless it is too small
// to be due a node. Those of like size are then one together, or every rack would have to be kept.
func (p *present) strata(share float64) [][]member {
	var strata [][]member
	ids, ofClass := p.ids, map[string]int{}
	for i := range p.spec.Pools {
		pool, at := &p.spec.Pools[i], len(strata)
		if float64(pool.Count)*share < 1 {
			class := string(pool.AppendSizeClass(nil))
			if _, known := ofClass[class]; !known {
				ofClass[class] = at
			}
			at = ofClass[class]
		}
		if at == len(strata) {
			strata = append(strata, nil)
		}
		for _, id := range ids[:pool.Count] {
			strata[at] = append(strata[at], member{id, i})
		}
		ids = ids[pool.Count:]
	}
	return strata
}

// sample takes about share of each stratum, and at least one node, evenly from the fullest to the emptiest.
func (p *present) sample(share float64) *sample {
	kept, standIns := make([][]place.NodeID, len(p.spec.Pools)), make([][]int, len(p.spec.Pools))
	for _, nodes := range p.strata(share) {
		count := max(int(float64(len(nodes))*share+0.5), 1)
		if share < 1 {
			slices.SortStableFunc(nodes, func(a, b member) int { return cmp.Compare(p.usage[b.id], p.usage[a.id]) })
		}
		for k := range count {
			chosen := nodes[(2*k+1)*len(nodes)/(2*count)]
			kept[chosen.pool] = append(kept[chosen.pool], chosen.id)
			for _, n := range nodes[k*len(nodes)/count : (k+1)*len(nodes)/count] {
				if !slices.Contains(standIns[n.pool], chosen.pool) {
					standIns[n.pool] = append(standIns[n.pool], chosen.pool)
				}
			}
		}
	}
	s := &sample{
		spec: &cluster.Spec{Resources: p.spec.Resources}, standIns: standIns,
		ids: slices.Repeat([]place.NodeID{place.None}, len(p.usage)),
	}
	next := place.NodeID(0)
	for i, pool := range p.spec.Pools {
		if len(kept[i]) == 0 {
			s.whole = p.spec
			continue
		}
		pool.Count, pool.Labels = len(kept[i]), map[string]string{poolLabel: strconv.Itoa(i)}
		maps.Copy(pool.Labels, p.spec.Pools[i].Labels)
		s.spec.Pools = append(s.spec.Pools, pool)
		for _, id := range kept[i] {
			s.ids[id] = next
			next++
		}
	}
	return s
}

// adapt gives a copy of a request the selectors for the sample.
func (s *sample) adapt(r *cluster.Request) {
	if s.whole == nil {
		return
	}
	r.Selector, r.Sets = s.selectorFor(r.Selector), slices.Clone(r.Sets)
	for k := range r.Sets {
		r.Sets[k].Selector = s.selectorFor(r.Sets[k].Selector)
	}
}

// selectorFor returns the selector itself where it accepts a fair number of the sample's nodes. One for a host or
// a rack may accept none, and its demand would be lost; so it becomes a selector for the stand-ins of its nodes.
func (s *sample) selectorFor(selector *cluster.Selector) *cluster.Selector {
	if selector == nil {
		return nil
	}
	known, found := s.selectors.Load(selector.String())
	if !found {
		known, _ = s.selectors.LoadOrStore(selector.String(), s.translate(selector))
	}
	return known.(*cluster.Selector)
}

func (s *sample) translate(selector *cluster.Selector) *cluster.Selector {
	const fewNodes = 4
	var pools []string
	nodes := 0
	for i := range s.spec.Pools {
		if pool := &s.spec.Pools[i]; selector.Matches(pool.Labels) {
			pools, nodes = append(pools, pool.Labels[poolLabel]), nodes+pool.Count
		}
		if nodes >= fewNodes {
			return selector
		}
	}
	for i := 0; i < len(s.whole.Pools) && len(pools) < fewNodes; i++ {
		if !selector.Matches(s.whole.Pools[i].Labels) {
			continue
		}
		for _, standIn := range s.standIns[i] {
			if number := strconv.Itoa(standIn); len(pools) < fewNodes && !slices.Contains(pools, number) {
				pools = append(pools, number)
			}
		}
	}
	translated, _ := cluster.ParseSelector(poolLabel + "=" + strings.Join(pools, "|")) // it is well formed
	return translated
}
