// Package timers keeps what falls due in the service, such as the expiry of a request.
package timers

import (
	"container/heap"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Timer is one thing that may fall due. Of those due at once, the one with the lower Position fires first.
type Timer struct {
	Position int64
	Fire     func()

	at    cluster.Millis
	place int // 1 more than its index in the heap; 0 if it is not there
}

// Queue is the timers that are set. Its zero value is empty.
type Queue struct{ heap timerHeap }

// NextAt returns when the first timer is due, or cluster.Forever.
func (q *Queue) NextAt() cluster.Millis {
	if len(q.heap) == 0 {
		return cluster.Forever
	}
	return q.heap[0].at
}

// FireNext clears the first timer, and fires it.
func (q *Queue) FireNext() { heap.Pop(&q.heap).(*Timer).Fire() }

// Set makes a timer due at that time, and at no other.
func (q *Queue) Set(t *Timer, at cluster.Millis) {
	q.Clear(t)
	t.at = at
	heap.Push(&q.heap, t)
}

// Clear stops a timer, if it is set.
func (q *Queue) Clear(t *Timer) {
	if t.place > 0 {
		heap.Remove(&q.heap, t.place-1)
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].Position < h[j].Position
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(item any) {
	*h = append(*h, item.(*Timer))
	item.(*Timer).place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}
