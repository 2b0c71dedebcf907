package mirror

import (
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// Steerer is the adapter of a scheduler that keeps a queue of its own, in which usher only moves jobs up.
// It makes its own comparison with that scheduler, so the service runs no counterfactual. Any goroutine may call it.
type Steerer interface {
	// Status must be quick.
	Status() *view.Slurm
	// Request returns what lookUp says of a request, with what that scheduler says of it.
	Request(id string, lookUp func(id string) (view.Request, error)) (view.Request, error)
	// Waiters returns the jobs that wait, oldest first, also those that are not yet eligible. The caller must not change them.
	Waiters() []requests.Waiter
}
