package each

import (
	"context"
	"sync"
)

// slots are the numbers, from 1, that {%} stands for. No two running jobs have the same.
// Only one goroutine awaits and takes them.
type slots struct {
	mutex sync.Mutex
	made  int
	free  []int
	freed chan struct{} // holds one signal
}

// await returns once fewer than limit are taken, or the context has ended.
func (s *slots) await(ctx context.Context, limit int) {
	for s.taken() >= limit && ctx.Err() == nil {
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
	}
}

func (s *slots) taken() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.made - len(s.free)
}

func (s *slots) take() (slot int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.free) == 0 {
		s.made++
		return s.made
	}
	slot, s.free = s.free[0], s.free[1:]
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
