package queue

import (
	"container/heap"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// timers is a heap of the entries for which a time will come, the soonest first.
type timers []*Entry

const noTimer = -1

func (t *timers) set(e *Entry, at cluster.Millis) {
	e.timerAt = at
	heap.Push(t, e)
}

func (t *timers) cancel(e *Entry) {
	if e.timer != noTimer {
		heap.Remove(t, e.timer)
	}
}

func (t timers) next() cluster.Millis {
	if len(t) == 0 {
		return cluster.Forever
	}
	return t[0].timerAt
}

func (t timers) Len() int { return len(t) }

func (t timers) Less(i, j int) bool {
	return t[i].timerAt < t[j].timerAt || t[i].timerAt == t[j].timerAt && t[i].number < t[j].number
}

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = i, j
}

func (t *timers) Push(x any) {
	e := x.(*Entry)
	e.timer, *t = len(*t), append(*t, e)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	e := (*t)[last]
	(*t)[last], e.timer = nil, noTimer
	*t = (*t)[:last]
	return e
}
