package kueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/live/service"
)

const (
	// A cycle follows each change, but after a pause of at least leastPause and of so many times its own work.
	leastPause, pauseToWork = 10 * time.Millisecond, 2
	// longestPause lets ranks, holds and timers move on while nothing changes.
	longestPause = time.Second
)

// A tracked is a Workload, and what the controller knows about it beyond that. The loop alone uses it.
type tracked struct {
	*workload
	id      string
	cycle   int  // the latest in which it was there
	adopted bool // it was there before the controller

	queue   *queue // nil where usher does not follow it
	phase   phase
	planned plan.Workload
	request *request
	share   float64 // of its cohort
	// isPlanned is true if it was among a cohort's waiting workloads in this cycle.
	isPlanned bool

	// fitsSince is when usher began to expect Kueue to admit it. It is stuck once Kueue has long failed to.
	fitsSince time.Time
	stuck     bool
	// letGo is true from when usher has decided to take its gate off.
	letGo bool
	// sentBack is true from when usher has had Kueue free its quota until its back-off has begun.
	sentBack bool

	boost    int64 // that it should have
	estimate *estimate.Estimate
	askedAt  time.Time // when the service was last asked for one
	// The latest writes of each kind.
	ungating, answering, annotating attempt
	estimatedAt                     time.Time
}

// A phase is how a Workload stands in the service.
type phase uint8

const (
	absent phase = iota
	waiting
	running
)

// A controller is the leader's picture of the cluster.
type controller struct {
	*Decider
	writer   *writer
	follower *follower

	cycles  int
	setup   *setup
	tracked map[types.UID]*tracked
	states  map[string]*cohortState // by the cohort's name
}

// A cohortState is what is kept about a cohort from one cycle to the next.
type cohortState struct {
	plan.State
	cohort  *cohort
	members map[*plan.Workload]*tracked // those that wait
	// holderFits is true once the workload with the reservation has room, but for those that wait at usher's check.
	holderFits bool
	limits     string // as last logged
}

func newController(d *Decider) *controller {
	return &controller{Decider: d, writer: newWriter(d.api, d.log), tracked: map[types.UID]*tracked{}}
}

// Lead is for kube.Decider.
func (d *Decider) Lead(ctx context.Context, serve kube.Serve) error {
	c := newController(d)
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	workers.Go(func() { c.writer.run(ctx) })

	c.setup = readSetup(d.caches)
	c.follower = newFollower(d, c.setup)
	c.look()
	c.follower.publish(c.setup, c.tracked)
	options, err := c.follower.serviceOptions(c.setup)
	if err != nil {
		return err
	}
	return serve(ctx, options, c.drive)
}

func (c *controller) drive(ctx context.Context, s *service.Service) error {
	for leadBegan := time.Now(); ; {
		began := time.Now()
		c.look()
		if name := c.follower.uncounted(c.setup); name != "" {
			return fmt.Errorf("%w: a queue has the first quota for %s", kube.ErrOutgrown, name)
		}
		work := time.Since(began)

		// Without the service usher goes on by what it last knew, so a ledger that is down holds up no workload.
		c.follower.follow(ctx, s, c.setup, c.tracked)

		began = time.Now()
		// Where Kueue will not say which features are on, usher does without them, and so holds nothing by the gate.
		if on := c.features.Load(); !c.isShadow() && (on != nil || time.Since(leadBegan) > probeEvery) {
			c.act(*cmp.Or(on, &features{}))
			c.estimate(ctx, s)
		}
		time.Sleep(max(leastPause, pauseToWork*(work+time.Since(began))))
		select {
		case <-c.caches.changed:
		case <-time.After(longestPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// look brings the picture up to date with the caches.
func (c *controller) look() {
	c.cycles++
	isNewSetup := c.cycles == 1 || c.setup.version != c.caches.setupVersion.Load()
	if isNewSetup {
		c.setup = readSetup(c.caches)
		c.renewStates()
	}
	for w := range c.caches.workloads.all {
		t := c.tracked[w.UID]
		if t == nil && w.over && !c.isOwedAWrite(w) {
			continue
		}
		if t == nil {
			t = &tracked{id: w.id(), adopted: c.cycles == 1}
			t.planned.ID, t.planned.Arrival = t.id, c.now()
			if t.adopted {
				t.planned.Arrival = c.timeOf(w.CreationTimestamp.Time)
			}
			c.tracked[w.UID] = t
		}
		t.cycle = c.cycles
		if isNewSetup || t.workload != w {
			c.update(t, w)
		}
	}
	for uid, t := range c.tracked {
		if t.cycle != c.cycles || t.over && !c.isOwedAWrite(t.workload) {
			delete(c.tracked, uid)
		}
	}
}

func (c *controller) isOwedAWrite(w *workload) bool {
	return !c.isShadow() && (w.isGated() || w.notes != notes{})
}

// renewStates keeps a cohort's reservation, and forgets what refers to its old quotas.
func (c *controller) renewStates() {
	states := make(map[string]*cohortState, len(c.setup.cohorts))
	for name, cohort := range c.setup.cohorts {
		states[name] = &cohortState{cohort: cohort, State: plan.State{Cohort: cohort.Cohort, MaxHold: c.maxHold}}
		if was := c.states[name]; was != nil {
			states[name].Holder, states[name].limits = was.Holder, was.limits
		}
	}
	c.states = states
}

func (c *controller) update(t *tracked, w *workload) {
	wasPhase, wasQueue := t.phase, t.queue
	isRespecified := t.workload == nil || t.Generation != w.Generation
	t.workload, t.phase = w, absent
	t.queue, _ = c.setup.queueOf(w)
	if w.over || t.queue == nil {
		t.queue = nil
		return
	}
	p, checks := &t.planned, c.setup.checks
	isRespecified = isRespecified || wasQueue == nil || wasQueue.cohort.name != t.queue.cohort.name
	if isRespecified {
		t.request, t.stuck = c.follower.requestOf(w, t.queue), false
	}
	p.Queue, p.Priority, p.Boost = t.queue.Queue, w.priority+w.foreignBoost, w.ownBoost
	p.Declares = t.request.order.DeclaredLifetime > 0
	p.Endless = w.endless && !p.Declares
	p.Needs = c.setup.needsOf(w, t.queue)
	t.share = t.queue.cohort.Share(p)
	if p.Outlook == nil {
		p.Outlook = c.unlearned(t.request.order.DeclaredLifetime, t.share)
	}

	t.phase = waiting
	if !w.holdsQuota() {
		return
	}
	p.Uses = t.queue.cohort.usesOf(w.uses)
	p.Needs = nil
	if len(p.Uses) > 0 {
		p.Needs = []plan.Need{{p.Uses}}
	}
	if w.admitted || len(slices.Concat(w.checksIn(checkPending, checks), w.checksIn(checkRetry, checks))) == 0 {
		t.phase, t.stuck, t.fitsSince, t.estimate, p.HeldSince = running, false, time.Time{}, nil, 0
		t.askedAt = time.Time{}
	}
	if t.phase == running && wasPhase != running {
		p.Start = c.now()
		if t.adopted && wasPhase == absent {
			p.Start = c.timeOf(w.reservedAt)
		}
	}
}
