package place

import "math/bits"

// LowestUsages fills usages with those of the least utilised open nodes, lowest first.
// Where nodes run out, the rest count as full.
func (f *Fleet) LowestUsages(usages []float64) {
	if len(usages) == 0 {
		return
	}
	for i := range usages {
		usages[i] = 1
	}
	for i := range f.pools {
		p := &f.pools[i]
		x := &p.index
		for lane := range x.occupied {
			occupied := &x.occupied[lane]
			for level := occupied.atLeast(0); level <= levelOf(usages[len(usages)-1]); level = occupied.atLeast(level + 1) {
				f.mergeUsages(usages, p, x.buckets[lane*levels+level], len(x.tiers)-1, 0)
			}
		}
	}
}

// mergeUsages merges the nodes below a cell into the sorted usages.
func (f *Fleet) mergeUsages(usages []float64, p *pool, b *bucket, tier, place int) {
	last := len(usages) - 1
	for members := b.cells[p.index.tiers[tier]+place].members; members != 0 && usages[last] > 0; members &= members - 1 {
		bit := bits.TrailingZeros64(members)
		if tier > 0 {
			f.mergeUsages(usages, p, b, tier-1, place<<branchBits+bit)
		} else if usage := f.nodes[p.ids[place<<leafBits+bit]].usage; usage < usages[last] {
			at := last
			for ; at > 0 && usages[at-1] > usage; at-- {
				usages[at] = usages[at-1]
			}
			usages[at] = usage
		}
	}
}
