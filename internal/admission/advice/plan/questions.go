package plan

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sort"
)

// oneMore prices a node of each shape, or of the offers and the largest pools where there are many.
// In a large cluster one node is lost in the noise, so it adds a hundredth of the nodes and divides.
func (p *planner) oneMore(ctx context.Context, present trial) []Worth {
	m := p.market
	order := make([]int, len(m.shapes))
	for i := range order {
		order[i] = i
	}
	rank := func(i int) int { return cmp.Or(m.shapes[i].Pool.Count, math.MaxInt) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	order = slices.Sorted(slices.Values(order[:min(len(order), maxShapes)]))

	trials := []trial{present}
	for _, i := range order {
		more := slices.Clone(m.present)
		more[i] += max(more[i]/100, 1)
		if p.solved(ctx, m.present) == nil && p.solved(ctx, more) == nil {
			trials = append(trials, trial{more, present.course})
		} else { // a table suits its own cluster alone
			trials = append(trials, p.usherOn(ctx, more)...)
		}
	}
	outcomes := p.measure(ctx, true, trials...)
	var worths []Worth
	for k, i := range order {
		more := outcomes[1+k]
		added := float64(more.mix[i]-m.present[i]) * m.scale
		worth := p.demand.estimate(minus(more.net(), outcomes[0].net()), 1/added)
		worths = append(worths, Worth{m.shapes[i].Pool.Name, worth, m.shapes[i].CostPerHour})
	}
	return worths
}

// A gap is how much more usher earns on some size than admit-all does on the present one.
type gap struct {
	Estimate
	keepsPromises bool
}

// fewer finds by bisection where usher matches admit-all, and then measures sizes around that on
// fresh runs. Its interval is the sizes at which theirs cannot tell the two apart.
func (p *planner) fewer(ctx context.Context) *Fewer {
	const mostGrowth, mostWidenings = 8, 4
	m := p.market
	present, plain := m.present.nodes(), trial{m.present, baseline}
	least, most := m.terms.HeadroomNodes+1, present
	on := func(nodes int) trial { return p.usherOn(ctx, m.present.resized(nodes))[0] }
	matches := func(nodes int) bool {
		o := p.measure(ctx, false, on(nodes), plain)
		return o[0].breach == 0 && mean(o[0].net()) >= mean(o[1].net())-rounding(o[1])
	}
	bisect := func() int { return least + sort.Search(most-least, func(i int) bool { return matches(least + i) }) }
	p.stage = "finding how few nodes would do"
	for ; !matches(most); most += (most + 1) / 2 {
		if most >= mostGrowth*present {
			return nil
		}
	}
	p.tune(ctx, m.present.resized(bisect()))
	p.stage = "finding how few nodes would do"
	found, gaps := bisect(), map[int]gap{}
	look := func(nodes int) gap {
		o := p.measure(ctx, true, on(nodes), plain)
		differences := minus(o[0].net(), o[1].net())
		for i := range differences {
			differences[i] += rounding(o[1])
		}
		gaps[nodes] = gap{p.demand.estimate(differences, 1), o[0].breach == 0}
		return gaps[nodes]
	}
	at := look(found)
	for _, upwards := range []bool{false, true} {
		g, step := at, max(found/50, 1)
		for range mostWidenings {
			nodes, settled := max(found-step, least), !g.keepsPromises || bound(g.High, g) < 0
			if upwards {
				nodes, settled = found+step, g.keepsPromises && bound(g.Low, g) >= 0
			}
			if settled {
				break
			}
			if found < present && found+step/3 < present {
				nodes = min(nodes, present) // where usher cannot be far behind
			}
			g, step = look(nodes), 3*step
		}
	}
	return m.fewerFrom(gaps)
}

// rounding is what summing in another order might take from o.
func rounding(o *outcome) float64 { return 1e-9 * mean(o.revenues) }

func bound(end *float64, g gap) float64 { return *cmp.Or(end, &g.Mean) }

func (m *market) fewerFrom(gaps map[int]gap) *Fewer {
	owned := m.owned().nodes()
	saved := func(height func(gap) float64) *float64 {
		nodes, crosses := crossing(gaps, height)
		if !crosses {
			return nil
		}
		return new(float64(owned) - math.Ceil(nodes*m.scale-1e-6))
	}
	likely := saved(func(g gap) float64 { return g.Mean })
	if likely == nil {
		return nil
	}
	fewer := &Fewer{Nodes: owned - int(*likely), Saved: Estimate{Mean: *likely}}
	smallest := slices.Min(slices.Collect(maps.Keys(gaps)))
	// Where even the smallest size that was tried may do, the interval has no end on that side.
	if g := gaps[smallest]; g.High != nil && (*g.High < 0 || !g.keepsPromises || smallest == m.terms.HeadroomNodes+1) {
		if low := saved(func(g gap) float64 { return bound(g.Low, g) }); low != nil {
			fewer.Saved.Low, fewer.Saved.High = low, saved(func(g gap) float64 { return bound(g.High, g) })
		}
	}
	return fewer
}

// crossing returns the least size at which the promises hold and a height, drawn straight between
// the sizes measured, reaches 0.
func crossing(gaps map[int]gap, height func(gap) float64) (nodes float64, crosses bool) {
	sizes := slices.Sorted(maps.Keys(gaps))
	for i, size := range sizes {
		above := height(gaps[size])
		if above < 0 || !gaps[size].keepsPromises {
			continue
		}
		if i == 0 || !gaps[sizes[i-1]].keepsPromises {
			return float64(size), true
		}
		return float64(size) - float64(size-sizes[i-1])*above/(above-height(gaps[sizes[i-1]])), true
	}
	return 0, false
}

// curve measures sizes in the centre's proportions, around it, the present cluster and another.
func (p *planner) curve(ctx context.Context, centre, other mix) []Point {
	const steps = 10
	m := p.market
	p.stage = "drawing the curve"
	nodes := float64(centre.nodes())
	sizeLike := func(x mix) float64 { return math.Round(nodes * min(m.holds(x)/m.holds(centre), 10)) }
	like := sizeLike(m.present)
	from, to := max(0.6*min(nodes, like), float64(m.terms.HeadroomNodes+1)), 1.2*max(nodes, like, sizeLike(other))+1
	sizes := []int{centre.nodes(), max(int(like), int(from))}
	for i := range steps + 1 {
		size := from + (to-from)*float64(i)/steps
		if crowded := (to - from) / steps / 3; math.Abs(size-nodes) > crowded && math.Abs(size-like) > crowded {
			sizes = append(sizes, int(math.Round(size)))
		}
	}
	slices.Sort(sizes)
	var mixes []mix
	for _, size := range slices.Compact(sizes) {
		mixes = append(mixes, centre.resized(size))
	}
	height := func(o *outcome) Height {
		if m.goal == MostProfit {
			return Height{mean(m.objectives(o)), o.breach == 0}
		}
		return Height{mean(o.net()), o.breach == 0}
	}
	ushers, plains := p.measure(ctx, false, p.usherOn(ctx, mixes...)...), p.measure(ctx, false, admitAllOn(ctx, mixes...)...)
	points := make([]Point, len(mixes))
	for i, x := range mixes {
		points[i] = Point{m.realCounts(x).nodes(), height(ushers[i]), height(plains[i])}
	}
	return points
}
