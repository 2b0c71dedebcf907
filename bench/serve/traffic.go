package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

const (
	loadFactor = 1.4
	// A request runs for this many rounds on average.
	meanRounds = 10
)

// traffic is the reference cloud's types, in their usual shares of the load, with one mean lifetime.
type traffic struct {
	scenario *workload.Scenario
	random   *rand.Rand
	types    distuv.Categorical
	bodies   []string // by type
	perRound int
	sent     int
	live     []string // paths
}

type call struct{ method, path, body string }

func newTraffic(seed numeric.Seed) *traffic {
	t := &traffic{scenario: kit.Must(config.Load(config.Reference)).WithNodes(*nodes).WithLoad(loadFactor), random: seed.Random()}
	var offered []float64
	total := 0.0
	for _, kind := range t.scenario.Types {
		running := kind.Offered()
		offered, total = append(offered, running), total+running
		t.bodies = append(t.bodies, fmt.Sprintf(`{"type":%q,"demand":%s,"price_per_hour":%v}`,
			kind.Name(), t.amounts(kind.Request.Demand), kind.Request.PricePerHour))
	}
	t.types, t.perRound = distuv.NewCategorical(offered, t.random), int(total/meanRounds)
	return t
}

func (t *traffic) amounts(v cluster.Vector) []byte {
	named := ledger.Amounts{}
	for j, resource := range t.scenario.Cluster.Resources {
		named[resource] = v[j]
	}
	return kit.Must(json.Marshal(named))
}

// clusterFile has no types, so the service learns all from the orders.
func (t *traffic) clusterFile() []byte {
	return fmt.Appendf(nil, "nodes:\n  - {name: node, count: %d, capacity: %s}\n", *nodes, t.amounts(t.scenario.Cluster.Pools[0].Capacity))
}

// orders have random ids, as a control plane's do, which is the worst case for an index.
func (t *traffic) orders() []call {
	calls := make([]call, t.perRound)
	for i := range calls {
		path := fmt.Sprintf("/v1/requests/%016x%016x", t.random.Uint64(), t.random.Uint64())
		calls[i] = call{http.MethodPut, path, t.bodies[int(t.types.Rand())]}
	}
	return calls
}

// order sends one round's orders.
func (t *traffic) order(s *server) burst {
	calls := t.orders()
	b := send(s, calls)
	for i, admitted := range b.admitted {
		if admitted {
			t.live = append(t.live, calls[i].path)
		}
	}
	t.sent += len(calls)
	return b
}

// release ends a round's share of the running requests.
func (t *traffic) release(s *server) burst {
	t.random.Shuffle(len(t.live), func(i, j int) { t.live[i], t.live[j] = t.live[j], t.live[i] })
	staying := len(t.live) - len(t.live)/meanRounds
	var calls []call
	for _, path := range t.live[staying:] {
		calls = append(calls, call{http.MethodDelete, path, ""})
	}
	t.live = t.live[:staying]
	return send(s, calls)
}

// fill brings the cluster to where it rejects, and leaves it just after a release.
func (t *traffic) fill(s *server) {
	for slices.Index(t.order(s).admitted, false) < 0 { //nolint:revive // the condition does the work
	}
	t.release(s)
}

// A burst is what came of some calls.
type burst struct {
	admitted            []bool
	millis              []float64
	seconds, cpuSeconds float64
}

func (b burst) perSecond() float64 { return float64(len(b.millis)) / b.seconds }

func send(s *server, calls []call) burst {
	b := burst{admitted: make([]bool, len(calls)), millis: make([]float64, len(calls)), cpuSeconds: -s.metric(cpuMetric)}
	began := time.Now()
	parallel.On(*clients, len(calls), func(i int) {
		sent := time.Now()
		reply := s.call(calls[i].method, calls[i].path, calls[i].body)
		b.millis[i], b.admitted[i] = time.Since(sent).Seconds()*1000, bytes.Contains(reply, []byte(`"status":"admitted"`))
	})
	b.seconds = time.Since(began).Seconds()
	b.cpuSeconds += s.metric(cpuMetric)
	return b
}
