package place

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// findLeastStranding seats demand where the node's usable devices fall least:
//
//	usable [devices] = Σ over classes c of  share_c × (free_c + min(free_c, fed_c)) / 2  +  blockBonus × empty²
//
// share_c is the class's share of the copies that run. free_c is what is free on the devices that could
// take one more of it, and 0 if it does not fit the node. fed_c is how much of a device the node's other
// resources would keep busy with copies of it alone; that counts half, since classes complement each other.
//
// With free_c alone this is Fragmentation Gradient Descent (Weng et al., USENIX ATC 2023), which
// sees a node run out of cores only at the last step.
func (f *Fleet) findLeastStranding(demand cluster.Vector, selector *cluster.Selector, _ NodeID) NodeID {
	if !f.hasDevices {
		return f.findFrom(demand, selector, 0)
	}
	candidates := f.strandingCandidates(demand, selector)
	if len(candidates) == 1 {
		return candidates[0]
	}
	return f.strandsLeast(candidates, demand)
}

// FindSparing returns the node that LeastStranding picks among those that are not to be spared, or None.
// spare may ask "what if", but not search.
func (f *Fleet) FindSparing(demand cluster.Vector, selector *cluster.Selector, spare func(NodeID) bool) NodeID {
	return f.strandsLeast(slices.DeleteFunc(f.strandingCandidates(demand, selector), spare), demand)
}

func (f *Fleet) strandsLeast(candidates []NodeID, demand cluster.Vector) NodeID {
	best, least := None, math.Inf(1)
	for _, id := range candidates {
		loss := 0.0
		for _, kind := range f.pools[f.nodes[id].pool].devices.kinds {
			lost, _ := f.lossOn(id, kind, demand)
			loss += lost
		}
		if loss < least-sameLoss || loss < least+sameLoss && f.fullerFirst(id, best) < 0 {
			best, least = id, loss
		}
	}
	return best
}

const (
	// blockBonus keeps empty devices together for wide requests, even before one has been seen.
	blockBonus = 0.001
	sameLoss   = 1e-9
)

// strandingCandidates returns a few of each group's fullest nodes with room, and its emptiest.
// Where a common class selects the first of those, the nodes that it does not select offer their own,
// since a request does less harm there.
func (f *Fleet) strandingCandidates(demand cluster.Vector, selector *cluster.Selector) []NodeID {
	const most, mostClasses, commonOneIn = 128, 2, 32
	if !demand.Covers(f.smallest) {
		f.unparkFor(demand)
	}
	found, parts := f.candidates[:0], f.selectionOf(selector).parts
	for i := range parts {
		p, first, left := &parts[i], len(found), mostClasses
		found = f.appendExtremes(found, p, demand)
		if len(p.pools) == 1 {
			continue
		}
		for _, c := range f.mix.commonest() {
			if first == len(found) || left == 0 || c.copies*commonOneIn < f.mix.copies {
				break
			}
			if wanted := &f.upToDate(c.selection).parts[i]; !wanted.isWhole() && c.selection.accepts[f.nodes[found[first]].pool] {
				f.unwanted.setToDifference(p, wanted)
				p, first, left = &f.unwanted, len(found), left-1
				found = f.appendExtremes(found, p, demand)
			}
		}
	}
	if f.candidates = found; len(found) > most {
		slices.SortFunc(found, f.fullerFirst)
	}
	return found[:min(len(found), most)]
}

func (f *Fleet) appendExtremes(found []NodeID, p *part, demand cluster.Vector) []NodeID {
	const levels = 3
	if p.nodes == 0 {
		return found
	}
	s, first := search{}, len(found)
	s.begin(demand)
	f.aim(&s, p)
	found = p.appendFullest(found, &s, levels, 1)
	// Fewer than were asked for means that every level with room is there already.
	if len(found)-first < levels {
		return found
	}
	s.restart(0)
	p.searchUpwards(&s)
	if slices.Contains(found[first:], p.ids[s.slot]) {
		return found
	}
	return append(found, p.ids[s.slot])
}

func (f *Fleet) fullerFirst(a, b NodeID) int {
	return cmp.Or(cmp.Compare(f.table.row(b)[0], f.table.row(a)[0]), cmp.Compare(a, b))
}

// lossOn returns by how much demand lowers a node's usable devices of one kind and, for a share,
// the device on which that is least.
func (f *Fleet) lossOn(id NodeID, kind deviceKind, demand cluster.Vector) (loss float64, device int) {
	n := &f.nodes[id]
	p := &f.pools[n.pool]
	free, wanted := p.devices.of(n.slot, kind), demand[kind.resource]
	before := deviceState{partly: f.partly[:0]}
	for _, amount := range free {
		if amount == cluster.Unit {
			before.empty += cluster.Unit
		} else if amount > 0 {
			before.partly = append(before.partly, amount)
		}
	}
	f.partly = before.partly
	prospects := f.prospectsOn(id, kind.resource, demand, &before)
	if wanted == 0 || wanted >= cluster.Unit {
		return before.loss(prospects, cluster.Unit, cluster.Unit, wholeDevices(wanted)), -1
	}
	loss, device = math.Inf(1), -1
	for i, amount := range free {
		if amount < wanted || slices.Contains(free[:i], amount) {
			continue
		}
		if lost := before.loss(prospects, amount, wanted, 1); lost < loss-sameLoss || lost < loss+sameLoss && amount < free[device] {
			loss, device = lost, i
		}
	}
	return loss, device
}

type deviceState struct {
	empty  cluster.Amount
	partly []cluster.Amount // what is free on each device that is partly in use
}

// A prospect is what one class could make of a node.
type prospect struct {
	share               float64
	needs, free         cluster.Amount // of the devices
	fedBefore, fedAfter float64        // 0 where another resource is too short for one copy
}

// prospectsOn lists the classes that fit a node before demand is seated there.
func (f *Fleet) prospectsOn(id NodeID, resource int, demand cluster.Vector, devices *deviceState) []prospect {
	pool, room, prospects := int(f.nodes[id].pool), f.Free(id), f.prospects[:0]
	for _, c := range f.mix.commonest() {
		needs := c.mean[resource]
		if needs == 0 || !f.upToDate(c.selection).accepts[pool] || !room.Covers(c.mean) {
			continue
		}
		before, after := math.MaxFloat32, math.MaxFloat32
		for j, mean := range c.mean {
			if j == resource || mean == 0 {
				continue
			}
			if copies := float64(room[j]) * c.perMean[j]; copies < before {
				before = copies
			}
			if left := room[j] - demand[j]; left < mean {
				after = 0
			} else if copies := float64(left) * c.perMean[j]; copies < after {
				after = copies
			}
		}
		free := devices.empty
		for _, amount := range devices.partly {
			if amount >= needs {
				free += amount
			}
		}
		prospects = append(prospects, prospect{float64(c.copies) / float64(f.mix.copies), needs, free, before * float64(needs), after * float64(needs)})
	}
	f.prospects = prospects
	return prospects
}

// loss returns the fall in usable devices if each of count devices, with that much free, gives up taken.
func (d *deviceState) loss(prospects []prospect, free, taken cluster.Amount, count int) float64 {
	emptyAfter := d.empty
	if free == cluster.Unit {
		emptyAfter -= cluster.Amount(count) * cluster.Unit
	}
	lost := 0.0
	for i := range prospects {
		p := &prospects[i]
		after := p.free
		switch {
		case p.needs > cluster.Unit && emptyAfter < p.needs:
			after = 0
		case p.needs >= cluster.Unit:
			after = emptyAfter
		case free-taken >= p.needs:
			after -= taken
		case free >= p.needs:
			after -= cluster.Amount(count) * free
		}
		lost += p.share * (usable(p.free, p.fedBefore) - usable(after, p.fedAfter))
	}
	return lost/float64(cluster.Unit) + blockBonus*(d.empty-emptyAfter).Float()*(d.empty+emptyAfter).Float()
}

func usable(free cluster.Amount, fed float64) float64 {
	switch {
	case fed == 0:
		return 0
	case fed < float64(free):
		return (float64(free) + fed) / 2
	default:
		return float64(free)
	}
}
