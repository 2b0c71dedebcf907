package scheduler

import (
	"github.com/usher/usher/internal/admission/core/place"
)

// Found returns the seats of the latest decision, or else how many copies had none.
// An event shows seats only if the request starts.
func (s *Scheduler) Found() (seats []place.Seat, missing int) {
	return s.decision.seats, s.decision.short.Missing
}
