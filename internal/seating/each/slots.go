package each

import (
	"context"
	"sync"
)

// slots are the numbers, from 1, that {%} stands for. No two running jobs have the same.
type slots struct {
	mutex sync.Mutex
	made  int
	free  []int
	freed chan struct{} // holds one signal
}

// take waits until there is a free slot, making new ones up to the limit. It returns 0 if the context ends.
// Only one goroutine takes slots.
func (s *slots) take(ctx context.Context, limit int) int {
	for ctx.Err() == nil {
		if slot := s.tryToTake(limit); slot > 0 {
			return slot
		}
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
	}
	return 0
}

func (s *slots) tryToTake(limit int) (slot int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.free) > 0 {
		slot, s.free = s.free[0], s.free[1:]
	} else if s.made < limit {
		s.made++
		slot = s.made
	}
	return slot
}

func (s *slots) release(slot int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, slot)
	select {
	case s.freed <- struct{}{}:
	default:
	}
}
