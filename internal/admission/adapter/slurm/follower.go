package slurm

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

// A follower keeps the service's nodes and requests in line with Slurm's. It is the service's mirror.Source.
type follower struct {
	// caughtUp is true once the service has had the whole queue.
	caughtUp atomic.Bool

	// The service calls Truth from its own goroutine, at its start and after its ledger has failed.
	mutex  sync.Mutex
	latest *queueView
	// These are what the service has been told.
	nodes map[string]scontrol.Node
	jobs  map[string]told
}

// told is what the service knows of a job.
type told struct {
	phase    commands.Phase
	start    cluster.Millis // which tells the runs of a requeued job apart
	ask      commands.Ask
	name     string
	nodeList string
}

func toldOf(j *commands.Job) told {
	t := told{phase: j.Phase, ask: j.Ask, name: j.Name}
	if j.Phase != commands.Pending {
		t.start, t.nodeList = j.Start, j.NodeList
	}
	return t
}

func (f *follower) see(q *queueView) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.latest = q
}

// Truth implements mirror.Source. The jobs that the ledger does not have follow with the next call of follow.
func (f *follower) Truth(_ context.Context, admitted []view.Request) (truth mirror.Changes, _ error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	running := make(map[string]bool, len(admitted))
	for i := range admitted {
		running[admitted[i].ID] = true
	}
	q := f.latest
	f.nodes, f.jobs = nil, map[string]told{}
	truth.Nodes = f.nodeChanges(q)
	for i := range q.jobs {
		switch j := &q.jobs[i]; {
		case j.Phase == commands.Ended:
			f.jobs[j.ID] = toldOf(j)
		case j.Phase == commands.Running && running[j.ID]:
			f.jobs[j.ID] = toldOf(j)
			truth.Holdings = append(truth.Holdings, holdingOf(j, q.requests[i]))
		case j.Phase == commands.Running || j.IsEligible(q.at):
			truth.Pending = append(truth.Pending, pendingOf(q.at, j, q.requests[i]))
		}
	}
	return truth, nil
}

// Answered implements mirror.Source. The service starts nothing here.
func (*follower) Answered(string) {}

// Accepts implements mirror.Source.
func (*follower) Accepts(selector string, labels map[string]string) bool {
	return model.Accepts(selector, labels)
}

// follow tells the service what has changed. While the ledger is away it waits, so it fails only when ctx ends.
func (f *follower) follow(ctx context.Context, s *service.Service, q *queueView) error {
	for _, changes := range f.changes(q) {
		if len(changes.Nodes)+len(changes.Holdings)+len(changes.Pending) == 0 {
			continue
		}
		for _, err := s.Follow(ctx, changes); err != nil; _, err = s.Follow(ctx, changes) {
			if !sleep(ctx, 50*time.Millisecond) {
				return ctx.Err()
			}
		}
	}
	f.caughtUp.Store(true)
	return nil
}

// changes returns two steps, since a job must have arrived before it can start, and both may have happened since the last cycle.
func (f *follower) changes(q *queueView) [2]mirror.Changes {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.latest = q
	first, then := mirror.Changes{Nodes: f.nodeChanges(q)}, mirror.Changes{}
	known := make(map[string]told, len(q.jobs))
	for i := range q.jobs {
		j, r := &q.jobs[i], q.requests[i]
		if j.Phase == commands.Pending && !j.IsEligible(q.at) {
			continue // it would count as ahead of others, and its hold as a wait
		}
		now := toldOf(j)
		was, isKnown := f.jobs[j.ID]
		known[j.ID] = now
		requeued := was.phase != commands.Pending && (j.Phase == commands.Pending || j.Ran() && now.start != was.start)
		if isKnown && !requeued && (now == was || was.phase == commands.Ended) {
			continue
		}
		if requeued {
			first.Holdings = append(first.Holdings, mirror.Holding{ID: j.ID})
		}
		if !isKnown || requeued || j.Phase == commands.Pending {
			first.Pending = append(first.Pending, pendingOf(q.at, j, r))
		}
		if j.Ran() && (j.Phase == commands.Running || was.phase != commands.Running || requeued) {
			then.Holdings = append(then.Holdings, holdingOf(j, r))
		}
		if j.Phase == commands.Ended && was.phase == commands.Running && !requeued {
			first.Holdings = append(first.Holdings, mirror.Holding{ID: j.ID})
		} else if j.Phase == commands.Ended {
			then.Holdings = append(then.Holdings, mirror.Holding{ID: j.ID})
		}
	}
	for id, was := range f.jobs {
		if _, stays := known[id]; !stays && was.phase != commands.Ended {
			first.Holdings = append(first.Holdings, mirror.Holding{ID: id})
		}
	}
	f.jobs = known
	return [2]mirror.Changes{first, then}
}

func (f *follower) nodeChanges(q *queueView) (changes []mirror.Node) {
	closed, known := q.site.Closed(q.at), make(map[string]scontrol.Node, len(q.site.Nodes))
	for _, n := range q.site.Nodes {
		n.Open = !closed[n.Name]
		known[n.Name] = n
		if f.nodes[n.Name] != n {
			labels := model.Labels(&n)
			shape := &ledger.Shape{Pool: model.PoolName(&n), Capacity: amountsOf(model.Capacity(&n)), Labels: labels}
			changes = append(changes, mirror.Node{Name: n.Name, Shape: shape, Open: n.Open})
		}
	}
	for name := range f.nodes {
		if _, stays := known[name]; !stays {
			changes = append(changes, mirror.Node{Name: name})
		}
	}
	f.nodes = known
	return changes
}

func amountsOf(v cluster.Vector) ledger.Amounts {
	amounts := make(ledger.Amounts, len(v))
	for i, amount := range v {
		amounts[model.Resources[i]] = amount
	}
	return amounts
}

func pendingOf(now cluster.Millis, j *commands.Job, r *cluster.Request) mirror.Pending {
	if j.Phase != commands.Pending {
		now = j.Start
	}
	waited := max(now-cmp.Or(j.Eligible, now), 0)
	return mirror.Pending{ID: j.ID, Waited: waited, Order: catalog.Order{
		Type: r.Type.Text, Customer: r.Customer.Text, User: r.User.Text, JobName: r.JobName.Text, Selector: r.Selector.String(),
		Demand: amountsOf(r.Demand), Count: r.Count, Spread: r.Spread, DeclaredLifetime: r.DeclaredLifetime, Patience: cluster.Forever,
		PriorityTier: &r.PriorityTier,
	}}
}

// holdingOf spreads a job evenly over its nodes, since squeue gives only its totals.
func holdingOf(j *commands.Job, r *cluster.Request) mirror.Holding {
	nodes, _ := commands.ExpandHosts(j.NodeList) // with no nodes it counts as ended
	return mirror.Holding{ID: j.ID, Demand: amountsOf(r.Demand), Bound: nodes, Since: j.Start}
}
