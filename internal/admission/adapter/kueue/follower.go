package kueue

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

const (
	// cohortLabel is on each of the service's nodes, and has its name.
	cohortLabel = "cohort"
	// serviceTimeout is the longest that a cycle waits for the service, and serviceRest how long it then does without.
	serviceTimeout, serviceRest = 5 * time.Second, 10 * time.Second
	// mostOrders go to the service in one call.
	mostOrders = 1000
)

// A follower keeps the service in line with Kueue. To the service each cohort is one node, which has all its quota,
// and each Workload one request, which it watches until Kueue admits it.
type follower struct {
	*Decider
	resources []string // that the service counts, which are fixed while it runs
	isFixed   bool     // by a policy file

	latest    atomic.Pointer[picture]
	recovered atomic.Bool // the service has read the truth since the loop last looked
	// told has how the service was last told that each request and node stands. The zero value is "not known".
	told      map[string]standing
	toldNodes map[string]*cohort
	restUntil time.Time
	advisedAt time.Time
	// complaints limits the warnings about tenants' annotations.
	complaints flowcontrol.PassiveRateLimiter
}

// A picture is all that the service should have at one instant. It never changes.
type picture struct {
	cohorts  map[string]*cohort
	requests []followed
}

type followed struct {
	id string
	standing
	arrival, start cluster.Millis
	adopted        bool
}

type standing struct {
	phase   phase
	request *request
}

func newFollower(d *Decider, s *setup) *follower {
	f := &follower{Decider: d, told: map[string]standing{}, toldNodes: map[string]*cohort{}}
	f.complaints = flowcontrol.NewTokenBucketPassiveRateLimiter(0.1, 10)
	if file := d.Server.Service.Policy; file != nil && file.Scenario != nil {
		f.resources, f.isFixed = file.Scenario.Cluster.Resources, true
		return f
	}
	for _, name := range slices.Concat([]string{"cpu", "memory"}, s.resources(), d.Config.Resources) {
		if f.wouldCount(name) {
			f.resources = append(f.resources, name)
		}
	}
	return f
}

func (f *follower) wouldCount(name string) bool {
	return !f.isFixed && len(f.resources) < cluster.MaxResources && spelling.Index(f.resources, name) < 0
}

// uncounted returns a resource that has a quota, and that a new service would count, or "".
func (f *follower) uncounted(s *setup) string {
	for _, c := range s.cohorts {
		for name := range c.capacity {
			if f.wouldCount(name) {
				return name
			}
		}
	}
	return ""
}

func (f *follower) serviceOptions(s *setup) (service.Options, error) {
	spec := &cluster.Spec{Resources: f.resources}
	for _, name := range slices.Sorted(maps.Keys(s.cohorts)) {
		pool, capacity := cluster.Pool{Name: name, Count: 1}, f.capacityOf(s.cohorts[name])
		for _, resource := range f.resources {
			pool.Capacity = append(pool.Capacity, capacity[resource])
		}
		if len(capacity) > 0 {
			spec.Pools = append(spec.Pools, pool)
		}
	}
	if len(spec.Pools) == 0 { // the service measures shares by some pool
		spec.Pools = []cluster.Pool{{Name: "none", Count: 1, Capacity: slices.Repeat(cluster.Vector{100 * cluster.Unit}, len(f.resources))}}
	}
	options := f.Server.Service
	options.Mirror, options.OnlyWatches = f, true
	return kube.WithScenario(options, f.Config, spec)
}

func (f *follower) capacityOf(c *cohort) ledger.Amounts { return f.amountsOf(c.capacity, units.Down) }

func (f *follower) nodeOf(name string, c *cohort) mirror.Node {
	if c == nil {
		return mirror.Node{Name: name}
	}
	return mirror.Node{Name: name, Open: true, Shape: &ledger.Shape{Capacity: f.capacityOf(c), Labels: map[string]string{cohortLabel: name}}}
}

// Accepts is for mirror.Source. A request's selector is the name of its cohort.
func (*follower) Accepts(selector string, labels map[string]string) bool {
	return selector == "" || labels[cohortLabel] == selector
}

// Answered is for mirror.Source. The service answers nothing here: Kueue does.
func (*follower) Answered(string) {}

// Truth is for mirror.Source.
func (f *follower) Truth(context.Context, []view.Request) (truth mirror.Changes, _ error) {
	defer f.recovered.Store(true)
	latest := f.latest.Load()
	for _, name := range slices.Sorted(maps.Keys(latest.cohorts)) {
		truth.Nodes = append(truth.Nodes, f.nodeOf(name, latest.cohorts[name]))
	}
	for _, r := range latest.requests {
		if r.phase == running {
			truth.Holdings = append(truth.Holdings, r.holding())
		} else {
			truth.Pending = append(truth.Pending, r.pending())
		}
	}
	return truth, nil
}

func (r *followed) pending() mirror.Pending { return mirror.Pending{ID: r.id, Order: r.request.order} }

func (r *followed) holding() mirror.Holding {
	return mirror.Holding{ID: r.id, Demand: r.request.order.Demand, Bound: []string{r.request.order.Selector}, Since: r.start}
}

// publish makes the workloads as they stand the truth that a service which recovers will read.
func (f *follower) publish(s *setup, all map[types.UID]*tracked) *picture {
	p := &picture{cohorts: s.cohorts, requests: make([]followed, 0, len(all))}
	for _, t := range all {
		if t.phase != absent && len(t.request.order.Demand) > 0 {
			p.requests = append(p.requests, followed{t.id, standing{t.phase, t.request}, t.planned.Arrival, t.planned.Start, t.adopted})
		}
	}
	f.latest.Store(p)
	return p
}

// follow tells the service what has changed, and then gives the workloads what it has learned.
func (f *follower) follow(ctx context.Context, s *service.Service, setup *setup, all map[types.UID]*tracked) {
	p := f.publish(setup, all)
	if f.recovered.Swap(false) {
		for id := range f.told {
			f.told[id] = standing{}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	changed, err := f.tell(ctx, s, p)
	if err == nil && !f.isShadow() && (changed || time.Since(f.advisedAt) >= longestPause) {
		f.advisedAt, err = time.Now(), f.advise(ctx, s, all)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		f.restUntil = time.Now().Add(serviceRest)
	}
}

func (f *follower) isResting() bool { return time.Now().Before(f.restUntil) }

var errResting = errors.New("the service has not answered lately")

// tell takes two calls for a workload that is new and runs already: the service must first have it as a request.
func (f *follower) tell(ctx context.Context, s *service.Service, p *picture) (changed bool, err error) {
	var (
		first, second mirror.Changes
		news          []followed
	)
	isLive := make(map[string]bool, len(p.requests))
	for _, r := range p.requests {
		isLive[r.id] = true
		was, known := f.told[r.id]
		if !known { // the service may read it as the truth from now on, and must then be told of its end
			f.told[r.id] = standing{}
		}
		if was != r.standing {
			news = append(news, r)
		}
	}
	for id := range f.told {
		if !isLive[id] {
			first.Holdings = append(first.Holdings, mirror.Holding{ID: id})
		}
	}
	ended := first.Holdings
	first.Nodes = f.changedNodes(p)
	if f.isResting() {
		return false, errResting
	}
	if len(news)+len(ended)+len(first.Nodes) == 0 {
		return false, nil
	}

	slices.SortFunc(news, func(a, b followed) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.id, b.id)) })
	if len(news) > mostOrders {
		news = news[:mostOrders]
		f.caches.wake()
	}
	for _, r := range news {
		switch was := f.told[r.id]; {
		case r.phase == waiting && was.phase == running: // it was evicted, and waits as a new request
			first.Holdings, first.Pending = append(first.Holdings, mirror.Holding{ID: r.id}), append(first.Pending, r.pending())
		case r.phase == waiting:
			first.Pending = append(first.Pending, r.pending())
		case was.phase == absent && !r.adopted && !r.request.isSubmitted:
			first.Pending, second.Holdings = append(first.Pending, r.pending()), append(second.Holdings, r.holding())
		default:
			first.Holdings = append(first.Holdings, r.holding())
		}
	}
	if _, err = s.Follow(ctx, first); err == nil && len(second.Holdings) > 0 {
		_, err = s.Follow(ctx, second)
	}
	if err != nil {
		return false, err
	}
	for _, h := range ended {
		delete(f.told, h.ID)
	}
	for _, r := range news {
		f.told[r.id], r.request.isSubmitted = r.standing, true
	}
	f.toldNodes = maps.Clone(p.cohorts)
	return true, nil
}

func (f *follower) changedNodes(p *picture) (nodes []mirror.Node) {
	for name := range p.cohorts {
		if _, known := f.toldNodes[name]; !known {
			f.toldNodes[name] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.toldNodes)) {
		if is := p.cohorts[name]; is == nil || is != f.toldNodes[name] {
			nodes = append(nodes, f.nodeOf(name, is))
		}
	}
	return nodes
}
