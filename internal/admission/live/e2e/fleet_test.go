package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// A fleet is a control plane that orders, evicts, moves and reconciles, a call at a time, and keeps its own books.
type fleet struct {
	t       *testing.T
	random  *rand.Rand
	orders  int
	running map[string]placed
	evicted []string // as "victim by evictor", in order
	counts  map[string]int
}

type placed struct {
	node string
	cpu  int
}

// A fleetCall may be sent again. Its answer goes into the books with apply.
type fleetCall struct {
	kind, method, path, body string
	apply                    func(answer fleetRequest)
}

type fleetRequest struct {
	request
	Evicts    []string
	EvictedBy string `json:"evicted_by"`
}

func (f *fleet) anyNode() string { return fmt.Sprint("host-", f.random.IntN(loadNodes)) }

func (f *fleet) newID() string {
	f.orders++
	return fmt.Sprint("vm-", f.orders)
}

func (f *fleet) next() fleetCall {
	ids, dice := slices.Sorted(maps.Keys(f.running)), f.random.IntN(20)
	if len(ids) < 3 || dice < 12 {
		return f.order()
	}
	f.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	id, path := ids[0], "/v1/requests/"+ids[0]
	switch {
	case dice < 16:
		return fleetCall{"releases", http.MethodDelete, path, "", func(fleetRequest) { delete(f.running, id) }}
	case dice < 18:
		to := placed{f.anyNode(), f.running[id].cpu}
		return fleetCall{"moves", http.MethodPatch, path, fmt.Sprintf(`{"nodes":[%q]}`, to.node), func(fleetRequest) { f.running[id] = to }}
	default:
		return f.reconcile(ids[0], ids[1], ids[2])
	}
}

func (f *fleet) order() fleetCall {
	id, cpu, evictable := f.newID(), 4+f.random.IntN(5), f.random.IntN(3) > 0
	if evictable {
		cpu = 1 + f.random.IntN(4)
	}
	body := fmt.Sprintf(`{"demand":{"cpu":%d},"evictable":%t}`, cpu, evictable)
	return fleetCall{"orders", http.MethodPut, "/v1/requests/" + id, body, func(answer fleetRequest) {
		for _, victim := range answer.Evicts {
			delete(f.running, victim)
			f.evicted = append(f.evicted, victim+" by "+id)
		}
		if answer.Status == "admitted" {
			f.running[id] = placed{answer.Nodes[0], cpu}
		}
	}}
}

// reconcile lists the fleet with one VM moved, two gone and one that the service has never heard of.
func (f *fleet) reconcile(moved string, gone ...string) fleetCall {
	listed := maps.Clone(f.running)
	listed[moved], listed[f.newID()] = placed{f.anyNode(), listed[moved].cpu}, placed{f.anyNode(), 2}
	for _, id := range gone {
		delete(listed, id)
	}
	type vm struct {
		ID     string         `json:"id"`
		Nodes  []string       `json:"nodes"`
		Demand map[string]int `json:"demand"`
	}
	var vms []vm
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		vms = append(vms, vm{id, []string{listed[id].node}, map[string]int{"cpu": listed[id].cpu}})
	}
	list, err := json.Marshal(vms)
	check(f.t, err)
	asOf := time.Now().Add(time.Second).Format(time.RFC3339Nano) // so that no change of this millisecond counts as newer
	body := fmt.Sprintf(`{"as_of":%q,"max_released":%d,"vms":%s}`, asOf, len(gone), list)
	return fleetCall{"reconciliations", http.MethodPut, "/v1/fleet", body, func(fleetRequest) { f.running = listed }}
}

// send reports whether the call was answered.
func (f *fleet) send(r *replica, c fleetCall) bool {
	var answer fleetRequest
	status := call(c.method, r.url+c.path, c.body, &answer)
	if status == http.StatusOK {
		c.apply(answer)
		f.counts[c.kind]++
	} else if !isUnknown(status) {
		f.t.Errorf("%s %s %s: %d", c.method, c.path, c.body, status)
	}
	return status == http.StatusOK
}

func (f *fleet) books() string { return fmt.Sprint(f.running, f.evicted) }

// stored returns the service's state in the form of books, and checks its nodes against that.
func (f *fleet) stored(r *replica) string {
	var page struct {
		Requests, Evictions []fleetRequest
		Cursor, Latest      int
		Nodes               []struct {
			Name string
			Used struct{ CPU int }
		}
	}
	get := func(path string) {
		if status := call(http.MethodGet, r.url+path, "", &page); status != http.StatusOK {
			f.t.Fatalf("GET %s: %d", path, status)
		}
	}
	state, used := fleet{running: map[string]placed{}}, map[string]int{}
	get("/v1/requests?status=admitted&limit=10000")
	for _, vm := range page.Requests {
		state.running[vm.ID] = placed{vm.Nodes[0], vm.Demand.CPU}
		used[vm.Nodes[0]] += vm.Demand.CPU
	}
	get("/v1/nodes")
	for _, node := range page.Nodes {
		if node.Used.CPU != used[node.Name] {
			f.t.Errorf("the requests on %s take %d cpu, and the service says %d", node.Name, used[node.Name], node.Used.CPU)
		}
	}
	for more := true; more; more = page.Cursor < page.Latest {
		get(fmt.Sprint("/v1/evictions?limit=1000&after=", page.Cursor))
		for _, victim := range page.Evictions {
			state.evicted = append(state.evicted, victim.ID+" by "+victim.EvictedBy)
		}
	}
	return state.books()
}

func TestKillLosesNoEvictionMoveOrReconciliation(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		s, random := newSite(t, database, loadNodes, loadCPU), rand.New(rand.NewPCG(3, 4))
		f := &fleet{t: t, random: rand.New(rand.NewPCG(5, 6)), running: map[string]placed{}, counts: map[string]int{}}
		r, storedUnanswered := s.start(), 0
		for range *rounds {
			var answered atomic.Int64
			cutOff, killAfter := make(chan fleetCall, 1), int64(40+random.IntN(60))
			go func() {
				c := f.next()
				for ; f.send(r, c); c = f.next() {
					answered.Add(1)
				}
				cutOff <- c
			}()
			await(t, "more calls", func() bool { return answered.Load() >= killAfter })
			r.kill()
			last := <-cutOff
			r = s.start()

			// The call that was cut off is stored wholly or not at all, and its repeat tells what it did.
			before, recovered := f.books(), f.stored(r)
			if !f.send(r, last) {
				t.Fatalf("%s %s was not answered", last.method, last.path)
			}
			if after := f.books(); recovered != before && recovered != after || f.stored(r) != after {
				t.Fatalf("around %s %s %s\nthe books were  %s\nthe service had %s\nthe books are   %s\nthe service has %s",
					last.method, last.path, last.body, before, recovered, after, f.stored(r))
			}
			if recovered != before {
				storedUnanswered++
			}
		}
		if len(f.evicted) == 0 || f.counts["moves"] == 0 || f.counts["reconciliations"] == 0 {
			t.Error("the load lacked evictions, moves or reconciliations")
		}
		t.Logf("%d rounds: %v, %d evictions; %d calls that were cut off had been stored", *rounds, f.counts, len(f.evicted), storedUnanswered)
	})
}
