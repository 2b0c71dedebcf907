package reading

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/textfile"
)

// splitTotals returns the sets of a job whose Totals are shared by its copies. Processors and devices stay whole,
// so some copies may get one more than the others: 5 GPUs on 2 nodes are 3 and 2.
func splitTotals(a Ask, resources []string) []Ask {
	if a.Totals == 0 || a.Count <= 1 {
		return []Ask{a}
	}
	copies := cluster.Amount(a.Count)
	least, withOneMore := slices.Clone(a.Demand), make([]int, len(a.Demand))
	for j, total := range a.Demand {
		switch {
		case a.Totals&(1<<j) == 0:
		case isWhole(resources[j], total):
			least[j], withOneMore[j] = total/cluster.Unit/copies*cluster.Unit, int(total/cluster.Unit%copies)
		default:
			least[j] = (total + copies - 1) / copies
		}
	}
	var sets []Ask
	done := 0
	for _, upTo := range slices.Sorted(slices.Values(append(slices.Clone(withOneMore), a.Count))) {
		if upTo == done {
			continue
		}
		set := a
		set.Count, set.Demand = upTo-done, slices.Clone(least)
		for j, n := range withOneMore {
			if n >= upTo {
				set.Demand[j] += cluster.Unit
			}
		}
		sets, done = append(sets, set), upTo
	}
	return sets
}

// ShapeOfNodes returns the shape of a job that had those demands on its nodes, of which there is at least one.
// Like nodes are one set, and the largest come first.
func (s *shapes) ShapeOfNodes(a Ask, nodes []cluster.Vector) (shape *Shape, err error) {
	for i := range nodes {
		nodes[i] = s.shared(nodes[i])
	}
	slices.SortFunc(nodes, func(x, y cluster.Vector) int { return slices.Compare(y, x) })
	for len(nodes) > 0 {
		a.Demand, a.Count = nodes[0], 1
		for a.Count < len(nodes) && slices.Equal(nodes[a.Count], a.Demand) {
			a.Count++
		}
		nodes = nodes[a.Count:]
		key := []string{a.TypeName, a.Customer, a.Constraints, fmt.Sprint(a.Count, a.Demand)}
		next, err := s.ShapeOf(key, []int{0, 1, 2, 3}, func([]string) (Ask, error) { return a, nil })
		if err == nil && shape != nil {
			next, err = s.Join(shape, next)
		}
		if err != nil {
			return nil, err
		}
		shape = next
	}
	return shape, nil
}

// isWhole reports whether an amount counts things that cannot be divided between nodes.
func isWhole(resource string, amount cluster.Amount) bool {
	return !units.IsSize(resource) && amount%cluster.Unit == 0
}

// Join returns the shape of a request that has the sets of both shapes. The first names its type and its customer.
func (s *shapes) Join(first, next *Shape) (*Shape, error) {
	if joined := s.joined[[2]*Shape{first, next}]; joined != nil {
		return joined, nil
	}
	joined := *first
	joined.sets, joined.gaps = slices.Concat(first.sets, next.sets), first.gaps|next.gaps
	if len(joined.sets) > cluster.MaxSets || joined.Copies() > cluster.MaxCount {
		return nil, Impossible(fmt.Sprintf("the request has over %d sets, or over %d copies", cluster.MaxSets, cluster.MaxCount),
			"give like copies one row, with a count")
	}
	joined.request.Spread = cmp.Or(first.request.Spread, next.request.Spread)
	joined.request.Fastest = first.request.Fastest || next.request.Fastest
	const mostNamed = 4
	switch {
	case !first.derived || len(first.sets) >= mostNamed:
	case next.derived:
		joined.TypeName += "+" + next.TypeName
	default:
		joined.TypeName, joined.derived = next.TypeName, false
	}
	s.joined[[2]*Shape{first, next}] = &joined
	return &joined, nil
}

// joinSets makes one request of the rows that have one id and arrival, and different sets. It returns the others too.
func (b *Builder) joinSets(rows []*Entry) ([]*Entry, error) {
	type request struct {
		first *Entry
		sets  []int32
	}
	byID := map[string]*request{}
	for _, e := range rows {
		if e.Set != 0 {
			byID[e.ID] = &request{}
		}
	}
	if len(byID) == 0 {
		return rows, nil
	}
	kept := rows[:0]
	for _, e := range rows {
		r := byID[e.ID]
		switch {
		case r == nil:
			kept = append(kept, e)
			continue
		case r.first == nil:
			r.first, kept = e, append(kept, e)
		case r.first.Arrival != e.Arrival || slices.Contains(r.sets, e.Set):
			return nil, b.repeatedID(r.first, e, ", or give its rows one arrival and different sets")
		default:
			if e.Lifetime != r.first.Lifetime {
				b.Notice("where the sets of a request have different lifetimes, all run for the longest")
			}
			joined, err := b.Join(r.first.Shape, e.Shape)
			if err != nil {
				return nil, textfile.Locate(err, b.Summary.File, e.Line, "")
			}
			r.first.Shape, r.first.gaps, r.first.labels = joined, r.first.gaps|e.gaps, r.first.labels.with(e.labels)
			r.first.Lifetime, r.first.Declared = max(r.first.Lifetime, e.Lifetime), max(r.first.Declared, e.Declared)
		}
		r.sets = append(r.sets, e.Set)
	}
	return kept, nil
}
