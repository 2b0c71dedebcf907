package plan

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// moves returns the mixes a stride from x, as a share of what it holds: with more or less of one
// shape, or with one traded for another. They are the finest if each is by one node.
func (m *market) moves(x mix, stride float64) (moves []mix, finest bool) {
	step := func(i int) int { return max(int(stride*m.holds(x)/m.shapes[i].size), 1) }
	trade := func(i, more, j, fewer int) {
		y := slices.Clone(x)
		y[i] += more
		y[j] -= fewer
		if y = m.allowed(y); !slices.Equal(x, y) && !slices.ContainsFunc(moves, func(z mix) bool { return slices.Equal(y, z) }) {
			moves = append(moves, y)
		}
	}
	varying, finest := m.varying(), true
	for _, i := range varying {
		trade(i, step(i), i, 0)
		trade(i, 0, i, step(i))
		finest = finest && step(i) == 1
	}
	for large, small := range m.pairs(varying) {
		// Shapes pack differently, so an even trade may be a node more or less than their sizes say.
		even := int(math.Round(float64(step(large)) * m.shapes[large].size / m.shapes[small].size))
		for _, traded := range []int{even, even + 1, even - 1} {
			if x[small] > 0 {
				trade(large, step(large), small, traded)
			}
			if x[large] > 0 {
				trade(small, traded, large, step(large))
			}
		}
	}
	if finest {
		// Luck in packing can make the very next size look worse than it is.
		const leap = 3
		for _, i := range varying {
			trade(i, leap, i, 0)
			trade(i, 0, i, leap)
		}
	}
	return moves, finest
}

// pairs yields each two of some shapes, the larger first.
func (m *market) pairs(shapes []int) iter.Seq2[int, int] {
	shapes = slices.SortedStableFunc(slices.Values(shapes), func(a, b int) int { return cmp.Compare(m.shapes[a].size, m.shapes[b].size) })
	return func(yield func(large, small int) bool) {
		for k, large := range shapes {
			for _, small := range shapes[:k] {
				if !yield(large, small) {
					return
				}
			}
		}
	}
}

// withRoomForGangs returns x with each shape grown to hold its widest request, where x cannot.
// Neither the linear program nor steps of one node would discover the revenue of such gangs.
func (m *market) withRoomForGangs(x mix) []mix {
	var grown []mix
	for _, i := range m.varying() {
		widest, pool := 0, &m.shapes[i].Pool
		for _, c := range m.classes {
			if share := c.request.Demand.LargestShare(pool.Capacity); share > 0 && pool.Accepts(c.request) {
				widest = max(widest, int(math.Ceil(float64(c.request.Count)/math.Floor(1/share+1e-9))))
			}
		}
		if widest > 1 && widest+m.terms.HeadroomNodes > x[i] {
			y := slices.Clone(x)
			y[i] += widest
			grown = append(grown, m.allowed(y))
		}
	}
	return grown
}

// farAbove returns x with far more of each shape in turn.
func (m *market) farAbove(x mix) []mix {
	var grown []mix
	for _, i := range m.varying() {
		for _, times := range []float64{1, 7} {
			y := slices.Clone(x)
			y[i] += int(math.Ceil(times * m.holds(x) / m.shapes[i].size))
			grown = append(grown, m.allowed(y))
		}
	}
	return grown
}
