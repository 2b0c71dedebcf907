package job

import (
	"sync"
	"time"
)

// TimedOut is the exit code of a job that ran out of time, as from timeout(1).
const TimedOut = 124

// A Timeout is how long jobs may run. It may be changed while they do. The zero value, and nil, set no limit.
type Timeout struct {
	mutex  sync.Mutex
	limit  time.Duration
	change chan struct{}
}

// Set sets the limit.
func (t *Timeout) Set(limit time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.change != nil {
		close(t.change)
	}
	t.limit, t.change = limit, nil
}

// Get returns the limit, or 0.
func (t *Timeout) Get() time.Duration {
	if t == nil {
		return 0
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.limit
}

// changed returns a channel that the next Set closes.
func (t *Timeout) changed() <-chan struct{} {
	if t == nil {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.change == nil {
		t.change = make(chan struct{})
	}
	return t.change
}
