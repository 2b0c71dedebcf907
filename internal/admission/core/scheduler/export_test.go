package scheduler

import (
	"github.com/usher/usher/internal/admission/core/place"
)

// SeatsFound returns the seats of the latest decision, which an event shows only if the request starts.
func (s *Scheduler) SeatsFound() []place.Seat { return s.decision.seats }
