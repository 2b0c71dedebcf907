// Package timers keeps what will fall due, such as the end of a request's patience, in order of time.
// It has no clock: its user asks what is due next.
package timers

import (
	"container/heap"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Timer is one thing that may fall due. Of those due at once, the one with the lower Position comes first.
type Timer[Owner any] struct {
	Position int64
	Owner    Owner

	at    cluster.Millis
	place int // 1 more than its index in the heap; 0 if it is not there
}

// IsSet reports whether the timer is in a Queue.
func (t *Timer[Owner]) IsSet() bool { return t.place > 0 }

// Queue is the timers that are set. Its zero value is empty.
type Queue[Owner any] struct{ heap timerHeap[Owner] }

// NextAt returns when the first timer is due, or cluster.Forever.
func (q *Queue[Owner]) NextAt() cluster.Millis {
	if len(q.heap) == 0 {
		return cluster.Forever
	}
	return q.heap[0].at
}

// Next returns the owner of the first timer, which stays set.
func (q *Queue[Owner]) Next() Owner { return q.heap[0].Owner }

// TakeNext clears the first timer, and returns its owner.
func (q *Queue[Owner]) TakeNext() Owner { return heap.Pop(&q.heap).(*Timer[Owner]).Owner }

// Set makes a timer due at that time, and at no other.
func (q *Queue[Owner]) Set(t *Timer[Owner], at cluster.Millis) {
	t.at = at
	if t.IsSet() {
		heap.Fix(&q.heap, t.place-1)
	} else {
		heap.Push(&q.heap, t)
	}
}

// Clear stops a timer, if it is set.
func (q *Queue[Owner]) Clear(t *Timer[Owner]) {
	if t.IsSet() {
		heap.Remove(&q.heap, t.place-1)
	}
}

type timerHeap[Owner any] []*Timer[Owner]

func (h timerHeap[Owner]) Len() int { return len(h) }

func (h timerHeap[Owner]) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].Position < h[j].Position
}

func (h timerHeap[Owner]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap[Owner]) Push(item any) {
	t := item.(*Timer[Owner])
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap[Owner]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}
