package auto

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/forecast"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/sim"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// A future is one way that things could go on from now. Every candidate policy meets the
// same futures, so that their differences show through the noise.
type future struct {
	spec      *cluster.Spec
	residents []sim.Resident
	arrivals  []workload.Arrival
	from, to  cluster.Millis
}

// copies counts those that arrive, since each is seated by itself.
func (f *future) copies() int {
	copies := 0
	for _, a := range f.arrivals {
		copies += a.Request.Count
	}
	return copies
}

// events is about what one replay of the future costs.
func (f *future) events() int {
	const setUp = 500
	seated := 0
	for _, r := range f.residents {
		seated += len(r.Seats)
	}
	return 2*(f.copies()+seated) + f.spec.Nodes() + setUp
}

// revenue returns what p earns from the future's arrivals.
func (f *future) revenue(p policy.Policy) float64 {
	arrivals := workload.Recorded(f.arrivals)
	run, tally := sim.NewRun(f.spec, p, &arrivals), sim.Tally{From: f.from, To: f.to}
	run.Restore(f.residents)
	run.Until(f.to, &tally)
	return tally.Revenue()
}

// A miniature is the present on a sample of the nodes, so that tuning costs the same for a
// cluster of any size.
type miniature struct {
	spec    *cluster.Spec
	share   float64 // of the real cluster's nodes
	running []engine.Running
}

// shrink samples about share of each pool's nodes, evenly from the fullest to the emptiest.
func shrink(e *engine.Engine, share float64) *miniature {
	fleet := e.Fleet()
	m := &miniature{spec: fleet.Spec().Scaled(share)}
	m.share = float64(m.spec.Nodes()) / float64(fleet.Spec().Nodes())
	sampled := slices.Repeat([]place.NodeID{place.None}, fleet.Len())
	var first, next place.NodeID
	for i, pool := range fleet.Spec().Pools {
		ids := make([]place.NodeID, pool.Count)
		for k := range ids {
			ids[k] = first + place.NodeID(k)
		}
		slices.SortStableFunc(ids, func(a, b place.NodeID) int { return cmp.Compare(fleet.Usage(b), fleet.Usage(a)) })
		for k, count := 0, m.spec.Pools[i].Count; k < count; k++ {
			sampled[ids[(2*k+1)*len(ids)/(2*count)]] = next
			next++
		}
		first += place.NodeID(pool.Count)
	}
	for _, r := range e.Running() {
		var seats []place.Seat
		for _, seat := range r.Seats {
			if seat.Node = sampled[seat.Node]; seat.Node != place.None {
				seats = append(seats, seat)
			}
		}
		if len(seats) == 0 {
			continue
		}
		if len(seats) < r.Request.Count {
			part := *r.Request
			part.Count, r.Request = len(seats), &part
		}
		m.running = append(m.running, engine.Running{Request: r.Request, Seats: seats, Start: r.Start})
	}
	return m
}

// draw returns a future of the miniature at load times the recent arrivals. Lifetimes below brief are
// merged: most requests are brief but hold little room, so a few that last that long stand in for them at the same load.
func (m *miniature) draw(o *forecast.Outlook, horizon, brief cluster.Millis, load float64, random *rand.Rand) *future {
	f := &future{spec: m.spec, from: o.Now, to: o.Now + horizon}
	for _, r := range m.running {
		f.residents = append(f.residents, sim.Resident{Running: r, End: r.Start + o.Lifetimes.Draw(r.Request, o.Now-r.Start, random)})
	}
	drawn := o.Resample(horizon, m.share*load, random)
	f.arrivals = drawn[:0]
	for _, a := range drawn {
		if a.Lifetime >= brief || cluster.Millis(random.Int64N(int64(brief))) < a.Lifetime {
			a.Lifetime = max(a.Lifetime, brief)
			f.arrivals = append(f.arrivals, a)
		}
	}
	return f
}

const (
	trialsPerTuning        = 18
	minFutures, maxFutures = 4, 24
)

// Demand drifts more than resampling shows. Were all futures as busy as the past, a level that
// leaves the cluster idle in a lull would look harmless; so they differ in load.
var loads = [minFutures]float64{1.05, 0.95, 1.2, 0.8}

// drawFutures sizes the futures so that the budget pays for trialsPerTuning policies on them.
func drawFutures(o *forecast.Outlook, e *engine.Engine, classes []forecast.Class, limit cluster.Millis, budget int, seed numeric.Seed) []*future {
	const (
		staysAhead    = 8  // for the effect of a decision to play out
		briefPerStay  = 16 // see miniature.draw
		minNodes      = 32 // below this, fragmentation is far worse than on the real cluster
		nodesPerWidth = 6  // and a wide request would not fit
	)
	spec := e.Fleet().Spec()
	node := spec.LargestNode()
	var stayHours, widthNodes, load, offered float64
	for _, c := range classes {
		width := float64(c.Request.Count) * c.Request.Demand.LargestShare(node)
		stayHours, widthNodes, load = stayHours+c.Offered*width*c.StayHours, widthNodes+c.Offered*width*width, load+c.Offered*width
		offered += c.Offered * float64(c.Request.Count)
	}
	stay := max(cluster.FromHours(stayHours/load), 1)
	horizon, brief := min(staysAhead*stay, limit), max(stay/briefPerStay, 1)

	wanted := float64(budget / (trialsPerTuning * minFutures))
	// A thin sample shows how many arrivals merging leaves; each of those has two events.
	thinning := min(2000/(o.ArrivalsPerHour()*horizon.Hours()), 1)
	sample := (&miniature{share: thinning}).draw(o, horizon, brief, 1, seed.Named("sample").Random())
	events := 2 * (float64(sample.copies())/thinning + offered)
	share := min(max(wanted/events, max(minNodes, nodesPerWidth*widthNodes/load)/float64(spec.Nodes())), 1)
	m := shrink(e, share)
	if excess := events * m.share / (3 * wanted); excess > 1 {
		horizon = max(cluster.Millis(float64(horizon)/excess), 1)
	}
	first := m.draw(o, horizon, brief, loads[0], seed.Child(0).Random())
	futures := make([]*future, min(max(budget/(trialsPerTuning*first.events()), minFutures), maxFutures))
	futures[0] = first
	parallel.For(len(futures)-1, func(i int) {
		futures[i+1] = m.draw(o, horizon, brief, loads[(i+1)%len(loads)], seed.Child(i+1).Random())
	})
	return futures
}
