package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// The cluster under load is small, so that it is full most of the time.
const (
	loadNodes, loadCPU = 8, 16
	loadClients        = 16
)

// request is what a caller is told of one.
type request struct {
	ID, Status string
	Nodes      []string
	Demand     struct{ CPU int }
}

func (r request) equal(other request) bool {
	return r.ID == other.ID && r.Status == other.Status && r.Demand == other.Demand && slices.Equal(r.Nodes, other.Nodes)
}

// A load is clients that submit, resize and release, and remember what they were told.
type load struct {
	t       *testing.T
	clients []*loadClient
	// The calls so far: those answered, those refused with 503, and those left without an answer.
	answered, unavailable, unanswered atomic.Int64
	// storedUnanswered counts the calls with an unknown outcome that an audit found stored.
	storedUnanswered atomic.Int64

	mutex sync.Mutex
	// promised is the cpu on each node that clients are sure they hold at this moment.
	promised map[string]int
}

type loadClient struct {
	*load
	name    string
	random  *rand.Rand
	orders  int
	told    map[string]request
	running []string
	touched map[string]bool // the ids called on since the last audit
	// doubts has, for each id whose last call has an unknown outcome, a test of whether that call explains a state.
	doubts map[string]func(request) bool
}

func newLoad(t *testing.T) *load {
	l := &load{t: t, promised: map[string]int{}}
	for i := range loadClients {
		l.clients = append(l.clients, &loadClient{load: l, name: fmt.Sprint("client", i), random: rand.New(rand.NewPCG(1, uint64(i))),
			told: map[string]request{}, touched: map[string]bool{}, doubts: map[string]func(request) bool{}})
	}
	return l
}

// during keeps the clients calling while disturb runs.
func (l *load) during(r *replica, disturb func()) {
	var (
		stop    atomic.Bool
		clients sync.WaitGroup
	)
	defer clients.Wait()
	defer stop.Store(true)
	for _, c := range l.clients {
		clients.Go(func() {
			for !stop.Load() {
				if c.step(r.url+"/v1/requests/") == noAnswer {
					return
				}
			}
		})
	}
	disturb()
}

// awaitMore waits until a counter has grown by n.
func (l *load) awaitMore(counter *atomic.Int64, n int) {
	l.t.Helper()
	want := counter.Load() + int64(n)
	await(l.t, "more calls", func() bool { return counter.Load() >= want })
}

// promise adds to what is held on the request's nodes. Clients count room from the answer that
// gives it until the call that may free it, so a sum above the capacity was booked twice.
func (l *load) promise(r request, sign int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, node := range r.Nodes {
		if l.promised[node] += sign * r.Demand.CPU; l.promised[node] > loadCPU {
			l.t.Errorf("with %+v, %s holds %d cpu of %d", r, node, l.promised[node], loadCPU)
		}
	}
}

func (c *loadClient) learn(r request) {
	c.told[r.ID] = r
	if r.Status == "admitted" {
		c.running = append(c.running, r.ID)
		c.promise(r, +1)
	}
}

// step makes one call, and returns its status.
func (c *loadClient) step(base string) int {
	cpu, dice := 1+c.random.IntN(4), c.random.IntN(10)
	if len(c.running) == 0 || dice < 6 {
		c.orders++
		id, copies := fmt.Sprint(c.name, "-", c.orders), 1+c.random.IntN(2)
		return c.send(http.MethodPut, base, id, fmt.Sprintf(`{"type":"vm","demand":{"cpu":%d},"count":%d,"price_per_hour":1}`, cpu, copies),
			func(r request) bool {
				return r.Demand.CPU == cpu && (r.Status == "rejected" || r.Status == "admitted" && len(r.Nodes) == copies)
			})
	}
	i := c.random.IntN(len(c.running))
	after := c.told[c.running[i]]
	c.running = slices.Delete(c.running, i, i+1)
	c.promise(after, -1)
	if dice == 9 {
		after.Demand.CPU = cpu
		return c.send(http.MethodPatch, base, after.ID, fmt.Sprintf(`{"demand":{"cpu":%d}}`, cpu), after.equal)
	}
	after.Status = "released"
	return c.send(http.MethodDelete, base, after.ID, "", after.equal)
}

func (c *loadClient) send(method, base, id, body string, explains func(request) bool) int {
	var reply request
	status := call(method, base+id, body, &reply)
	c.touched[id] = true
	switch {
	case status == http.StatusOK && explains(reply):
		c.answered.Add(1)
		c.learn(reply)
	case status == http.StatusConflict && method == http.MethodPatch:
		c.learn(c.told[id])
	case status == http.StatusServiceUnavailable:
		c.unavailable.Add(1)
		c.doubts[id] = explains
	case status == noAnswer:
		c.unanswered.Add(1)
		c.doubts[id] = explains
	default:
		c.t.Errorf("%s %s %s: %d %+v", method, id, body, status, reply)
	}
	return status
}
