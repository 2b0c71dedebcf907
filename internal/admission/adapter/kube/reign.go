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
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

const (
	maxBatch   = 1000 // claims in one call to the service
	retryEvery = 100 * time.Millisecond
	// shortestReign keeps tenants from forcing one reign after another.
	shortestReign = time.Hour
)

// errOutgrown ends a reign, for the next to begin at once.
var errOutgrown = errors.New("the cluster has changed")

// A reign is the leader's picture of the cluster, and the service that mirrors it.
type reign struct {
	*replica
	inbox    *inbox
	writer   *writer
	reporter *reporter
	began    time.Time
	// recovered is closed by the first Truth.
	recovered chan struct{}

	// mutex guards the rest, and is never held during a call to the service.
	mutex       sync.Mutex
	classes     *classes
	largest     cluster.Vector // the most that a node had of each resource, at the start
	beganEmpty  bool
	outgrown    error
	members     map[types.UID]*member
	claims      map[string]*claim
	strays      map[*claim]bool // those with a pod on a node that does not exist
	groups      map[groupKey]*group
	jobs        map[types.UID]*job // those whose pods are in a group
	forgotAt    time.Time
	types       typeRation
	dirty       []*claim // in the order in which they changed
	dirtyGroups []*group
}

func newReign(r *replica) *reign {
	inbox := newInbox()
	return &reign{
		replica: r, inbox: inbox, writer: newWriter(r.client, inbox), reporter: newReporter(r.client, r.log),
		began: time.Now(), recovered: make(chan struct{}), classes: newClasses(), types: newTypeRation(r.Config.Types),
		members: map[types.UID]*member{}, claims: map[string]*claim{}, strays: map[*claim]bool{}, groups: map[groupKey]*group{}, jobs: map[types.UID]*job{},
	}
}

func (r *replica) reign(ctx context.Context) (err error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	g := newReign(r)
	workers.Go(func() { g.writer.run(ctx) })
	workers.Go(func() { g.reporter.run(ctx) })
	for _, informer := range r.informers {
		if err := g.inbox.subscribe(ctx, informer); err != nil {
			return err
		}
	}
	g.survey()
	defer g.stopTimers()

	options, err := g.serviceOptions()
	if err != nil {
		return err
	}
	var server *api.Server
	err = r.listening(func() (err error) {
		config := r.Server
		config.Service, config.Driver = options, g.drive
		server, err = api.Open(ctx, config)
		return err
	})
	if err != nil {
		return err
	}
	return server.Run(ctx)
}

// survey takes in the cluster as the caches have it, and fixes the resources by that.
func (g *reign) survey() {
	letters := g.inbox.empty()
	var nodes []*node
	for _, l := range letters {
		if l.node != nil && len(l.node.allocatable) > 0 {
			nodes = append(nodes, l.node)
		}
	}
	g.classes.resources, g.beganEmpty = g.chooseResources(nodes), len(nodes) == 0
	g.absorb(letters)
}

// Truth is for mirror.Source.
func (g *reign) Truth(_ context.Context, admitted []view.Request) (mirror.Changes, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	select {
	case <-g.recovered:
		// The term before may have stored answers that it could not tell of.
		for _, c := range g.claims {
			g.inbox.post(letter{claimID: c.id})
		}
	default:
		g.absorb(g.inbox.empty())
		g.adopt(admitted)
		g.regroup()
		slices.SortStableFunc(g.dirty, compareClaims)
		close(g.recovered)
	}
	truth := g.changesOf(slices.SortedFunc(maps.Values(g.claims), compareClaims))
	truth.Nodes = g.classes.mirrored(slices.Collect(maps.Keys(g.classes.nodes)))
	return truth, nil
}

// Answered is for mirror.Source.
func (g *reign) Answered(id string) { g.inbox.post(letter{claimID: id}) }

// Accepts is for mirror.Source.
func (g *reign) Accepts(selector string, labels map[string]string) bool {
	return g.classes.accepts(selector, labels)
}

// drive is the loop. What the service has not confirmed stays dirty, and is sent again as it then stands.
func (g *reign) drive(ctx context.Context, s *service.Service) error {
	next := g.recovered
	for {
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
		batch, changes, err := g.gather()
		if err != nil {
			return err
		}
		if next = g.inbox.arrived; len(batch)+len(changes.Nodes) == 0 {
			continue
		}
		if answers, err := s.Follow(ctx, changes); err == nil {
			g.settle(batch, answers)
		} else {
			time.Sleep(retryEvery)
		}
		next = g.recovered // that is, at once
	}
}

func (g *reign) gather() (batch []*claim, changes mirror.Changes, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.absorb(g.inbox.empty())
	g.regroup()
	g.forgetIfFull()
	if (g.classes.isWorn() || g.types.isSpent()) && time.Since(g.began) > shortestReign {
		g.outgrown = fmt.Errorf("%w: many types or kinds of node have come and gone", errOutgrown)
	}
	batch = g.dirty[:min(len(g.dirty), maxBatch)]
	changes = g.changesOf(batch)
	changes.Nodes = g.classes.mirrored(slices.Collect(maps.Keys(g.classes.changed)))
	return batch, changes, g.outgrown
}

func (g *reign) settle(batch []*claim, answers map[string]mirror.Answer) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.classes.changed = map[string]bool{}
	if g.dirty = g.dirty[len(batch):]; len(g.dirty) == 0 {
		g.dirty = nil
	}
	for _, c := range batch {
		c.dirty = false
	}
	for _, c := range batch {
		if c.lead == nil {
			g.act(c, answers)
		}
	}
}

func (g *reign) absorb(letters []letter) {
	for _, l := range letters {
		switch {
		case l.failure != nil:
			g.writeFailed(l.pod, l.failure)
		case l.pod != nil && l.deleted:
			g.removePod(l.pod)
		case l.pod != nil:
			g.setPod(l.pod)
		case l.node != nil && l.deleted:
			g.classes.remove(l.node.Name)
		case l.node != nil:
			g.setNode(l.node)
		case l.job != nil:
			g.setJob(l.job, l.deleted)
		case g.claims[l.claimID] != nil:
			g.touch(g.claims[l.claimID])
		}
	}
}

func (g *reign) setNode(n *node) {
	rs := g.classes.resources
	for name := range n.allocatable {
		if !rs.onNodes[name] && (g.beganEmpty || !slices.Contains(rs.names, name)) {
			g.outgrown = fmt.Errorf("%w: %s is the first node with %s", errOutgrown, n.Name, name)
		}
	}
	if g.classes.nodes[n.Name] == nil {
		for c := range g.strays {
			g.touch(c)
		}
	}
	g.classes.set(n)
}

func (g *reign) stopTimers() {
	for _, c := range g.claims {
		g.wake(c, time.Time{})
	}
}
