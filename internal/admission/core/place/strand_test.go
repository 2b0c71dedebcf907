package place_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
	"github.com/usher/usher/internal/admission/core/terms"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func amounts(cores, gpus float64) cluster.Vector {
	return cluster.Vector{cluster.Amount(math.Round(cores * float64(cluster.Unit))), cluster.Amount(math.Round(gpus * float64(cluster.Unit)))}
}

func ask(cores, gpus float64) *cluster.Request {
	return &cluster.Request{Demand: amounts(cores, gpus), Count: 1}
}

func pool(count int, cores, gpus float64, model string) cluster.Pool {
	p := cluster.Pool{Name: model, Count: count, Capacity: amounts(cores, gpus), Labels: map[string]string{"model": model}}
	if gpus > 0 {
		p.Devices = []int{1}
	}
	return p
}

func newScheduler(rule place.Rule, pools ...cluster.Pool) *schedulertest.Driver {
	return schedulertest.New(&cluster.Spec{Resources: []string{"cpu", "gpu"}, Pools: pools}, policy.AdmitAll{Placement: rule}, nil)
}

func run(s *schedulertest.Driver, node place.NodeID, devices uint64, r *cluster.Request) {
	s.Adopt(0, place.Allocation{Request: r, Seats: []place.Seat{{Node: node, Devices: devices}}}, 0)
}

// seatsFor returns the seats of as many copies as find room.
func seatsFor(s *schedulertest.Driver, r *cluster.Request) (seats []place.Seat) {
	p := s.Fleet().Place(r, place.Method{Previous: s.LastNode()})
	defer p.Undo()
	for _, b := range p.Batches() {
		seats = append(seats, slices.Repeat([]place.Seat{b.Seat}, b.Copies)...)
	}
	return seats
}

// The case of Kueue's issue 4474. The node with two free is the fullest by its cores.
func TestOneGPULeavesTheNodeWithTwoWhole(t *testing.T) {
	s := newScheduler(place.LeastStranding, pool(3, 64, 4, "a"))
	run(s, 0, 0b0011, ask(52, 2))
	run(s, 1, 0b0111, ask(6, 3))
	run(s, 2, 0b0111, ask(6, 3))
	if seat := seatsFor(s, ask(2, 1))[0]; seat.Node == 0 {
		t.Errorf("it took %+v", seat)
	}
}

func TestLeastStrandingHeedsWhatRuns(t *testing.T) {
	t.Run("cores go where no GPU needs them", func(t *testing.T) {
		s := newScheduler(place.LeastStranding, pool(1, 32, 4, "lean"), pool(1, 96, 2, "rich"))
		run(s, 0, 1, ask(8, 1))
		if seat := seatsFor(s, ask(16, 0))[0]; seat.Node != 1 {
			t.Errorf("it took %+v", seat)
		}
	})
	t.Run("a share spares the device that the common share fits", func(t *testing.T) {
		s := newScheduler(place.LeastStranding, pool(1, 64, 4, "a"))
		for _, device := range []uint64{1, 2, 2} {
			run(s, 0, device, ask(1, 0.5))
		}
		run(s, 0, 4, ask(1, 0.3))
		run(s, 0, 8, ask(1, 1))
		if seat := seatsFor(s, ask(1, 0.2))[0]; seat.Devices != 4 {
			t.Errorf("it took %+v, and not the device with 0.7 free", seat)
		}
	})
	t.Run("a model in demand is kept for those that name it", func(t *testing.T) {
		s, choosy := newScheduler(place.LeastStranding, pool(1, 64, 4, "rare"), pool(1, 64, 4, "plain")), ask(1, 1)
		choosy.Selector, _ = cluster.ParseSelector("model=rare")
		run(s, 0, 1, choosy)
		if seat := seatsFor(s, ask(1, 1))[0]; seat.Node != 1 {
			t.Errorf("it took %+v", seat)
		}
	})
}

func randomRequest(random *rand.Rand) *cluster.Request {
	r := ask(float64(1+random.IntN(2400))/100, []float64{0, 0.1, 0.25, 0.47, 0.5, 0.81, 1, 1, 1.5, 2, 4}[random.IntN(11)])
	if r.Count += random.IntN(8) / 7; random.IntN(5) == 0 {
		r.Selector, _ = cluster.ParseSelector("model=b|c")
	}
	return r
}

// churn decides requests and ends some, and calls check before each decision.
func churn(s *schedulertest.Driver, random *rand.Rand, steps int, check func(r *cluster.Request)) {
	var ids []place.AllocationID
	for range steps {
		if i := random.IntN(3*len(ids) + 1); i < len(ids) {
			s.End(0, ids[i])
			ids = slices.Delete(ids, i, i+1)
			continue
		}
		r := randomRequest(random)
		check(r)
		if answer := s.Ask(0, r); answer.Allocation != place.NoAllocation {
			ids = append(ids, answer.Allocation)
		}
	}
}

func drawPools(t *rapid.T) []cluster.Pool {
	count := rapid.IntRange(1, 6)
	return []cluster.Pool{
		pool(count.Draw(t, "a"), 96, 8, "a"), pool(count.Draw(t, "b"), 40, 2, "b"), pool(count.Draw(t, "c"), 32, 0, "c"),
		// These share an index with the two before.
		pool(count.Draw(t, "d"), 27, 2, "d"), pool(count.Draw(t, "e"), 44, 0, "e"),
	}
}

func TestLeastStrandingFindsRoomAndDependsOnlyOnWhatRuns(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		pools, random := drawPools(t), numeric.Seed(rapid.Uint64().Draw(t, "seed")).Random()
		s := newScheduler(place.LeastStranding, pools...)
		churn(s, random, 200, func(r *cluster.Request) {
			got, first, fits := seatsFor(s, r), s.Fleet().Find(r.Demand, r.Selector, place.None), false
			for id := range place.NodeID(s.Fleet().Len()) {
				fits = fits || s.Fleet().Fits(id, r)
			}
			if fits != (first != place.None) || fits && !s.Fleet().Fits(first, r) {
				t.Fatalf("%v got %v, and whether it fits is %v", r.Demand, first, fits)
			}
			if random.IntN(10) > 0 {
				return
			}
			var running []place.Allocation
			for _, one := range s.Fleet().Allocations() {
				running = append(running, one)
			}
			restarted := newScheduler([]place.Rule{place.FirstFit, place.LeastStranding}[random.IntN(2)], pools...)
			for _, i := range random.Perm(len(running)) {
				restarted.Adopt(0, running[i], 0)
			}
			restarted.SetPolicy(0, policy.AdmitAll{Placement: place.LeastStranding}, terms.Enforced)
			if !slices.Equal(seatsFor(restarted, r), got) {
				t.Fatalf("%v got %v, and after a restart %v", r.Demand, got, seatsFor(restarted, r))
			}
			checkDevices(t, running)
		})
	})
}

func checkDevices(t *rapid.T, running []place.Allocation) {
	used := map[[2]int]cluster.Amount{}
	for _, r := range running {
		for _, seat := range r.Seats {
			devices, demand := seat.DeviceNumbers(), r.Request.Demand[1]
			for _, device := range devices {
				key := [2]int{int(seat.Node), device}
				if used[key] += min(demand, cluster.Unit); used[key] > cluster.Unit {
					t.Fatalf("node and device %v hold %v", key, used[key])
				}
			}
			if len(devices) != int(math.Ceil(demand.Float())) {
				t.Fatalf("%v GPUs are on the devices %v", demand, devices)
			}
		}
	}
}

func TestBestFitLeavesAsLittleAsAnyNode(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		pools := drawPools(t)
		s := newScheduler(place.BestFit, pools[1:]...)
		s.AddNode(0, "largest", &pools[0], true)
		fleet := s.Fleet()
		left := func(id place.NodeID) float64 {
			capacity, used := fleet.Pool(id).Capacity, fleet.Used(id)
			return (capacity[0]-used[0]).Float()/96 + (capacity[1]-used[1]).Float()/8
		}
		churn(s, numeric.Seed(rapid.Uint64().Draw(t, "seed")).Random(), 150, func(r *cluster.Request) {
			got := fleet.Find(r.Demand, r.Selector, place.None)
			for id := range place.NodeID(fleet.Len()) {
				if fleet.Fits(id, r) && (got == place.None || left(id) < left(got)-1e-9) {
					t.Fatalf("%v went to node %d, and fits node %d better", r.Demand, got, id)
				}
			}
		})
	})
}

func TestWithoutDevicesLeastStrandingIsMostUtilised(t *testing.T) {
	s := newScheduler(place.LeastStranding, pool(5, 96, 0, "a"), pool(5, 32, 0, "b"))
	churn(s, numeric.Seed(1).Random(), 500, func(r *cluster.Request) {
		got := seatsFor(s, r)
		s.SetPolicy(0, policy.AdmitAll{}, terms.Enforced)
		if want := seatsFor(s, r); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		s.SetPolicy(0, policy.AdmitAll{Placement: place.LeastStranding}, terms.Enforced)
	})
}

// BenchmarkPlacement times an arrival and a departure in a cluster that is nearly full.
func BenchmarkPlacement(b *testing.B) {
	for _, nodes := range []int{100, 100_000} {
		for _, rule := range []place.Rule{place.MostUtilised, place.LeastStranding} {
			b.Run(fmt.Sprint(rule, "/nodes=", nodes), func(b *testing.B) {
				fleet, random := newScheduler(rule, pool(nodes/2, 96, 8, "a"), pool(nodes/2, 40, 2, "b")).Fleet(), numeric.Seed(1).Random()
				var seats []place.Seat
				ids := slices.Repeat([]place.AllocationID{place.NoAllocation}, 4*nodes)
				replace := func(i int) {
					if ids[i] != place.NoAllocation {
						fleet.Release(ids[i])
					}
					r := randomRequest(random)
					seats, _ = fleet.Seats(seats[:0], r, &place.Method{Previous: place.None})
					ids[i] = place.NoAllocation
					if len(seats) == r.Count {
						ids[i] = fleet.Allocate(r, seats, 0)
					}
				}
				for i := range ids {
					replace(i)
				}
				for b.Loop() {
					replace(random.IntN(len(ids)))
				}
			})
		}
	}
}
