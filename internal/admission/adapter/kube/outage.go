package kube

import (
	"context"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kube/release"
	"github.com/usher/usher/internal/admission/live/service"
)

// releaseInOutages lets all that waits go, again and again, once the service has been without its ledger for too long.
// It admits nothing then, and the watchdog does not step in, since this replica still renews the Lease.
func (r *replica) releaseInOutages(ctx context.Context, s *service.Service) {
	const longestPause = 5 * time.Second
	ticks := time.NewTicker(min(r.OutageTimeout/2, longestPause))
	defer ticks.Stop()
	for decidedAt := time.Now(); ; {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
		if s.Leading() {
			decidedAt = time.Now()
		}
		if time.Since(decidedAt) < r.OutageTimeout {
			continue
		}
		released, err := release.All(ctx, r.connection, release.Options{})
		if released > 0 {
			r.log.Warn("the ledger is down, so pods and Jobs that waited are left to Kubernetes", "released", released)
		}
		if err != nil && ctx.Err() == nil {
			r.log.Error("the ledger is down, and what waits cannot be released", "error", err)
		}
	}
}
