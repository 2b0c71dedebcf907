package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

const (
	maxBatch   = 1000 // claims in one call to the service
	retryEvery = 100 * time.Millisecond
	// leastUptime keeps tenants from forcing one restart of the controller after another.
	leastUptime = time.Hour
)

// errOutgrown stops a controller, so that a new one reads the cluster afresh.
var errOutgrown = errors.New("the cluster has changed")

// A controller is the leader's picture of the cluster, and the service that mirrors it.
type controller struct {
	*replica
	inbox    *inbox
	writer   *writer
	reporter *reporter
	began    time.Time
	// recovered is closed by the first Truth.
	recovered chan struct{}

	// mutex guards the rest, and is never held during a call to the service.
	mutex             sync.Mutex
	classes           *classes
	largest           cluster.Vector // the most that a node had of each resource, at the start
	beganEmpty        bool
	outgrown          error
	members           map[types.UID]*member
	claims            map[string]*claim
	strays            map[*claim]bool // those with a pod on a node that does not exist
	groups            map[groupKey]*group
	setbacks          map[groupKey]setback
	jobs              map[types.UID]*job
	admittedJobs      map[string]map[*member]bool // their stand-ins, by namespace
	gangs             map[*claim]bool             // those of several pods that wait, or have yet to bind
	waiting           map[*claim]bool             // those that the reviews look at
	vacancies         map[lineage][]*member
	facts             facts
	reviewer          reviewer
	clusterAutoscaler scaling
	sawKarpenter      bool
	forgotAt          time.Time
	types             typeRation
	dirty             []*claim // in the order in which they changed
	dirtyGroups       []*group
}

func newController(r *replica) *controller {
	inbox := newInbox()
	return &controller{
		replica: r, inbox: inbox, writer: newWriter(r.client, inbox), reporter: newReporter(r.client, r.log),
		began: time.Now(), recovered: make(chan struct{}), classes: newClasses(), types: newTypeRation(r.Config.Types),
		members: map[types.UID]*member{}, claims: map[string]*claim{}, strays: map[*claim]bool{}, groups: map[groupKey]*group{},
		setbacks: map[groupKey]setback{}, jobs: map[types.UID]*job{}, admittedJobs: map[string]map[*member]bool{}, gangs: map[*claim]bool{},
		waiting: map[*claim]bool{}, vacancies: map[lineage][]*member{}, facts: newFacts(),
	}
}

func (r *replica) runController(ctx context.Context) (err error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ctl := newController(r)
	workers.Go(func() { ctl.writer.run(ctx) })
	workers.Go(func() { ctl.reporter.run(ctx) })
	if err := ctl.inbox.subscribe(ctx, r.informers); err != nil {
		return err
	}
	if r.Autoscaler == DetectAutoscaler && !r.shadow {
		found, err := ctl.askAutoscaler(ctx)
		if err != nil {
			r.log.Warn("cannot tell whether the cluster autoscaler runs; allow this, or give --autoscaler on or off", "error", err)
		}
		ctl.clusterAutoscaler = found
		workers.Go(func() { ctl.followAutoscaler(ctx, found) })
	}
	ctl.survey()
	defer ctl.stopTimers()

	options, err := ctl.serviceOptions()
	if err != nil {
		return err
	}
	return r.serve(ctx, options, ctl.drive)
}

// survey takes in the cluster as the caches have it, and fixes the resources by that.
func (ctl *controller) survey() {
	updates := ctl.inbox.empty()
	for _, u := range updates {
		if u.fact != nil {
			ctl.setFact(u.fact, u.deleted)
		}
	}
	updates = slices.DeleteFunc(updates, func(u update) bool { return u.fact != nil })
	var nodes []*node
	for _, u := range updates {
		if u.node != nil && len(u.node.allocatable) > 0 {
			nodes = append(nodes, ctl.facts.withDevices(u.node))
		}
	}
	ctl.classes.resources, ctl.beganEmpty = ctl.chooseResources(nodes), len(nodes) == 0
	ctl.absorb(updates)
}

// Truth is for mirror.Source.
func (ctl *controller) Truth(_ context.Context, admitted []view.Request) (mirror.Changes, error) {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	select {
	case <-ctl.recovered:
		// The service has recovered again. It may have stored answers that it could not deliver, so all are asked for.
		for _, c := range ctl.claims {
			ctl.inbox.post(update{claimID: c.id})
		}
	default:
		ctl.absorb(ctl.inbox.empty())
		ctl.adopt(admitted)
		ctl.regroup()
		slices.SortStableFunc(ctl.dirty, compareClaims)
		close(ctl.recovered)
	}
	truth := ctl.changesOf(slices.SortedFunc(maps.Values(ctl.claims), compareClaims))
	truth.Nodes = ctl.classes.mirrored(slices.Collect(maps.Keys(ctl.classes.nodes)))
	return truth, nil
}

// Answered is for mirror.Source.
func (ctl *controller) Answered(id string) { ctl.inbox.post(update{claimID: id}) }

// Accepts is for mirror.Source.
func (ctl *controller) Accepts(selector string, labels map[string]string) bool {
	return ctl.classes.accepts(selector, labels)
}

// drive is the loop. What the service has not confirmed stays dirty, and is sent again as it then stands.
func (ctl *controller) drive(ctx context.Context, s *service.Service) error {
	if !ctl.shadow && ctl.OutageTimeout > 0 {
		var guard sync.WaitGroup
		defer guard.Wait()
		guarding, stop := context.WithCancel(ctx)
		defer stop()
		guard.Go(func() { ctl.releaseInOutages(guarding, s) })
	}
	next := ctl.recovered
	for {
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
		batch, changes, err := ctl.gather()
		if err != nil {
			return err
		}
		if next = ctl.inbox.arrived; len(batch)+len(changes.Nodes) == 0 {
			continue
		}
		if answers, err := s.Follow(ctx, changes); err == nil {
			ctl.settle(batch, answers)
		} else {
			time.Sleep(retryEvery)
		}
		next = ctl.recovered // that is, at once
	}
}

func (ctl *controller) gather() (batch []*claim, changes mirror.Changes, err error) {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	ctl.absorb(ctl.inbox.empty())
	ctl.regroup()
	ctl.forgetIfFull()
	if (ctl.classes.isWorn() || ctl.types.isSpent()) && time.Since(ctl.began) > leastUptime {
		ctl.outgrown = fmt.Errorf("%w: many types or kinds of node have come and gone", errOutgrown)
	}
	if len(ctl.dirty)+len(ctl.classes.changed) == 0 {
		ctl.reviewIfDue()
	}
	batch = ctl.dirty[:min(len(ctl.dirty), maxBatch)]
	changes = ctl.changesOf(batch)
	changes.Nodes = ctl.classes.mirrored(slices.Collect(maps.Keys(ctl.classes.changed)))
	return batch, changes, ctl.outgrown
}

func (ctl *controller) settle(batch []*claim, answers map[string]mirror.Answer) {
	ctl.mutex.Lock()
	defer ctl.mutex.Unlock()
	ctl.classes.changed = map[string]bool{}
	if ctl.dirty = ctl.dirty[len(batch):]; len(ctl.dirty) == 0 {
		ctl.dirty = nil
	}
	for _, c := range batch {
		c.dirty = false
	}
	for _, c := range batch {
		if c.lead == nil {
			ctl.act(c, answers)
		}
	}
	ctl.reviewIfDue()
}

func (ctl *controller) absorb(updates []update) {
	for _, u := range updates {
		if u.pod != nil || u.node != nil || u.job != nil || u.fact != nil || u.scaling != nil {
			ctl.reviewer.stirred = true
		}
		switch {
		case u.failure != nil:
			ctl.writeFailed(u.pod, u.failure)
		case u.pod != nil && u.deleted:
			ctl.removePod(u.pod)
		case u.pod != nil:
			ctl.setPod(u.pod)
		case u.node != nil && u.deleted:
			ctl.classes.remove(u.node.Name)
		case u.node != nil:
			ctl.setNode(u.node)
		case u.job != nil:
			ctl.setJob(u.job, u.deleted)
		case u.fact != nil:
			ctl.setFact(u.fact, u.deleted)
		case u.scaling != nil:
			ctl.clusterAutoscaler = *u.scaling
		case u.group != nil:
			ctl.touchGroup(u.group)
		case ctl.claims[u.claimID] != nil:
			ctl.touch(ctl.claims[u.claimID])
		}
	}
}

func (ctl *controller) setNode(n *node) {
	rs := ctl.classes.resources
	n = ctl.facts.withDevices(n)
	ctl.sawKarpenter = ctl.sawKarpenter || n.Labels[karpenterLabel] != ""
	for name := range n.allocatable {
		if !rs.onNodes[name] && (ctl.beganEmpty || !slices.Contains(rs.names, name)) {
			ctl.outgrown = fmt.Errorf("%w: %s is the first node with %s", errOutgrown, n.Name, name)
		}
	}
	if ctl.classes.nodes[n.Name] == nil {
		for c := range ctl.strays {
			ctl.touch(c)
		}
	}
	ctl.classes.set(n)
}

func (ctl *controller) stopTimers() {
	for _, c := range ctl.claims {
		ctl.wake(c, time.Time{})
	}
	for _, gr := range ctl.groups {
		ctl.inbox.postAt(&gr.timer, time.Time{}, update{})
	}
	ctl.inbox.postAt(&ctl.reviewer.timer, time.Time{}, update{})
}
