package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/learning"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/versions"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// recover builds a leader from the cluster file and the ledger's live rows. The caller must end it, also after an error.
// The history, which only learning needs, is read afterwards in the background.
// Where it is to take the place of a leader that reloads, it stores nothing unless the new files fit what runs.
func (s *Service) recover(ctx context.Context, writer *ledger.Leader, before *leader, loaded *files) (*leader, error) {
	l := &leader{
		files: loaded, ledgerCtx: context.WithoutCancel(ctx), pruner: pruner{writer: writer},
		waits: account.NewWaits(nil), shadowWaits: account.NewWaits(nil),
	}
	l.ctx, l.cancel = context.WithCancel(ctx)
	snapshot, err := writer.Snapshot(l.ctx)
	if err != nil {
		return l, err
	}
	if err := s.resumeAt(snapshot); err != nil {
		return l, err
	}
	if before == nil {
		s.match(snapshot.Head.Files)
		l.files = s.files.Load()
	}
	l.catalog.Types.PassTo(snapshot.Head.At)
	snapshot.Head.Files = l.digests.String()
	l.journal = journal.New(l.ledgerCtx, writer, snapshot.Head, s.log)
	if l.hours, err = history.RestoreHours(l.ctx, s.options.Store, l.journal, l.catalog.Types); err != nil {
		return l, err
	}
	if err := l.hours.RestoreMode(snapshot.Accounts, l.options.Shadow); err != nil {
		return l, err
	}
	s.assemble(l)
	truth, err := s.restoreNodes(l, snapshot)
	if err != nil {
		return l, err
	}
	waiting, err := s.restoreRunning(l, snapshot.Held)
	if err := cmp.Or(err, l.accounts.restore(snapshot.Accounts)); err != nil {
		return l, err
	}
	if err := cmp.Or(checkNoNewOverfull(before, l), l.restoreUsage(snapshot.Accounts)); err != nil {
		return l, err
	}
	if err := s.restoreLearning(l, snapshot); err != nil {
		return l, err
	}
	// The queue fills only once the outage has passed, or a request could start and expire within it.
	l.advance(max(snapshot.Head.At, s.clock.now()))
	l.book.Scheduler.Pause()
	restoreWaiting(l, truth, waiting)
	if err := l.book.RestoreReservation(snapshot.Accounts); err != nil {
		return l, err
	}
	l.began = l.hours.Watershed(snapshot.Head.At)
	l.book.Scheduler.Resume(l.journal.Now)
	l.catchUp()
	l.journal.Touch()
	if err := s.step(l, nil, l.hours.Store); err != nil {
		return l, err
	}
	l.recovered = true
	l.recall()
	return l, s.awaitRecall(l)
}

// awaitRecall lets a short history be read before the first call, so that the queue goes on with what it had learned.
// A long one would hold up a restart for seconds, and is caught up with in that time.
func (s *Service) awaitRecall(l *leader) error {
	const shortHistory, longestWait = 20_000, 2 * time.Second
	if l.journal.Head.Position > shortHistory {
		return nil
	}
	select {
	case chore := <-l.trainer.Chores:
		return s.step(l, nil, chore)
	case <-time.After(longestWait):
	case <-l.ctx.Done():
	}
	return nil
}

// resumeAt checks that the service may go on from a ledger, and sets the clock by it.
func (s *Service) resumeAt(snapshot *ledger.Snapshot) error {
	head := &snapshot.Head
	if head.Position == 0 {
		head.At = s.clock.now()
		head.TalliedAt = head.At
	}
	if !s.options.TrustClock {
		if err := s.clock.checkGap(head.At, snapshot.Held); err != nil {
			return err
		}
	}
	s.clock.resume(head.At)
	if head.Mirrored != s.Mirrored() && len(snapshot.Held) > 0 {
		return fault.Usage("usher serve cannot share a ledger with usher kube or usher slurm, and this one holds the other's requests", "give each its own --data or --database")
	}
	head.Mirrored = s.Mirrored()
	return nil
}

// assemble makes the schedulers, on an empty cluster, and the parts that consume their events.
func (s *Service) assemble(l *leader) {
	o, spec := l.options, l.options.Scenario.Cluster
	if s.Mirrored() {
		// Some policies count on there being a pool, so the first stays, with no nodes.
		spec = &cluster.Spec{Resources: spec.Resources, Pools: []cluster.Pool{{Capacity: spec.Pools[0].Capacity}}, Site: spec.Site}
	}
	l.accounts = accounts{keeper: terms.New(o.Scenario, terms.Dated), journal: l.journal, scope: ledger.Terms}
	l.learner = auto.NewLearner(workload.OnUnixClock(terms.MarkedUp(o.Scenario).Types), o.Placement, o.Seed)
	if o.Policy == nil {
		l.learner.Serving(o.Discipline, nil)
	}
	l.learner.Heed(l.accounts.keeper)

	actual := scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}, Terms: l.accounts.keeper, Discipline: cmp.Or(o.Discipline, queue.Revenue)}
	imagined := scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}, Discipline: queue.EASY}
	if o.Shadow {
		actual, imagined, l.accounts.scope = imagined, actual, ledger.ShadowTerms
	}
	actual.Listener, actual.RealLifetimes, actual.Predictor, imagined.Predictor = l, true, &l.lifetimes, &l.lifetimes
	if s.Mirrored() {
		// Only the real nodes are out of usher's hands, and in shadow mode no wait is enforced.
		actual.Follows, imagined.Follows = true, true
		actual.SeatsIgnored, actual.NodesMayJoin = !o.SeatsHeeded && !o.Shadow, true
	}
	inCharge := scheduler.New(actual)
	l.nodes = inventory.New(l.catalog, l.journal, l.assembleCounterfactuals(inCharge, imagined)...)
	watches := s.Mirrored() && (o.Shadow || o.OnlyWatches)
	l.book = requests.NewBook(requests.Config{
		Estimator: estimate.New(inCharge, estimate.Options{Prior: estimate.PriorFor(actual.Discipline), Watches: watches, Thrifty: true}),
		Catalog:   l.catalog, Journal: l.journal, Timers: &l.timers, Nodes: l.nodes, Scheduler: inCharge,
		Remember: o.Remember, OnlyWatches: watches,
		Notice: o.EvictionNotice, OnReported: l.countReported,
	})
	if s.Mirrored() {
		l.mirror = mirror.New(l.book, s.log)
	}
}

func misfit(cause error) error {
	return fault.Usage("the ledger does not fit the cluster file: "+cause.Error(),
		"go back to the earlier cluster file, and drain a node before you take it out of the file or shrink it")
}

// restoreNodes takes them from the ledger, or from the mirror, whose whole truth it then returns.
func (s *Service) restoreNodes(l *leader, snapshot *ledger.Snapshot) (truth mirror.Changes, err error) {
	if l.mirror == nil {
		if err := l.nodes.Restore(snapshot.Nodes); err != nil {
			return truth, misfit(err)
		}
		return truth, nil
	}
	var admitted []view.Request
	for _, row := range snapshot.Held {
		if row.Status == ledger.Admitted {
			admitted = append(admitted, view.RequestOf(row))
		}
	}
	if truth, err = s.options.Mirror.Truth(l.ctx, admitted); err == nil {
		_ = l.mirror.Follow(truth.Nodes, nil) // reading them afresh would make no more room
	}
	return truth, err
}

// restoreRunning seats the stored requests that run, and returns those that wait.
func (s *Service) restoreRunning(l *leader, rows []*ledger.Request) (waiting []*requests.Entry, err error) {
	entries, withFacts := make([]*requests.Entry, 0, len(rows)), requests.NodesWithFacts(rows)
	seatsOf := func(e *requests.Entry) ([]place.Seat, error) { return l.book.StoredSeats(e, withFacts) }
	for _, row := range rows {
		if row.Status == ledger.Admitted {
			row.Count = len(row.Seats) // the stored count is that of the order, and a fact may have changed it
		}
		if l.mirror != nil {
			l.mirror.Fit(row)
			seatsOf = l.mirror.StoredSeats
		}
		asked, err := l.catalog.Stored(row)
		if err != nil && row.HeldUntil != cluster.Forever {
			continue // it has ended, and only a counterfactual or its notice held it
		}
		if err != nil {
			return nil, misfit(fmt.Errorf("for the request %s, %w", spelling.Quote(row.ID), err))
		}
		e := requests.NewEntry(catalog.Prepared{Request: *row, Asked: asked})
		entries = append(entries, e)
		if e.Status == ledger.Waiting {
			waiting = append(waiting, e)
		}
		if e.Status == ledger.Evicted {
			l.book.RestoreNotice(e)
		}
		if e.Status == ledger.Admitted {
			seats, err := seatsOf(e)
			if err != nil {
				return nil, misfit(err)
			}
			l.book.Restore(e, seats)
		}
	}
	for _, f := range slices.Backward(l.counterfactuals) { // the second reads what the rows have stored for the first
		f.Restore(entries, l.nodes.Find)
	}
	l.nodes.SetLastUsed(l.journal.Head.LastNode)
	return waiting, nil
}

// restoreUsage follows restoreRunning. The counterfactual goes on from the real usage too.
func (l *leader) restoreUsage(accounts []ledger.Account) error {
	readings, err := requests.StoredUsage(accounts)
	for i := range readings {
		l.catalog.AdoptCustomer(readings[i].Customer)
	}
	if len(readings) > 0 {
		l.book.Scheduler.RestoreUsage(l.journal.Now, readings)
		l.counterfactual.Scheduler.RestoreUsage(l.journal.Now, readings)
	}
	return err
}

// restoreLearning puts the policy in charge, and readies the work that improves it.
func (s *Service) restoreLearning(l *leader, snapshot *ledger.Snapshot) (err error) {
	o, governed := l.options, l.book.Scheduler
	if o.Shadow {
		governed = l.counterfactual.Scheduler
	}
	l.versions, err = versions.Restore(versions.Config{
		Options: versions.Options{Scenario: o.Scenario, Fixed: o.Policy, Baseline: o.Baseline, Placement: o.Placement, Seed: o.Seed, Shadow: o.Shadow},
		Catalog: l.catalog, Journal: l.journal, Nodes: l.nodes, Governed: governed, PlacementOnly: l.placementOnly,
		Learner: l.learner, Log: s.log,
	}, snapshot)
	if err != nil {
		return err
	}
	l.trainer = learning.NewTrainer(l.ctx, learning.Config{
		Store: o.Store, Catalog: l.catalog, Journal: l.journal, Learner: l.learner, Predictor: &l.lifetimes, Versions: l.versions,
		Real: l.book.Scheduler, Log: s.log,
	})
	l.calendar, l.hours.Prospect = learning.NewCalendar(l.trainer, snapshot.Events), l.trainer.Prospect
	return nil
}

func restoreWaiting(l *leader, truth mirror.Changes, waiting []*requests.Entry) {
	if l.mirror != nil {
		l.mirror.Requeue(truth, waiting)
	} else {
		for _, e := range waiting {
			l.book.Requeue(e)
		}
	}
	for _, e := range waiting {
		if e.Status == ledger.Waiting {
			for _, f := range l.counterfactuals {
				f.Requeue(e)
			}
		}
	}
}
