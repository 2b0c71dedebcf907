package job

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

const (
	maxQueuedSignals = 8
	// A signal often comes twice at once, as from timeout(1), to the process and to its group.
	repeatWindow = 250 * time.Millisecond
	stopDelay    = 100 * time.Millisecond // for the order to stop to leave before this process does
)

// Signals catches this process's signals, for its jobs.
type Signals struct {
	mutex     sync.Mutex
	listeners map[chan syscall.Signal]bool
	ending    syscall.Signal
	endingAt  time.Time
}

// CatchSignals catches signals for the rest of the process's life.
// The context ends at the first that asks for an end.
func CatchSignals(ctx context.Context) (context.Context, *Signals) {
	caught := make(chan os.Signal, maxQueuedSignals)
	for _, wanted := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH,
	} {
		if !signal.Ignored(wanted) { // as under nohup
			signal.Notify(caught, wanted)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed output is then an error, not the end

	s := &Signals{listeners: map[chan syscall.Signal]bool{}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		for next := range caught {
			switch next := next.(syscall.Signal); {
			case next == syscall.SIGTSTP:
				s.pass(syscall.SIGSTOP) // a job with no controlling terminal would ignore SIGTSTP
				time.Sleep(stopDelay)
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			case wire.Ends(next):
				s.pass(next)
				cancel()
			default:
				s.pass(next)
			}
		}
	}()
	return ctx, s
}

func (s *Signals) pass(next syscall.Signal) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if wire.Ends(next) {
		if time.Since(s.endingAt) < repeatWindow {
			return
		}
		s.ending, s.endingAt = next, time.Now()
	}
	for listener := range s.listeners {
		select {
		case listener <- next:
		default:
		}
	}
}

// Listen returns the signals for one job, starting with any that has asked for an end already.
func (s *Signals) Listen() (signals <-chan syscall.Signal, stop func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	listener := make(chan syscall.Signal, maxQueuedSignals)
	if s.ending != 0 {
		listener <- s.ending
	}
	s.listeners[listener] = true
	return listener, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.listeners, listener)
	}
}

// Ending returns the last signal that asked for an end, or 0.
func (s *Signals) Ending() syscall.Signal {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.ending
}
