package service

import (
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

// Status returns the state of the service at a glance.
func (s *Service) Status(ctx context.Context) (view.Status, error) {
	return ask(ctx, s, func(l *leader) (view.Status, error) { return s.status(l), nil })
}

func (s *Service) status(l *leader) view.Status {
	fleet, j := l.book.Scheduler.Fleet(), l.journal
	status := view.Status{
		Now: view.Time(j.Now), Position: j.Head.Position, Shadow: s.options.Shadow, Mirrored: s.Mirrored(),
		Demo:     s.options.Demo,
		Capacity: s.catalog().Named(fleet.TotalCapacity()), Used: s.catalog().Named(fleet.TotalUsed()),
		RevenuePerHour: l.hours.RevenuePerHour(s.options.realSide()), Evictions: j.Head.Evictions,
		PolicyVersion: j.Version, Pinned: l.versions.Live.Pinned, Learning: s.options.Policy == nil, Training: l.trainer.Status,
	}
	status.Running, status.Waiting = l.book.Count()
	status.Nodes, status.OpenNodes = l.nodes.Count()
	s.addSteerer(&status)
	status.OverfullNodes = len(l.nodes.Overfull())
	status.DeadNodes, status.Stranded = l.nodes.CountDead()
	for _, standing := range l.accounts.keeper.Standings(j.Now) {
		if !standing.Kept {
			status.BrokenPromises++
		}
	}
	return status
}

// Overview returns up to pastHours of the past, from the first with a request, and the usual forecast.
func (s *Service) Overview(ctx context.Context, pastHours int) (view.Overview, error) {
	return s.OverviewAhead(ctx, pastHours, view.ForecastHours)
}

// OverviewAhead is Overview with a forecast for so many hours.
func (s *Service) OverviewAhead(ctx context.Context, pastHours, hoursAhead int) (view.Overview, error) {
	if hoursAhead < 1 || hoursAhead > view.MaxForecastHours {
		return view.Overview{}, failure.New(failure.Invalid, "hours_ahead must be from 1 to %d", view.MaxForecastHours)
	}
	if pastHours < 1 || pastHours > history.MaxPastHours {
		return view.Overview{}, failure.New(failure.Invalid, "hours must be from 1 to %d", history.MaxPastHours)
	}
	var glance history.Glance
	o, err := ask(ctx, s, func(l *leader) (view.Overview, error) {
		glance = l.hours.Glance()
		return view.Overview{
			Status: s.status(l), Promises: l.accounts.promises(), EvictionPromises: l.accounts.evictionPromises(),
			Penalties:     l.accounts.keeper.Penalties(),
			HeadroomNodes: s.Scenario().Terms.HeadroomNodes, Waits: history.BusiestWaits(l.waits), ShadowWaits: history.BusiestWaits(l.shadowWaits),
		}, nil
	})
	if err != nil {
		return o, err
	}
	if err := glance.Chart(ctx, s.options.Store, &o, pastHours, hoursAhead); err != nil {
		return view.Overview{}, s.unreadable(ctx, err)
	}
	if o.Status.Slurm != nil {
		o.Comparison = view.Comparison{Baseline: o.Comparison.Baseline, WhyNoGain: "under Slurm, the comparison is status.slurm.prediction"}
	}
	return o, nil
}

// Import gives learning a head start from a trace that was read for the Scenario. It takes
// the requests from before the ledger's first, and returns their number. They occupy no node.
// It returns once the forecast rests on them.
func (s *Service) Import(ctx context.Context, trace *workload.Trace) (int, error) {
	imported, err := s.storeImport(ctx, trace)
	if err == nil {
		s.awaitForecast(ctx)
	}
	return imported, err
}

// awaitForecast gives up silently, since the import is stored, and the next leader will read it.
func (s *Service) awaitForecast(ctx context.Context) {
	const longestWait = 10 * time.Second
	upToDate, err := ask(ctx, s, func(l *leader) (<-chan struct{}, error) { return l.trainer.UpToDate(), nil })
	if err != nil {
		return
	}
	select {
	case <-upToDate:
	case <-time.After(longestWait):
	case <-ctx.Done():
	}
}

func (s *Service) storeImport(ctx context.Context, trace *workload.Trace) (int, error) {
	s.catalog().ReorderDerivedNames(trace)
	return ask(ctx, s, func(l *leader) (int, error) {
		if !slices.Equal(trace.Resources, l.catalog.Resources) {
			return 0, failure.New(failure.Conflict, "the cluster's resources changed while the trace was read; send it again")
		}
		var oldest *ledger.Request
		rows, err := s.options.Store.Requests(l.ledgerCtx, ledger.Filter{Limit: 1})
		if err != nil {
			return 0, s.unreadable(ctx, err)
		}
		if len(rows) > 0 {
			oldest = rows[0]
		}
		importer := history.Importer{Store: s.options.Store, Catalog: s.catalog(), Hours: l.hours, Began: &l.began}
		imported, err := importer.Import(l.ledgerCtx, trace, oldest)
		if err == nil {
			l.journal.OnCommit(l.recall)
		}
		return imported, err
	})
}
