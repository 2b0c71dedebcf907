package service

import (
	"context"
	"time"

	"github.com/usher/usher/internal/admission/live/view"
)

// Describe is Request, with what the Steerer knows besides.
func (s *Service) Describe(ctx context.Context, id string, wait time.Duration) (view.Request, error) {
	lookUp := func(id string) (view.Request, error) { return s.Request(ctx, id, wait) }
	if steerer := s.options.Steerer; steerer != nil {
		return steerer.Request(id, lookUp)
	}
	return lookUp(id)
}

// addSteerer completes a status.
func (s *Service) addSteerer(status *view.Status) {
	if s.options.Steerer != nil {
		status.Slurm = s.options.Steerer.Status()
		status.Waiting += status.Slurm.NotEligible
	}
}
