package transcripts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
)

// monday is 2026-01-05 00:00 UTC.
const monday = cluster.Millis(1_767_571_200_000)

// A server is the service on a real ledger, with a clock that the test moves.
type server struct {
	*service.Service
	t       *testing.T
	options service.Options
	folder  string
	clock   atomic.Int64
	stop    func()
}

// newServer runs a fixed rule that keeps a fifth of the cluster from the cheap requests.
func newServer(t *testing.T, clusterFile string, options service.Options) *server {
	options.Scenario = must(config.Parse("cluster.yaml", []byte(clusterFile)))
	options.Policy = &policyfile.File{Training: policyfile.Training{Method: "auto"}, Scenario: options.Scenario, Rule: &policy.Reserve{
		Prices: []float64{0.1, 0.01, 1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.2}}, {FromWorth: 1}},
	}}
	s := &server{t: t, options: options, folder: t.TempDir(), stop: func() {}}
	s.clock.Store(int64(monday))
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *server) restart() {
	s.stop()
	store := must(ledger.OpenFolder(s.t.Context(), s.folder))
	s.options.Store, s.options.Now = store, func() cluster.Millis { return cluster.Millis(s.clock.Load()) }
	s.options.Logger = slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	s.Service = must(service.New(s.options))
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	s.stop = func() {
		cancel()
		must(0, <-ended)
		must(0, store.Close())
	}
	for !s.Leading() && len(ended) == 0 {
		time.Sleep(time.Millisecond)
	}
}

func (s *server) moveTo(seconds int) {
	s.clock.Store(int64(monday + cluster.Millis(seconds)*cluster.Second))
}

func amounts(cpu, memory, gpu float64) ledger.Amounts {
	of := func(units float64) cluster.Amount { return cluster.Amount(units * float64(cluster.Unit)) }
	return ledger.Amounts{"cpu": of(cpu), "memory": of(memory), "gpu": of(gpu)}
}

// order has an expiry, so that no lifetime is drawn from a forecast that is fitted in the background.
func (j job) order() catalog.Order {
	return catalog.Order{
		Type: j.kind, Customer: j.customer, Selector: j.selector, Demand: amounts(j.cpu, j.memory, j.gpu), PricePerHour: &j.price, Count: j.count,
		DeclaredLifetime: cluster.Millis(j.declared) * cluster.Second, ExpiresAfter: cluster.Millis(j.lifetime) * cluster.Second,
	}
}

// feed submits the jobs in their own time. Now and then it resizes one, releases one early, or closes a node.
func (s *server) feed(jobs []job, restartEvery int) {
	ctx := s.t.Context()
	for i, j := range jobs {
		if i%restartEvery == 0 {
			s.restart()
		}
		s.moveTo(j.arrival)
		must(s.Submit(ctx, j.id, j.order()))
		switch earlier := jobs[max(i-5, 0)]; {
		case i%17 == 0:
			_, _ = s.Resize(ctx, earlier.id, amounts(earlier.cpu+float64(i%3)-0.5, earlier.memory, earlier.gpu), nil) // it may be refused
		case i%23 == 0:
			must(s.Release(ctx, earlier.id))
		case i%50 == 0:
			must(s.SetNodeState(ctx, "plain-2", []ledger.NodeState{ledger.Open, ledger.Cordoned}[i/50%2]))
		case i == 205:
			must(s.AddNode(ctx, "late", ledger.Shape{Pool: "plain"}))
		}
		// A training takes no time on this clock.
		for s.options.Policy == nil && must(s.Status(ctx)).Training.Running {
			time.Sleep(time.Millisecond)
		}
	}
}

// transcript gives what became of each request, and the sums under both rules.
func (s *server) transcript() (lines []string) {
	seconds := func(at time.Time) int64 { return max(at.UnixMilli()-int64(monday), -1000) / 1000 }
	for _, r := range slices.Backward(must(s.Requests(s.t.Context(), ledger.Filter{Limit: service.MaxPage})).Requests) {
		lines = append(lines, fmt.Sprintf("%s %s %v %v cpu=%s from %d to %d, version %d %s",
			r.ID, r.Status, r.Nodes, r.Devices, r.Demand["cpu"], seconds(r.StartedAt), seconds(r.EndedAt), r.PolicyVersion, r.Shadow))
	}
	o := must(s.Overview(s.t.Context(), 100))
	lines = append(abridged(lines), fmt.Sprintf("policy %.6g", o.PolicyRevenue), fmt.Sprintf("admit-all %.6g", o.AdmitAllRevenue))
	for _, kind := range o.Types {
		lines = append(lines, fmt.Sprintf("%s: %d requests, %d rejected by the policy and %d by admit-all",
			kind.Name, kind.Requests, kind.PolicyRejected, kind.AdmitAllRejected))
	}
	for _, p := range o.Promises {
		lines = append(lines, fmt.Sprintf("%s: %d of %d rejected, %.4g nodes kept", p.Customer, p.Rejected, p.Requests, p.KeptNodes))
	}
	return lines
}

func TestServe(t *testing.T) {
	const never = 1 << 30
	for name, c := range map[string]struct {
		cluster      string
		options      service.Options
		load         float64
		restartEvery int
	}{
		"restarts":          {nodes, service.Options{}, 1.4, 97},
		"promises-restarts": {nodes + terms, service.Options{}, 1.3, 97},
		"shadow-restarts":   {nodes + terms, service.Options{Shadow: true}, 1.3, 97},
		"shadow-waiting":    {nodes, service.Options{Shadow: true, Patience: 30 * cluster.Minute}, 1.2, never},
		"revenue":           {nodes + terms, service.Options{Patience: 30 * cluster.Minute}, 1.1, never},
		"slowdown":          {nodes, service.Options{Patience: cluster.Forever, Discipline: queue.Slowdown}, 1, never},
		"slowdown-restarts": {nodes, service.Options{Patience: cluster.Forever, Discipline: queue.Slowdown}, 1, 97},
		"fcfs-restarts":     {nodes, service.Options{Patience: cluster.Hour, Discipline: queue.FCFS}, 1, 97},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, c.cluster, c.options)
			s.feed(history(3, 400, c.load), c.restartEvery)
			check(t, s.transcript())
		})
	}
	t.Run("auto", func(t *testing.T) {
		t.Parallel()
		s := newServer(t, nodes, service.Options{})
		s.options.Policy = nil
		s.feed(history(3, 500, 1.8), never)
		check(t, s.transcript())
	})
}
