package place

// LowestUsages fills usages with those of the least utilised open nodes, lowest first.
// Where nodes run out, the rest count as full.
func (f *Fleet) LowestUsages(usages []float64) {
	if len(usages) == 0 {
		return
	}
	// The least utilised nodes may be too full for any request, so none can stay parked.
	if clear(f.scratch); !f.scratch.Covers(f.smallest) {
		f.unparkFor(f.scratch)
	}
	for i := range usages {
		usages[i] = 1
	}
	for _, g := range f.groups {
		x := &g.index
		for lane := range x.lanes {
			l := &x.lanes[lane]
			for level := l.occupied.atLeast(0); level <= x.levelOf(usages[len(usages)-1]); level = l.occupied.atLeast(level + 1) {
				f.mergeUsages(usages, g, l.buckets[level])
			}
		}
	}
}

// mergeUsages merges the nodes of a bucket into the sorted usages.
func (f *Fleet) mergeUsages(usages []float64, g *group, b *bucket) {
	last := len(usages) - 1
	for block := range b.blocks {
		for slot := range b.slotsOf(block, nil) {
			if usages[last] == 0 {
				return
			}
			if usage := f.Usage(g.ids[slot]); usage < usages[last] {
				at := last
				for ; at > 0 && usages[at-1] > usage; at-- {
					usages[at] = usages[at-1]
				}
				usages[at] = usage
			}
		}
	}
}
