package queue

import (
	"iter"
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// ends keeps the running requests in order of their believed end. It costs nothing until somebody waits.
type ends struct {
	following bool
	// assumed is the lifetime that is assumed where none is declared. One that has outrun it goes on for as long as it has run.
	assumed cluster.Millis
	// blocks are in order, and none is empty. One long list would be moved along at every start and end.
	blocks [][]end
	spare  [][]end
	byID   []end
}

const endsPerBlock = 64

type end struct {
	at cluster.Millis // the start, for one that declares no lifetime
	id place.AllocationID
}

func (a end) before(b end) bool { return a.at < b.at || a.at == b.at && a.id < b.id }

// followEnds starts to keep the ends, unless that has begun.
func (q *Queue) followEnds(now cluster.Millis) {
	s := &q.ends
	if s.following {
		return
	}
	s.following, s.assumed = true, q.declaredLifetime(&cluster.Request{})
	for id, a := range q.Fleet.Allocations() {
		s.add(id, a.Start+q.believedLifetime(now, a.Request))
	}
}

// find returns the block in which e is or belongs, and the place in it. There must be a block.
func (s *ends) find(e end) (block, i int) {
	block = sort.Search(len(s.blocks)-1, func(b int) bool { return e.before(s.blocks[b+1][0]) })
	in := s.blocks[block]
	return block, sort.Search(len(in), func(i int) bool { return !in[i].before(e) })
}

func (s *ends) newBlock() []end {
	last := len(s.spare) - 1
	if last < 0 {
		return make([]end, 0, endsPerBlock)
	}
	block := s.spare[last]
	s.spare = s.spare[:last]
	return block[:0]
}

func (s *ends) add(id place.AllocationID, at cluster.Millis) {
	for int(id) >= len(s.byID) {
		s.byID = append(s.byID, end{})
	}
	e := end{at, id}
	s.byID[id] = e
	if len(s.blocks) == 0 {
		s.blocks = append(s.blocks, append(s.newBlock(), e))
		return
	}
	b, i := s.find(e)
	s.blocks[b] = slices.Insert(s.blocks[b], i, e)
	if full := s.blocks[b]; len(full) == endsPerBlock {
		s.blocks = slices.Insert(s.blocks, b+1, append(s.newBlock(), full[endsPerBlock/2:]...))
		s.blocks[b] = full[:endsPerBlock/2]
	}
}

func (s *ends) remove(id place.AllocationID) {
	if !s.following {
		return
	}
	b, i := s.find(s.byID[id])
	left := slices.Delete(s.blocks[b], i, i+1)
	s.blocks[b] = left
	if b > 0 && len(s.blocks[b-1])+len(left) <= endsPerBlock/2 {
		s.blocks[b-1] = append(s.blocks[b-1], left...)
	} else if len(left) > 0 {
		return
	}
	s.blocks, s.spare = slices.Delete(s.blocks, b, b+1), append(s.spare, left)
}

// A cursor stands between two ends, or before or after all.
type cursor struct{ block, i int }

// after returns the end after c, at cluster.Forever if there is none.
func (s *ends) after(c *cursor) end {
	if c.i == len(s.blocks[c.block]) && c.block+1 < len(s.blocks) {
		c.block, c.i = c.block+1, 0
	}
	if c.i == len(s.blocks[c.block]) {
		return end{at: cluster.Forever}
	}
	return s.blocks[c.block][c.i]
}

// before returns the end before c, if there is one.
func (s *ends) before(c *cursor) (e end, found bool) {
	if c.i == 0 && c.block > 0 {
		c.block, c.i = c.block-1, len(s.blocks[c.block-1])
	}
	if c.i == 0 {
		return end{}, false
	}
	return s.blocks[c.block][c.i-1], true
}

// soonestFirst yields each allocation with when it is expected to end. One that has outrun its declared
// lifetime, or has none, is expected to go on for as long again, unless overruns are ignored.
func (s *ends) soonestFirst(now cluster.Millis, ignoreOverruns func(place.AllocationID) bool) iter.Seq2[place.AllocationID, cluster.Millis] {
	return func(yield func(place.AllocationID, cluster.Millis) bool) {
		if len(s.blocks) == 0 {
			return
		}
		var ahead cursor
		ahead.block, ahead.i = s.find(end{at: now + 1, id: place.NoAllocation})
		for behind := ahead; ; {
			next, overran := s.before(&behind)
			switch {
			case !overran:
				next.at = cluster.Forever
			case ignoreOverruns(next.id):
				next.at = now
			default:
				next.at = 2*now - next.at + s.assumed
			}
			if inTime := s.after(&ahead); inTime.at < next.at {
				next = inTime
				ahead.i++
			} else {
				behind.i--
			}
			if next.at >= cluster.Forever || !yield(next.id, next.at) {
				return
			}
		}
	}
}
