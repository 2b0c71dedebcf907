package queue

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A timeline is what is free on each node from now on. As a place.Filter, it allows what stays free until a time.
type timeline struct {
	fleet *place.Fleet
	now   cluster.Millis
	width int
	nodes []profile
	until cluster.Millis

	charged []place.Batch
	offers  []offer
	batches []place.Batch
}

// A profile is a step function. The first step begins now, and the last never ends.
type profile struct {
	times []cluster.Millis
	free  cluster.Vector // for each step, the amount of each resource
}

// An offer is more copies that a node can take, from some time on.
type offer struct {
	at     cluster.Millis
	node   place.NodeID
	copies int
}

// shut is what is free while a node is closed. It is far below zero, so that nothing that is added reopens it.
const shut = -cluster.MaxAmount

func (t *timeline) reset(now cluster.Millis) {
	t.now, t.width = now, len(t.fleet.Spec().Resources)
	t.nodes = append(t.nodes, make([]profile, t.fleet.Len()-len(t.nodes))...)
	for i := range t.nodes {
		p, id := &t.nodes[i], place.NodeID(i)
		p.times, p.free = append(p.times[:0], now), append(p.free[:0], t.fleet.Pool(id).Capacity...)
		for j, used := range t.fleet.Used(id) {
			p.free[j] -= used
		}
	}
}

// split returns the step that begins at a time, which is added if need be.
func (t *timeline) split(p *profile, at cluster.Millis) int {
	if at >= cluster.Forever {
		return len(p.times)
	}
	i, found := slices.BinarySearch(p.times, max(at, t.now))
	if !found {
		p.times = slices.Insert(p.times, i, at)
		p.free = append(p.free, make(cluster.Vector, t.width)...)
		copy(p.free[i*t.width:], p.free[(i-1)*t.width:])
	}
	return i
}

// span returns the amounts of a node's steps between two times.
func (t *timeline) span(id place.NodeID, from, to cluster.Millis) cluster.Vector {
	p := &t.nodes[id]
	first := t.split(p, from)
	end := t.split(p, max(to, from))
	return p.free[first*t.width : end*t.width]
}

// add frees a batch's room between two times, or with a sign of -1 takes it.
func (t *timeline) add(b place.Batch, sign cluster.Amount, from, to cluster.Millis) {
	for free := range slices.Chunk(t.span(b.Node, from, to), t.width) {
		for j, amount := range b.Demand {
			free[j] += sign * cluster.Amount(b.Copies) * amount
		}
	}
}

func (t *timeline) close(id place.NodeID, from, to cluster.Millis) {
	free := t.span(id, from, to)
	for i := range free {
		free[i] = shut
	}
}

// copiesIn returns how many copies, up to most, fit in one step.
func (t *timeline) copiesIn(p *profile, step int, demand cluster.Vector, most int) int {
	for j, free := range p.free[step*t.width:][:t.width] {
		if demand[j] > 0 && free < demand[j]*cluster.Amount(most) {
			most = int(max(free, 0) / demand[j])
		}
	}
	return most
}

// firstFit returns the first time between two at which a node can take at least so many copies for a lifetime,
// and how many, up to most, it can take then. That is none if there is no such time.
func (t *timeline) firstFit(p *profile, demand cluster.Vector, least, most int, from, latest, lifetime cluster.Millis) (cluster.Millis, int) {
	step, found := slices.BinarySearch(p.times, from)
	if !found {
		step--
	}
	copies := most
	for ; step < len(p.times) && p.times[step] < from+lifetime; step++ {
		copies = t.copiesIn(p, step, demand, copies)
		if copies >= least {
			continue
		}
		if step+1 == len(p.times) || p.times[step+1] > latest {
			return 0, 0
		}
		from, copies = p.times[step+1], most
	}
	return from, copies
}

// earliest returns when r can first start, and on which nodes. They are nil if that is not by the latest time.
// A request of several sets counts as so many of its average copy.
func (t *timeline) earliest(r *cluster.Request, lifetime, latest cluster.Millis) (cluster.Millis, []place.Batch) {
	// No start comes before the time by which each copy, by itself, has had an offer. Try that, until they agree.
	for from := t.now; ; {
		t.collectOffers(r, from, latest, lifetime)
		slices.SortFunc(t.offers, func(a, b offer) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.node, b.node)) })
		t.batches = t.batches[:0]
		missing, at := r.Count, from
		for i := 0; i < len(t.offers) && missing > 0; i++ {
			o := t.offers[i]
			t.batches = append(t.batches, place.Batch{Seat: place.Seat{Node: o.node}, Demand: r.Demand, Copies: min(o.copies, missing)})
			missing, at = missing-o.copies, o.at
		}
		switch {
		case missing > 0:
			return 0, nil
		case len(t.batches) == 1, at == from:
			return at, t.batches
		}
		from = at
	}
}

func (t *timeline) collectOffers(r *cluster.Request, from, latest, lifetime cluster.Millis) {
	least, most := 1, r.Count
	if r.Spread == cluster.ByNode {
		most = 1
	} else if len(t.nodes) == 1 {
		least = most
	}
	t.offers = t.offers[:0]
	var pool *cluster.Pool
	accepts, atOnce := false, 0
	for i := 0; i < len(t.nodes) && atOnce < r.Count; i++ {
		id := place.NodeID(i)
		if t.fleet.Pool(id) != pool {
			pool = t.fleet.Pool(id)
			accepts = pool.Accepts(r)
		}
		for at, offered := from, 0; accepts && offered < most && t.fleet.IsOpen(id); {
			next, copies := t.firstFit(&t.nodes[i], r.Demand, max(offered+1, least), most, at, latest, lifetime)
			if copies == 0 {
				break
			}
			t.offers = append(t.offers, offer{next, id, copies - offered})
			if next == from {
				atOnce += copies
			}
			at, offered = next, copies
		}
	}
}

func (t *timeline) Allows(id place.NodeID, set *cluster.Request, most int) int {
	p := &t.nodes[id]
	for step := 0; step < len(p.times) && p.times[step] < t.until && most > 0; step++ {
		most = t.copiesIn(p, step, set.Demand, most)
	}
	return most
}

func (t *timeline) Took(b place.Batch) {
	t.add(b, -1, t.now, cluster.Forever)
	t.charged = append(t.charged, b)
}

func (t *timeline) Reset() {
	for _, b := range t.charged {
		t.add(b, 1, t.now, cluster.Forever)
	}
	t.charged = t.charged[:0]
}

func (*timeline) Reason() place.Reason { return Reserved }
