// Package engine is the core that every driver runs: Decide reads the state and returns a
// decision, and only Apply and Release change the state. Time is an input.
package engine

import (
	"errors"
	"iter"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/trust"
)

// Engine is a cluster, what runs on it and the policy that admits to it.
// It is not safe for concurrent use.
type Engine struct {
	state      policy.State
	policy     policy.Policy
	placer     policy.Placer  // the policy, where it is one
	watcher    policy.Watcher // likewise
	counter    Counter        // likewise
	trust      *trust.Tracker // nil unless CheckDeclarations was called
	version    uint64         // counts changes, so that a stale decision is caught
	leases     []lease
	gangs      [][]place.Seat // by lease, the seats of several copies; grown as needed
	unused     []Lease
	seats      []place.Seat   // backs the latest decision
	prefetched cluster.Millis // never read: it keeps the compiler from dropping the load
}

// Lease names a running request. Leases are small numbers, and are reused once released.
type Lease int32

// NoLease stands for a request that was not admitted.
const NoLease Lease = -1

// A lease is kept small, since a cluster runs many and each departure reads one at random.
type lease struct {
	request *cluster.Request // nil while unused
	start   cluster.Millis
	one     [1]place.Seat // the seat of a single copy
}

func (e *Engine) seatsOf(id Lease) []place.Seat {
	if l := &e.leases[id]; l.request.Count == 1 {
		return l.one[:]
	}
	return e.gangs[id]
}

// ErrStale is returned for a decision that was made before the state last changed.
var ErrStale = errors.New("the decision is out of date")

// New returns an engine for an empty cluster.
func New(spec *cluster.Spec, p policy.Policy) *Engine {
	e := &Engine{state: policy.State{Fleet: place.New(spec, p.Needs().Placement), LastNode: place.None}}
	e.SetPolicy(p)
	return e
}

// CheckDeclarations makes the engine believe declared lifetimes only as far as past ones held.
// Call it before anything runs. A simulation, whose requests cannot lie, does without.
func (e *Engine) CheckDeclarations() { e.trust = &trust.Tracker{} }

// Trust returns what is known of how well declarations hold.
func (e *Engine) Trust() *trust.Tracker { return e.trust }

// SetPolicy puts a fresh policy in charge of the decisions from now on.
func (e *Engine) SetPolicy(p policy.Policy) {
	needs := p.Needs()
	if e.state.Fleet.SetRule(needs.Placement) {
		for _, running := range e.Running() {
			e.state.Fleet.Note(running.Request, running.Seats, 1)
		}
	}
	e.state.Fleet.Watch(needs.Gauges)
	e.policy = p
	e.placer, _ = p.(policy.Placer)
	e.watcher, _ = p.(policy.Watcher)
	e.counter, _ = p.(Counter)
	e.version++
	if e.watcher != nil {
		for _, running := range e.Running() {
			e.watcher.Started(&e.state, running.Request, running.Seats, running.Start)
		}
	}
}

// Fleet returns the nodes, to read.
func (e *Engine) Fleet() *place.Fleet { return e.state.Fleet }

// AddNode adds an empty, open node to a pool.
func (e *Engine) AddNode(pool int, name string) place.NodeID {
	e.version++
	e.state.NodeChanges++
	return e.state.Fleet.AddNode(pool, name)
}

// AddPool adds a pool with no nodes yet, and returns its index.
func (e *Engine) AddPool(shape cluster.Pool) int {
	e.version++
	return e.state.Fleet.AddPool(shape)
}

// LastNode returns the node that took the latest copy, from which round robin goes on.
func (e *Engine) LastNode() place.NodeID { return e.state.LastNode }

// SetLastNode restores what LastNode returned before a restart.
func (e *Engine) SetLastNode(id place.NodeID) {
	e.version++
	e.state.LastNode = id
}

// SetOpen lets a node take new requests, or stops it. What runs there keeps running.
func (e *Engine) SetOpen(id place.NodeID, open bool) {
	e.version++
	e.state.NodeChanges++
	e.state.Fleet.SetOpen(id, open)
}

// Counter is a policy that is told how each request fared in the end.
type Counter interface {
	Count(now cluster.Millis, r *cluster.Request, v Verdict)
}

// Conclude tells the policy of a request's final verdict. Apply calls it; a driver that seats
// by Restore instead calls it once for each request, when that starts or is turned away for good.
func (e *Engine) Conclude(now cluster.Millis, r *cluster.Request, v Verdict) {
	if e.counter != nil {
		e.counter.Count(now, r, v)
	}
}

// Policy returns the policy in charge.
func (e *Engine) Policy() policy.Policy { return e.policy }

// Apply carries out the latest decision as final. One that does not admit gives NoLease.
func (e *Engine) Apply(d *Decision) (Lease, error) {
	if d.basedOn != e.version {
		return NoLease, ErrStale
	}
	e.Conclude(e.state.Now, d.Request, d.Verdict)
	if d.Verdict != Admitted {
		return NoLease, nil
	}
	return e.Restore(Running{d.Request, d.Seats, e.state.Now}), nil
}

// Running is a request that holds seats.
type Running struct {
	Request *cluster.Request
	Seats   []place.Seat
	Start   cluster.Millis
}

// Restore seats a request where it is known to run, without asking the policy.
func (e *Engine) Restore(r Running) Lease {
	id := Lease(len(e.leases))
	if last := len(e.unused) - 1; last >= 0 {
		id, e.unused = e.unused[last], e.unused[:last]
	} else {
		e.leases = append(e.leases, lease{})
	}
	l := &e.leases[id]
	l.request, l.start = r.Request, r.Start
	if len(r.Seats) == 1 {
		l.one[0] = r.Seats[0]
	} else {
		for int(id) >= len(e.gangs) {
			e.gangs = append(e.gangs, nil)
		}
		e.gangs[id] = append(e.gangs[id][:0], r.Seats...)
	}
	e.state.Fleet.AddAll(r.Seats, r.Request.Demand)
	e.state.Fleet.Note(r.Request, r.Seats, 1)
	e.state.LastNode = r.Seats[len(r.Seats)-1].Node
	e.version++
	if e.trust != nil {
		e.trust.Started(int(id), r.Request, r.Start)
	}
	if e.watcher != nil {
		e.watcher.Started(&e.state, r.Request, e.seatsOf(id), r.Start)
	}
	return id
}

// Release ends a running request and frees its seats.
func (e *Engine) Release(now cluster.Millis, id Lease) {
	l := &e.leases[id]
	e.state.Now = now
	seats := e.seatsOf(id)
	e.state.Fleet.RemoveAll(seats, l.request.Demand)
	e.state.Fleet.Note(l.request, seats, -1)
	if e.trust != nil && !e.state.Moving {
		e.trust.Ended(int(id), now)
	}
	if e.watcher != nil {
		e.watcher.Ended(&e.state, l.request, seats, l.start)
	}
	l.request = nil
	e.unused = append(e.unused, id)
	e.version++
}

// Prefetch starts to bring a lease into the processor's cache, so that a Release
// after some other work need not wait for it.
func (e *Engine) Prefetch(id Lease) { e.prefetched = e.leases[id].start }

// Lookup returns what holds a lease. Its seats are valid until the lease is released.
func (e *Engine) Lookup(id Lease) Running {
	l := &e.leases[id]
	return Running{l.request, e.seatsOf(id), l.start}
}

// Running yields the running requests, in the order of their leases.
func (e *Engine) Running() iter.Seq2[Lease, Running] {
	return func(yield func(Lease, Running) bool) {
		for id := range Lease(len(e.leases)) {
			if e.leases[id].request != nil && !yield(id, e.Lookup(id)) {
				return
			}
		}
	}
}
