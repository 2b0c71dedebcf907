// Package beacon reports this host's load index to usher serve, for requests that ask for the fastest node.
package beacon

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/usher/usher/client"
	"github.com/usher/usher/internal/seating/agent"
	"github.com/usher/usher/internal/seating/wire"
)

// Interval lets four reports in a row be lost before the service takes the last one for stale.
const Interval = 3 * time.Second

// Beacon reports for one node.
type Beacon struct {
	Client *client.Client
	Node   string
	Model  *Model
	Every  time.Duration
	Logger *slog.Logger
}

// Run samples and reports until ctx ends. It rides out every failure to report but one: where the
// service's first answer refuses the token, it returns that *client.Error.
func (b *Beacon) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Sampling goes on while a report is held up, so that the next one is fresh.
	var latest atomic.Pointer[wire.Report]
	first, watched := make(chan struct{}), make(chan error, 1)
	go func() {
		watched <- agent.Watch(ctx, nil, func(r wire.Report) error {
			if latest.Swap(&r) == nil {
				close(first)
			}
			return nil
		})
	}()
	select {
	case <-first:
	case err := <-watched:
		return err
	}
	ticker := time.NewTicker(b.Every)
	defer ticker.Stop()
	for link := (link{status: -1}); ; {
		if err := b.report(ctx, b.Model.Index(*latest.Load()), &link); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case err := <-watched:
			return err
		}
	}
}

// A link is how the reports have fared, so that only changes are logged.
type link struct {
	status   int // of the last report; 0 for no answer
	accepted bool
}

func (b *Beacon) report(ctx context.Context, index float64, l *link) error {
	attempt, cancel := context.WithTimeout(ctx, b.Every)
	defer cancel()
	err, status := b.Client.ReportLoad(attempt, b.Node, index), 0
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		status = refusal.StatusCode
	} else if err == nil {
		status, l.accepted = http.StatusOK, true
	}
	switch {
	case !l.accepted && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return err
	case status == l.status || ctx.Err() != nil:
	case err == nil:
		b.Logger.Info("reporting", "node", b.Node, "index", index)
	default:
		b.Logger.Warn("cannot report, and will keep trying", "node", b.Node, "error", err)
	}
	l.status = status
	return nil
}
