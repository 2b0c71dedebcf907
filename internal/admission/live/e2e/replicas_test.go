package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// impatient gives up on a frozen replica well before that loses the lead, so that stale calls pile up in it.
var impatient = &http.Client{Timeout: time.Second, Transport: client.Transport}

// A recorder calls replicas at random, and keeps the history of the answers.
type recorder struct {
	t        *testing.T
	began    time.Time
	replicas [3]atomic.Pointer[replica]
	numbers  atomic.Int64 // requests so far
	writes   atomic.Int64 // answered
	unknown  atomic.Int64

	mutex   sync.Mutex
	history []porcupine.Operation
}

// record sends a call, to one replica after another, until it is answered. An attempt with an unknown outcome
// may have taken effect, so the operation lasts from the first attempt to the answer. One that takes effect
// later still is a repeat, which must change nothing. A read changes nothing, so only its last attempt counts.
func (r *recorder) record(random *rand.Rand, o order) fate {
	body := ""
	if o.method == http.MethodPut {
		body = `{"type":"vm","demand":{"cpu":1},"price_per_hour":1}`
	}
	for called := time.Since(r.began); time.Since(r.began)-called < patience; time.Sleep(10 * time.Millisecond) {
		attempted := time.Since(r.began)
		var reply request
		status := callWith(impatient, o.method, fmt.Sprint(r.replicas[random.IntN(3)].Load().url, "/v1/requests/vm-", o.number), body, &reply)
		if isUnknown(status) {
			r.unknown.Add(1)
			continue
		}
		if o.method == http.MethodGet {
			called = attempted
		} else {
			r.writes.Add(1)
		}
		op := porcupine.Operation{Input: o, Call: int64(called), Return: int64(time.Since(r.began)), Output: r.fateOf(status, reply)}
		r.mutex.Lock()
		r.history = append(r.history, op)
		r.mutex.Unlock()
		return op.Output.(fate)
	}
	r.t.Errorf("%+v was never answered", o)
	return absent
}

func (r *recorder) fateOf(status int, reply request) fate {
	switch {
	case status == http.StatusNotFound:
		return absent
	case reply.Status == "rejected":
		return rejected
	case reply.Status == "released":
		return released
	}
	node, err := strconv.Atoi(strings.TrimPrefix(strings.Join(reply.Nodes, ","), "host-"))
	if err != nil || reply.Status != "admitted" {
		r.t.Errorf("an answer of %d %+v", status, reply)
	}
	return fate(node)
}

func (r *recorder) submit(random *rand.Rand) (number int, answer fate) {
	number = int(r.numbers.Add(1) - 1)
	return number, r.record(random, order{http.MethodPut, number})
}

// during keeps four writers and two readers calling while disturb runs. Only a request's own writer releases it.
func (r *recorder) during(disturb func()) {
	var (
		stop    atomic.Bool
		clients sync.WaitGroup
	)
	defer clients.Wait()
	defer stop.Store(true)
	for i := range uint64(6) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, i))
			for running := []int{}; !stop.Load(); time.Sleep(5 * time.Millisecond) {
				if i < 2 {
					r.record(random, order{http.MethodGet, max(0, int(r.numbers.Load())-random.IntN(12))})
				} else if len(running) > 0 && random.IntN(5) < 2 {
					r.record(random, order{http.MethodDelete, running[0]})
					running = running[1:]
				} else if number, answer := r.submit(random); answer.runs() {
					running = append(running, number)
				}
			}
		})
	}
	disturb()
}

func (r *recorder) awaitWrites() {
	want := r.writes.Load() + 100
	await(r.t, "more writes", func() bool { return r.writes.Load() >= want })
}

// failover does harm, waits until a replica leads anew, and returns which.
func (r *recorder) failover(what string, harm func()) (leader int) {
	terms := func() (all []int) {
		for i := range r.replicas {
			all = append(all, r.replicas[i].Load().terms())
		}
		return all
	}
	r.awaitWrites()
	before, began := terms(), time.Now()
	harm()
	await(r.t, "a new leader", func() bool { return !slices.Equal(terms(), before) })
	for i, n := range terms() {
		if n > before[i] {
			leader = i
		}
	}
	r.replicas[leader].Load().awaitAnswers()
	r.t.Logf("%s: a new leader answered after %.2f s", what, time.Since(began).Seconds())
	return leader
}

func TestReplicasAreLinearizable(t *testing.T) {
	s, r := newSite(t, "postgres", modelNodes, modelCPU), &recorder{t: t, began: time.Now()}
	for i := range r.replicas {
		r.replicas[i].Store(s.start()) // so the first leads
	}
	r.during(func() {
		r.failover("leader killed", r.replicas[0].Load().kill)
		r.failover("PostgreSQL restarted", s.postgres.Restart)
		r.replicas[0].Store(s.start())
		leader := r.failover("PostgreSQL crashed and started", func() { s.postgres.Kill(); s.postgres.Restart() })
		frozen := r.replicas[leader].Load()
		r.failover("leader frozen", func() { frozen.signal(syscall.SIGSTOP) })
		r.awaitWrites()
		frozen.signal(syscall.SIGCONT) // it wakes believing that it leads, with calls in hand
		frozen.awaitAnswers()
		r.awaitWrites()
	})

	// Fill the cluster, read back every request, and end on a rejection.
	random := rand.New(rand.NewPCG(2, 0))
	for range modelNodes*modelCPU + 1 {
		r.submit(random)
	}
	for number := range int(r.numbers.Load()) {
		r.record(random, order{http.MethodGet, number})
	}
	r.submit(random)

	t.Logf("%d operations; %d attempts had an unknown outcome", len(r.history), r.unknown.Load())
	if result := checkHistory(r.history); result != porcupine.Ok {
		t.Fatalf("the history is judged %s", result)
	}
	wantDoctoredRejected(t, r.history)
}
