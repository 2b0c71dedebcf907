package place

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A selection is the nodes that a selector accepts, so that no search has to look at labels.
type selection struct {
	selector *cluster.Selector
	accepts  []bool // by pool
	parts    []part // by group
	seen     int    // the nodes that the fleet had when it was last brought up to date
}

// A part is what a selection has of one group.
type part struct {
	*group
	slotSet
	pools []int16
}

// selections remembers those that were asked for, by the selector's text.
type selections struct {
	all    selection
	byText map[string]*selection
	bytes  int
}

func (f *Fleet) selectionOf(selector *cluster.Selector) *selection {
	if selector == nil {
		return &f.selections.all
	}
	return f.lookUp(selector)
}

func (f *Fleet) lookUp(selector *cluster.Selector) *selection {
	const mostBytes = 32 << 20
	known, text := &f.selections, selector.String()
	s := known.byText[text]
	if s == nil {
		if known.byText == nil || known.bytes > mostBytes {
			known.byText, known.bytes = map[string]*selection{}, 0
		}
		s = &selection{selector: selector, accepts: make([]bool, 0, len(f.pools))}
		known.byText[text] = s
		known.bytes += len(text) + 3*len(f.pools) + 128*(len(f.groups)+1) + len(f.nodes)/8
	}
	return f.upToDate(s)
}

func (f *Fleet) upToDate(s *selection) *selection {
	if s.seen < len(f.nodes) || len(s.accepts) < len(f.pools) {
		f.extend(s)
	}
	return s
}

// extend takes in the groups, pools and nodes that have come since the selection was last used.
func (f *Fleet) extend(s *selection) {
	for i, g := range f.groups {
		if i == len(s.parts) {
			s.parts = append(s.parts, part{group: g})
		}
		s.parts[i].grow(g.index.slots)
	}
	if len(s.accepts) > 0 {
		for _, n := range f.nodes[s.seen:] {
			if int(n.pool) < len(s.accepts) && s.accepts[n.pool] {
				s.parts[f.pools[n.pool].number].add(n.slot)
			}
		}
	}
	for i := len(s.accepts); i < len(f.pools); i++ {
		p := &f.pools[i]
		s.accepts = append(s.accepts, s.selector.Matches(p.spec.Labels))
		if !s.accepts[i] {
			continue
		}
		into := &s.parts[p.number]
		into.pools = append(into.pools, int16(i))
		for _, id := range p.members {
			into.add(f.nodes[id].slot)
		}
	}
	s.seen = len(f.nodes)
}

func (p *part) isWhole() bool { return p.nodes == len(p.ids) }

// aim makes s a search of that part alone.
func (f *Fleet) aim(s *search, p *part) {
	s.lanes, s.among, s.slot = p.index.lanes, nil, noSlot
	if !p.isWhole() {
		f.narrow(s, p)
	}
}

// narrow keeps a search to some nodes of a group. If they are few, most levels have none of them,
// and it is quicker to ask each node for its level than to try each level.
func (f *Fleet) narrow(s *search, p *part) {
	const few = 128
	s.among = &p.slotSet
	if p.nodes > few {
		return
	}
	if f.fewLanes == nil {
		f.fewLanes = make([]lane, len(s.lanes))
	}
	for j := range s.lanes {
		l := &f.fewLanes[j]
		l.nodes, l.buckets = 0, s.lanes[j].buckets
		l.occupied = append(l.occupied[:0], make(levelSet, len(s.lanes[j].occupied))...)
	}
	for block := range p.blocks {
		for slot := range p.slotsOf(block, nil) {
			id := p.ids[slot]
			if n := &f.nodes[id]; n.level >= 0 && f.Room(id).Covers(s.demand) {
				f.fewLanes[n.lane].nodes++
				f.fewLanes[n.lane].occupied.add(uint16(n.level))
			}
		}
	}
	s.lanes = f.fewLanes
}

// setToDifference makes p the nodes of from that are not in other. p may be from.
func (p *part) setToDifference(from, other *part) {
	p.group, p.nodes = from.group, 0
	p.words, p.blocks = append(p.words[:0], from.words...), append(p.blocks[:0], from.blocks...)
	for i := range p.words {
		p.words[i] &^= other.words[i]
		p.nodes += bits.OnesCount64(p.words[i])
	}
}
