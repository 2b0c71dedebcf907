package kueue

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	writers, mostQueued = 8, 1024
	// The rates of the writes that nothing waits for. Gates and checks have none: there is one for each admission.
	boostsPerSecond, notesPerSecond, burst = 20, 5, 50
	// repeatAfter is when a write that has had no effect is made again.
	repeatAfter = 5 * time.Second
)

// A writer makes writes beside the loop, which learns of a success from the watch, and repeats a write that has none.
type writer struct {
	api           dynamic.Interface
	log           *slog.Logger
	queue         chan *write
	boosts, notes flowcontrol.PassiveRateLimiter
	warnings      flowcontrol.PassiveRateLimiter
	others        map[string]*attempt // for objects that are not Workloads
}

func newWriter(api dynamic.Interface, log *slog.Logger) *writer {
	limiter := flowcontrol.NewTokenBucketPassiveRateLimiter
	return &writer{
		api: api, log: log, queue: make(chan *write, mostQueued), others: map[string]*attempt{},
		boosts: limiter(boostsPerSecond, burst), notes: limiter(notesPerSecond, burst), warnings: limiter(0.1, 10),
	}
}

func (w *writer) run(ctx context.Context) {
	var workers sync.WaitGroup
	for range writers {
		workers.Go(func() {
			for {
				select {
				case next := <-w.queue:
					err := next.send(ctx, w.api)
					if err != nil && !isOvertaken(err) && ctx.Err() == nil && w.warnings.TryAccept() {
						w.log.Warn("a write failed, and will be tried again", "to", next.String(), "error", err)
					}
				case <-ctx.Done():
					return
				}
			}
		})
	}
	workers.Wait()
}

// isOvertaken reports whether a write failed because its object had changed or gone.
// The API server tells of a JSON patch whose test has failed as of an invalid one, with no field at fault.
func isOvertaken(err error) bool {
	var status *apierrors.StatusError
	failedTest := apierrors.IsInvalid(err) && errors.As(err, &status) && (status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0)
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || failedTest
}

// An attempt is the latest write of one kind to one object.
type attempt struct {
	version string // of the object, as it was then
	at      time.Time
}

func (a *attempt) isDue(version string) bool {
	return a.version != version || time.Since(a.at) >= repeatAfter
}

// send queues a write, unless one has lately been made to that version of its object, or the queue is full.
func (w *writer) send(last *attempt, version string, next *write) {
	if !last.isDue(version) {
		return
	}
	select {
	case w.queue <- next:
		*last = attempt{version, time.Now()}
	default:
	}
}

// sendOnce is send for an object that nothing else tracks. The write may be nil.
func (w *writer) sendOnce(next *write, version string) {
	if next == nil {
		return
	}
	if w.others[next.String()] == nil {
		w.others[next.String()] = &attempt{}
	}
	w.send(w.others[next.String()], version, next)
}
