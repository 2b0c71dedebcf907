package service

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

const modelMemory = 2 * cluster.Hour // how long ids are remembered

// A model is what a caller can work out from the answers alone. It counts cpu, and lets the service choose the nodes.
type model struct {
	*rig
	random     *rand.Rand
	admitsAll  bool
	nodes      map[string]*modelNode
	requests   map[string]*modelRequest
	tombstones map[string]time.Time

	arrivals, rejections int64
	revenue              float64 // up to each request's paidUntil
}

type modelNode struct {
	state ledger.NodeState
	cores cluster.Amount
}

type modelRequest struct {
	view.Request
	order     catalog.Order
	paidUntil time.Time
}

func TestTheServiceAgreesWithARecount(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := scenarioOf(t, twoNodes)
			options := Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), Remember: modelMemory, Shadow: seed%4 == 3}
			if seed%2 == 1 {
				options.Policy = fixed(s, keepHalf())
			}
			options.Discipline = []queue.Discipline{queue.EASY, queue.FCFS, queue.Slowdown, queue.Revenue}[seed/2%4]
			m := &model{
				rig: start(t, options), random: rand.New(rand.NewPCG(seed, 1)), admitsAll: seed%2 == 0 || options.Shadow,
				nodes: map[string]*modelNode{"node-0": {ledger.Open, 8}, "node-1": {ledger.Open, 8}}, requests: map[string]*modelRequest{},
				tombstones: map[string]time.Time{},
			}
			moves := []func(){
				m.submit, m.submit, m.submit, m.submit, m.submit, m.submit, m.release, m.release, m.resize, m.resize,
				m.wait, m.wait, m.wait, m.addNode, m.setNodeState, m.comeAndGo, m.interrupt,
			}
			for range 150 {
				pick(m, moves...)()
				m.recount()
			}
		})
	}
}

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) now() time.Time { return view.Time(cluster.Millis(m.clock.Load())) }

func after(at time.Time, span cluster.Millis) time.Time {
	return at.Add(time.Duration(span) * time.Millisecond)
}

func (m *model) anyID() string   { return fmt.Sprint("vm-", m.random.IntN(24)) }
func (m *model) anyNode() string { return fmt.Sprint("node-", m.random.IntN(3)) }

func (m *model) anyOrder() catalog.Order {
	return catalog.Order{
		Type: pick(m, "cheap", "dear", ""), Demand: ledger.Amounts{"cpu": pick[cluster.Amount](m, 1, 2, 3, 6, 9) * cluster.Unit, "memory": 0},
		Count: pick(m, 1, 1, 1, 2, 3), Patience: pick(m, 0, 0, 20*cluster.Minute, cluster.Forever), Fastest: m.random.IntN(5) == 0,
		ExpiresAfter: pick(m, 0, 1, 10*cluster.Minute, cluster.Hour), DeclaredLifetime: pick(m, 0, 30*cluster.Minute),
	}
}

func (m *model) submit() {
	id, o := m.anyID(), m.anyOrder()
	if known := m.requests[id]; known != nil {
		m.observe(known, must(m.Submit(m.ctx, id, known.order)))
		o.Customer = "another"
		wantKind(m.t, failure.Conflict, errorOf(m.Submit(m.ctx, id, o)))
		return
	}
	if m.hasTombstone(id) {
		got := must(m.Submit(m.ctx, id, o))
		if got.Status != ledger.Released || len(got.Nodes) > 0 {
			m.t.Fatalf("after its own release: %+v", got)
		}
		m.requests[id] = &modelRequest{Request: got, order: o}
		m.arrivals++
		delete(m.tombstones, id)
		return
	}
	fits, othersWait := m.hasRoom(o.Demand["cpu"], o.Count), len(m.with(ledger.Waiting)) > 0
	if got := m.arrived(o, must(m.Submit(m.ctx, id, o))); got.Status != ledger.Admitted && fits && m.admitsAll && !othersWait {
		m.t.Fatalf("there was room for %+v", got.Request)
	}
}

func (m *model) arrived(o catalog.Order, got view.Request) *modelRequest {
	r := &modelRequest{Request: got, order: o}
	r.Status, r.StartedAt = ledger.Waiting, time.Time{}
	m.requests[got.ID] = r
	m.arrivals++
	m.observe(r, got)
	return r
}

func (m *model) release() {
	id := m.anyID()
	if got, err := m.Release(m.ctx, id); m.requests[id] == nil {
		wantKind(m.t, failure.NotFound, err)
		if !m.hasTombstone(id) {
			m.tombstones[id] = m.now()
		}
	} else {
		m.released(m.requests[id], must(got, err))
	}
}

func (m *model) hasTombstone(id string) bool {
	return !m.now().After(after(m.tombstones[id], modelMemory))
}

func (m *model) released(r *modelRequest, got view.Request) {
	if r.EndedAt.IsZero() {
		m.settle(r, m.now())
		r.Status, r.EndedAt = ledger.Released, m.now()
	}
	m.observe(r, got)
}

func (m *model) resize() {
	running := m.with(ledger.Admitted)
	if len(running) == 0 {
		return
	}
	r, size := pick(m, running...), cpu(pick[cluster.Amount](m, 1, 2, 4, 7))
	growth, used, fits := size["cpu"]-r.Demand["cpu"], m.used(), true
	for _, name := range r.Nodes {
		used[name] += growth
		fits = fits && (growth <= 0 || m.nodes[name].state == ledger.Open && used[name] <= m.nodes[name].cores*cluster.Unit)
	}
	switch got, err := m.Resize(m.ctx, r.ID, size, nil); {
	case err == nil && fits:
		m.settle(r, m.now())
		r.Demand, r.PricePerHour = size, got.PricePerHour
	case fits && (m.admitsAll && len(m.with(ledger.Waiting)) == 0 || growth <= 0):
		m.t.Fatalf("%+v could not become %v: %v", r.Request, size, err)
	default:
		wantKind(m.t, failure.Conflict, err)
	}
}

// wait lets time pass. The tallies then fall due, as they would on a real clock.
func (m *model) wait() {
	m.pass(pick(m, 1, cluster.Minute, 10*cluster.Minute, 50*cluster.Minute))
	must(0, tell(m.ctx, m.Service, func(l *leader) error { l.hours.Store(); return nil }))
}

func (m *model) addNode() {
	name, cores := m.anyNode(), pick[cluster.Amount](m, 8, 12)
	_, err := m.AddNode(m.ctx, name, ledger.Shape{Pool: "node", Capacity: ledger.Amounts{"cpu": cores * cluster.Unit, "memory": 16 * cluster.Unit}})
	switch n := m.nodes[name]; {
	case n == nil:
		m.nodes[name] = &modelNode{ledger.Open, must(cores, err)}
	case n.cores == cores:
		must(0, err)
	default:
		wantKind(m.t, failure.Conflict, err)
	}
}

func (m *model) setNodeState() {
	name, state := m.anyNode(), pick(m, ledger.Open, ledger.Open, ledger.Cordoned, ledger.Draining, ledger.Removed)
	switch _, err := m.SetNodeState(m.ctx, name, state); {
	case m.nodes[name] == nil:
		wantKind(m.t, failure.NotFound, err)
	case state == ledger.Removed && m.used()[name] > 0:
		wantKind(m.t, failure.Conflict, err)
	default:
		m.nodes[name].state = must(state, err)
	}
}

// comeAndGo submits, releases and repeats one request within one commit.
func (m *model) comeAndGo() {
	id, o := m.anyID(), m.anyOrder()
	if m.requests[id] != nil || m.hasTombstone(id) {
		return
	}
	var first, released, repeated view.Request
	m.inOneBatch(
		func() { first = must(m.Submit(m.ctx, id, o)) },
		func() { released = must(m.Release(m.ctx, id)) },
		func() { repeated = must(m.Submit(m.ctx, id, o)) },
	)
	r := m.arrived(o, first)
	m.released(r, released)
	m.observe(r, repeated)
}

// interrupt restarts the service: after a graceful stop, or after a commit that failed and must leave no trace.
func (m *model) interrupt() {
	if m.random.IntN(2) == 0 {
		m.crash()
	}
	m.stop()
	m.pass(pick(m, 0, 30*cluster.Minute))
	must(0, m.run())
}
