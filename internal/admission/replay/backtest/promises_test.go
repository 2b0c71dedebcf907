package backtest_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
)

var promiseMixes = flag.Int("promise-mixes", 12, "how many random mixes to try promises on")

// A stream is Poisson arrivals of one type, with exponential lifetimes.
type stream struct {
	name, customer     string
	cpu                float64
	count              int
	perHour, meanHours float64
	pricePerCPU        float64
	patience           cluster.Millis
	declares           bool
}

func traceOf(days float64, seed uint64, streams ...stream) *workload.Trace {
	trace, random := &workload.Trace{}, rand.New(rand.NewPCG(seed, 0))
	for _, s := range streams {
		for at := random.ExpFloat64() / s.perHour; at < 24*days; at += random.ExpFloat64() / s.perHour {
			hours := s.meanHours*random.ExpFloat64() + 0.001
			r := add(trace, at, hours, s.name, s.cpu*cmp.Or(s.pricePerCPU, 1), s.cpu)
			r.Count, r.Patience = max(s.count, 1), s.patience
			if s.customer != "" {
				r.Customer = trace.Customers.Intern(s.customer)
			}
			if s.declares {
				r.DeclaredLifetime = cluster.FromHours(hours)
			}
		}
	}
	slices.SortStableFunc(trace.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return trace
}

func tallyOf(result *backtest.Result, party workload.Party) backtest.Group {
	groups := result.Types
	if party.IsCustomer {
		groups = result.Customers
	}
	return groups[slices.IndexFunc(groups, func(g backtest.Group) bool { return g.Name == party.Name })]
}

func withPromises(discipline queue.Discipline, promises ...workload.Promise) backtest.Options {
	options := admitAll
	options.Discipline, options.Terms.Promises = discipline, promises
	return options
}

func TestAPromiseBesideAWideGang(t *testing.T) {
	small := workload.Promise{Party: workload.Party{Name: "small"}, Window: workload.PerDay, MaxRejectedShare: 0.1}
	for _, patience := range []cluster.Millis{cluster.Forever, 12 * cluster.Hour} {
		trace := traceOf(14, 1, stream{name: "small", cpu: 1, perHour: 30, meanHours: 1})
		for day := range 14 {
			gang := add(trace, 24*float64(day)+11, 2, "gang", 8, 8)
			gang.Count, gang.Patience = 7, patience
		}
		slices.SortStableFunc(trace.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
		without, with := run(t, trace, nodes(8, 8), withPromises(queue.Revenue)), run(t, trace, nodes(8, 8), withPromises(queue.Revenue, small))
		before, after := tallyOf(without, small.Party), tallyOf(with, small.Party)
		if after.ShareRejected() > before.ShareRejected()+0.01 || with.Revenue < 0.95*without.Revenue {
			t.Errorf("patience %d: the promise takes the share rejected from %.3f to %.3f, and revenue from %.0f to %.0f",
				patience, before.ShareRejected(), after.ShareRejected(), without.Revenue, with.Revenue)
		}
	}
}

// drawMix returns a stream of small requests and up to three of any width, at a load of 0.4 to 1.3 on 8 × 8 cpu.
func drawMix(random *rand.Rand) []stream {
	patiences := []cluster.Millis{0, 0, 20 * cluster.Minute, 6 * cluster.Hour, 2 * cluster.Day, cluster.Forever, cluster.Forever}
	streams, load, declares := make([]stream, 2+random.IntN(3)), 0.4+0.9*random.Float64(), random.IntN(2) == 0
	for i := range streams {
		s := stream{name: fmt.Sprint("t", i), customer: fmt.Sprint("c", random.IntN(2)), cpu: 1, count: 1, declares: declares}
		s.meanHours, s.pricePerCPU, s.patience = 0.5+2*random.Float64(), 0.5+random.Float64(), patiences[random.IntN(4)]
		if i > 0 {
			s.cpu, s.count, s.patience = float64(int(1)<<random.IntN(4)), 1+random.IntN(8), patiences[random.IntN(len(patiences))]
		}
		s.perHour = (0.5 + random.Float64()) * load * 64 / float64(len(streams)) / (s.cpu * float64(s.count) * s.meanHours)
		if i == 1 && random.IntN(2) == 0 {
			s.cpu, s.count, s.perHour = 8, 4+random.IntN(5), 1/(6+30*random.Float64()) // a rare, wide gang
		}
		streams[i] = s
	}
	return streams
}

func drawPromise(random *rand.Rand, streams []stream) workload.Promise {
	s := streams[random.IntN(2)*random.IntN(len(streams))]
	promise := workload.Promise{Party: workload.Party{Name: s.name}, MaxRejectedShare: []float64{0.01, 0.05, 0.1, 0.3}[random.IntN(4)]}
	if random.IntN(4) == 0 {
		promise.Party = workload.Party{Name: s.customer, IsCustomer: true}
	}
	promise.Window = []workload.Window{workload.LongRun, workload.PerDay, workload.PerWeek}[random.IntN(3)]
	return promise
}

// Rejections come in long runs here, so one trace is noisy. A mix fails if the promise does harm
// on average over several traces, by over a point and three standard errors.
func TestAPromiseNeverHarmsItsOwnParty(t *testing.T) {
	testrun.Long(t)
	const traces = 6
	meanChange := 0.0
	seeds := []uint64{31, 69, 92} // wide gangs that come often, and so share one clearing of the cluster
	for seed := range uint64(*promiseMixes) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 1))
		streams, discipline := drawMix(random), []queue.Discipline{queue.Revenue, queue.Slowdown}[random.IntN(2)]
		added := drawPromise(random, streams)
		var others []workload.Promise
		if other := drawPromise(random, streams); other.Party != added.Party && random.IntN(2) == 0 {
			others = append(others, other)
		}
		var mean, meanSquare float64
		for i := range uint64(traces) {
			trace := traceOf(7, traces*seed+i, streams...)
			before := tallyOf(run(t, trace, nodes(8, 8), withPromises(discipline, others...)), added.Party)
			after := tallyOf(run(t, trace, nodes(8, 8), withPromises(discipline, append(others, added)...)), added.Party)
			change := after.ShareRejected() - before.ShareRejected()
			mean, meanSquare = mean+change/traces, meanSquare+change*change/traces
			if i == 0 && change < 0 {
				mean = change
				break // it helps, so spare the time
			}
		}
		if noise := math.Sqrt(max(meanSquare-mean*mean, 0) / (traces - 1)); mean > 0.01+3*noise {
			t.Errorf("mix %d, %s: %+v beside %+v adds %.3f ± %.3f to the share rejected\n%+v", seed, discipline, added, others, mean, noise, streams)
		}
		meanChange += mean / float64(len(seeds))
	}
	t.Logf("a promise changes its party's share rejected by %.3f on average", meanChange)
	if meanChange > -0.02 {
		t.Error("promises hardly help")
	}
}
