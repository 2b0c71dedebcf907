package service

import (
	"container/heap"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// timers orders the requests that have something due, by when and then by arrival.
type timers []*entry

func (q timers) next() cluster.Millis {
	if len(q) == 0 {
		return cluster.Forever
	}
	return q[0].dueAt
}

func (q timers) first() *entry { return q[0] }

func (q *timers) set(e *entry, at cluster.Millis) {
	q.clear(e)
	e.dueAt = at
	heap.Push(q, e)
}

func (q *timers) clear(e *entry) {
	if e.timer > 0 {
		heap.Remove(q, e.timer-1)
	}
}

// The rest is heap.Interface.

func (q timers) Len() int { return len(q) }

func (q timers) Less(i, j int) bool {
	return q[i].dueAt < q[j].dueAt || q[i].dueAt == q[j].dueAt && q[i].Position < q[j].Position
}

func (q timers) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].timer, q[j].timer = i+1, j+1
}

func (q *timers) Push(item any) {
	*q = append(*q, item.(*entry))
	item.(*entry).timer = len(*q)
}

func (q *timers) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q, e.timer = nil, (*q)[:last], 0
	return e
}
