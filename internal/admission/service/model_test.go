package service

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/queue"
)

const modelMemory = 2 * cluster.Hour // how long ids are remembered

// A model is what a caller can work out from the answers alone. It counts cpu, and lets the service choose the nodes.
type model struct {
	*rig
	random    *rand.Rand
	admitsAll bool
	nodes     map[string]*modelNode
	requests  map[string]*modelRequest

	arrivals, rejections int64
	revenue              float64 // up to each request's paidUntil
}

type modelNode struct {
	state ledger.NodeState
	cores cluster.Amount
}

type modelRequest struct {
	Request
	order     Order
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
			options.Discipline = []queue.Discipline{queue.EASY, queue.FCFS, queue.Slowdown, 0}[seed/2%4]
			m := &model{
				rig: start(t, options), random: rand.New(rand.NewPCG(seed, 1)), admitsAll: seed%2 == 0 || options.Shadow,
				nodes: map[string]*modelNode{"node-0": {ledger.Open, 8}, "node-1": {ledger.Open, 8}}, requests: map[string]*modelRequest{},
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

func (m *model) now() time.Time { return timeOf(cluster.Millis(m.clock.Load())) }

func after(at time.Time, span cluster.Millis) time.Time {
	return at.Add(time.Duration(span) * time.Millisecond)
}

func (m *model) anyID() string   { return fmt.Sprint("vm-", m.random.IntN(24)) }
func (m *model) anyNode() string { return fmt.Sprint("node-", m.random.IntN(3)) }

func (m *model) anyOrder() Order {
	return Order{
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
		wantKind(m.t, Conflict, errorOf(m.Submit(m.ctx, id, o)))
		return
	}
	fits, othersWait := m.hasRoom(o.Demand["cpu"], o.Count), len(m.with(ledger.Waiting)) > 0
	if got := m.arrived(o, must(m.Submit(m.ctx, id, o))); got.Status != ledger.Admitted && fits && m.admitsAll && !othersWait {
		m.t.Fatalf("there was room for %+v", got.Request)
	}
}

func (m *model) arrived(o Order, got Request) *modelRequest {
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
		wantKind(m.t, NotFound, err)
	} else {
		m.released(m.requests[id], must(got, err))
	}
}

func (m *model) released(r *modelRequest, got Request) {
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
	case fits && (m.admitsAll || growth <= 0):
		m.t.Fatalf("%+v could not become %v: %v", r.Request, size, err)
	default:
		wantKind(m.t, Conflict, err)
	}
}

// wait lets time pass. The tallies then fall due, as they would on a real clock.
func (m *model) wait() {
	m.pass(pick(m, 1, cluster.Minute, 10*cluster.Minute, 50*cluster.Minute))
	must(0, tell(m.ctx, m.Service, func(t *term) error { t.tallies.storedAt = time.Time{}; return nil }))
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
		wantKind(m.t, Conflict, err)
	}
}

func (m *model) setNodeState() {
	name, state := m.anyNode(), pick(m, ledger.Open, ledger.Open, ledger.Cordoned, ledger.Draining, ledger.Removed)
	switch _, err := m.SetNodeState(m.ctx, name, state); {
	case m.nodes[name] == nil:
		wantKind(m.t, NotFound, err)
	case state == ledger.Removed && m.used()[name] > 0:
		wantKind(m.t, Conflict, err)
	default:
		m.nodes[name].state = must(state, err)
	}
}

// comeAndGo submits, releases and repeats one request within one commit.
func (m *model) comeAndGo() {
	id, o := m.anyID(), m.anyOrder()
	if m.requests[id] != nil {
		return
	}
	var first, released, repeated Request
	m.inOneBatch(
		func() { first = must(m.Submit(m.ctx, id, o)) },
		func() { released = must(m.Release(m.ctx, id)) },
		func() { repeated = must(m.Submit(m.ctx, id, o)) },
	)
	r := m.arrived(o, first)
	m.released(r, released)
	m.observe(r, repeated)
}

// inOneBatch holds the loop up until each of the calls has queued, in order.
func (r *rig) inOneBatch(calls ...func()) {
	var callers sync.WaitGroup
	must(0, tell(r.ctx, r.Service, func(*term) error {
		for i, call := range calls {
			callers.Go(call)
			for len(r.calls) <= i {
				time.Sleep(50 * time.Microsecond)
			}
		}
		return nil
	}))
	callers.Wait()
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

func (r *rig) crash() {
	wantKind(r.t, Unavailable, tell(r.ctx, r.Service, func(t *term) error {
		for _, e := range t.liveByPosition() {
			t.release(e)
		}
		t.batch.broken = errors.New("the test pulled the plug")
		return nil
	}))
}

func (m *model) with(status ledger.Status) (found []*modelRequest) {
	for _, id := range slices.Sorted(maps.Keys(m.requests)) {
		if m.requests[id].Status == status {
			found = append(found, m.requests[id])
		}
	}
	return found
}

func (m *model) used() map[string]cluster.Amount {
	used := map[string]cluster.Amount{}
	for _, r := range m.with(ledger.Admitted) {
		for _, name := range r.Nodes {
			used[name] += r.Demand["cpu"]
		}
	}
	return used
}

func (m *model) hasRoom(each cluster.Amount, count int) bool {
	used := m.used()
	for name, n := range m.nodes {
		if n.state == ledger.Open {
			count -= int((n.cores*cluster.Unit - used[name]) / each)
		}
	}
	return count <= 0
}

func (m *model) settle(r *modelRequest, until time.Time) {
	if r.Status == ledger.Admitted {
		m.revenue += r.PricePerHour * float64(r.Count) * until.Sub(r.paidUntil).Hours()
		r.paidUntil = until
	}
}

// observe checks that an answer follows from what was known of the request, and takes in the service's choices.
func (m *model) observe(r *modelRequest, got Request) {
	m.t.Helper()
	if r.Status == ledger.Waiting {
		m.observeWait(r, got)
	}
	if end := after(r.StartedAt, r.order.ExpiresAfter); r.Status == ledger.Admitted && r.order.ExpiresAfter > 0 && !end.After(m.now()) {
		m.settle(r, end)
		r.Status, r.EndedAt = ledger.Released, end
	}
	if got.Status != r.Status || got.Position != r.Position || !slices.Equal(got.Nodes, r.Nodes) || got.Demand["cpu"] != r.Demand["cpu"] ||
		!got.StartedAt.Equal(r.StartedAt) || !got.EndedAt.Equal(r.EndedAt) {
		m.t.Fatalf("at %v\n got %+v\nwant %+v", m.now(), got, r.Request)
	}
}

func (m *model) observeWait(r *modelRequest, got Request) {
	m.t.Helper()
	outOfPatience := func(at time.Time) bool {
		return r.order.Patience < cluster.Forever && at.After(after(r.ArrivedAt, r.order.Patience))
	}
	closed := func(name string) bool { return m.nodes[name] == nil || m.nodes[name].state != ledger.Open }
	var wrong bool
	switch {
	case !got.StartedAt.IsZero():
		r.Status, r.Nodes, r.StartedAt, r.paidUntil = ledger.Admitted, got.Nodes, got.StartedAt, got.StartedAt
		wrong = len(got.Nodes) != r.order.Count || slices.ContainsFunc(got.Nodes, closed) || outOfPatience(got.StartedAt)
	case got.Status == ledger.Rejected:
		r.Status, r.EndedAt = ledger.Rejected, got.EndedAt
		m.rejections++
		wrong = got.EndedAt.After(r.ArrivedAt) && !outOfPatience(got.EndedAt)
	default:
		wrong = r.order.Patience == 0 || outOfPatience(m.now())
	}
	if wrong {
		m.t.Fatalf("at %v, the order %+v became %+v", m.now(), r.order, got)
	}
}

func (m *model) recount() {
	m.t.Helper()
	for id, r := range m.requests {
		if !r.EndedAt.IsZero() && m.now().After(after(r.EndedAt, modelMemory)) {
			wantKind(m.t, NotFound, errorOf(m.Request(m.ctx, id, 0)))
			delete(m.requests, id)
		} else if r.EndedAt.IsZero() {
			m.observe(r, must(m.Request(m.ctx, id, 0)))
			m.settle(r, m.now())
		}
	}
	m.recountNodes()
	waiting := m.with(ledger.Waiting)
	if len(waiting) == 1 && m.admitsAll && m.hasRoom(waiting[0].Demand["cpu"], waiting[0].Count) {
		m.t.Fatalf("there is room for the only one that waits, %+v", waiting[0].Request)
	}

	o := must(m.Overview(m.ctx, maxPastHours))
	var arrivals, rejections int64
	for _, t := range o.Types {
		arrivals, rejections = arrivals+t.Requests, rejections+t.Refused+t.NoRoom+t.TooLarge
	}
	revenue, hours := 0.0, o.PolicyRevenue
	if m.options.Shadow {
		hours = o.AdmitAllRevenue
	}
	for _, earned := range hours {
		revenue += earned
	}
	got := [...]int64{int64(o.Status.Running), int64(o.Status.Waiting), arrivals, rejections}
	want := [...]int64{int64(len(m.with(ledger.Admitted))), int64(len(waiting)), m.arrivals, m.rejections}
	if got != want || math.Abs(revenue-m.revenue) > 1e-6 {
		m.t.Fatalf("running, waiting, arrived and rejected are %v, with a revenue of %g; want %v and %g", got, revenue, want, m.revenue)
	}
}

func (m *model) recountNodes() {
	m.t.Helper()
	used := m.used()
	maps.DeleteFunc(m.nodes, func(name string, n *modelNode) bool {
		return n.state == ledger.Removed || n.state == ledger.Draining && used[name] == 0
	})
	listed := must(m.Nodes(m.ctx, NodeQuery{})).Nodes
	if len(listed) != len(m.nodes) {
		m.t.Fatalf("the nodes are %+v, want %v", listed, slices.Sorted(maps.Keys(m.nodes)))
	}
	for _, got := range listed {
		n := m.nodes[got.Name]
		if n == nil || got.State != n.state || got.Capacity["cpu"] != n.cores*cluster.Unit || got.Used["cpu"] != used[got.Name] || got.Used["cpu"] > got.Capacity["cpu"] {
			m.t.Fatalf("got %+v, want %+v with %v used", got, n, used[got.Name])
		}
	}
}
