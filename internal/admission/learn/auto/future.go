package auto

import (
	"math"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/admission/replay/sim"
)

// A future is one way that things could go on from now. Every candidate policy meets the
// same futures, so that their differences show through the noise.
type future struct {
	spec              *cluster.Spec
	terms             heeded
	residents         []replay.Resident
	waiting, arrivals []workload.Arrival
	from, to          cluster.Millis
	// residentsPay is what they will, which is the same under every plan. It is 0 where they may be evicted.
	residentsPay float64
}

// copies counts those that arrive, since each is seated by itself, and those that may wait several times.
func (f *future) copies() int {
	copies := 0
	for _, a := range f.arrivals {
		copies += a.Request.Count * sim.Cost(a.Request)
	}
	return copies
}

// events is about what one replay of the future costs.
func (f *future) events() int {
	const setUp = 500
	seated := 0
	for _, a := range f.waiting {
		seated += a.Request.Count * sim.Cost(a.Request)
	}
	for _, r := range f.residents {
		seated += len(r.Seats)
	}
	return 2*(f.copies()+seated) + f.spec.Nodes() + setUp
}

// play returns what a plan earns, less the penalties of its evictions, and how many those are.
func (f *future) play(p plan) (revenue, evictions float64) {
	arrivals, keeper := workload.Recorded(f.arrivals), f.terms.keeper(f.spec)
	run := replay.New(scheduler.Config{Cluster: f.spec, Policy: p[0].rule.New(), Terms: keeper}, &arrivals)
	run.Tally.From, run.Tally.To = f.from, f.to
	run.Restore(f.from, f.residents, f.waiting)
	for _, next := range p[1:] {
		if next.from < f.to {
			run.Until(next.from)
			run.SetPolicy(next.from, next.rule.New(), terms.Enforced)
		}
	}
	run.Until(f.to)
	return max(run.Tally.Revenue(f.to)-f.residentsPay, 0) - keeper.Penalties(), float64(run.Tally.Evicted())
}

// A stage is what futures are drawn from: the forecast, and the cluster in miniature.
type stage struct {
	*miniature
	terms   heeded
	waiting []workload.Arrival
	outlook *forecast.Outlook
	horizon cluster.Millis
	evicts  bool // whether any request could evict another
	// Lifetimes below brief are merged: most requests are brief but hold little room,
	// so a few that last that long stand in for them at the same load.
	brief cluster.Millis
}

// draw returns a future at load times the forecast's arrivals.
func (s *stage) draw(load float64, random *rand.Rand) *future {
	o := s.outlook
	f := &future{spec: s.spec, terms: s.terms, from: o.Now, to: o.Now + s.horizon}
	for _, r := range s.running {
		end := r.Start + o.Lifetimes.Draw(r.Request, max(o.Now-r.Start, 0), random)
		f.residents = append(f.residents, replay.Resident{Allocation: r, End: end})
		if !s.evicts {
			f.residentsPay += r.Request.RevenuePerHour() * cluster.Overlap(f.from, end, f.from, f.to).Hours()
		}
	}
	for _, a := range s.waiting {
		a.Lifetime = o.Lifetimes.Draw(a.Request, 0, random)
		f.waiting = append(f.waiting, a)
	}
	drawn := o.Resample(s.horizon, s.share*load, random)
	f.arrivals = drawn[:0]
	for _, a := range drawn {
		if a.Lifetime >= s.brief || cluster.Millis(random.Int64N(int64(s.brief))) < a.Lifetime {
			a.Lifetime = max(a.Lifetime, s.brief)
			f.arrivals = append(f.arrivals, a)
		}
	}
	f.terms = s.terms.merged(float64(len(drawn)) / float64(max(len(f.arrivals), 1)))
	// The requests lie scattered over the history, and every replay would wait for memory.
	requests := make([]cluster.Request, len(f.arrivals))
	for i := range f.arrivals {
		requests[i], f.arrivals[i].Request = *f.arrivals[i].Request, &requests[i]
		s.adapt(&requests[i])
	}
	return f
}

const (
	trialsPerTuning        = 18
	minFutures, maxFutures = 4, 24
)

// Demand drifts more than resampling shows. Were all futures as busy as the forecast, a level that
// leaves the cluster idle in a lull would look harmless; so they differ in load.
var loads = [minFutures]float64{1.05, 0.95, 1.2, 0.8}

// staysAhead is how long it takes for the effect of a decision to play out.
const staysAhead = 8

// A bulk sums up the demand, each class weighed by the room that it asks for.
type bulk struct {
	stay       cluster.Millis
	widthNodes float64
	copies     float64 // that would run at once
}

func bulkOf(classes []forecast.Class, spec *cluster.Spec) bulk {
	node := spec.LargestNode()
	var b bulk
	stayHours, load := 0.0, math.SmallestNonzeroFloat64
	for _, c := range classes {
		width := float64(c.Request.Count) * c.Request.Demand.LargestShare(node)
		stayHours, b.widthNodes, load = stayHours+c.Offered*width*c.StayHours, b.widthNodes+c.Offered*width*width, load+c.Offered*width
		b.copies += c.Offered * float64(c.Request.Count)
	}
	b.stay, b.widthNodes = max(cluster.FromHours(stayHours/load), 1), b.widthNodes/load
	return b
}

// newStage sizes the futures so that the budget pays for trialsPerTuning policies on them.
func (t *Training) newStage(o *forecast.Outlook, demand bulk, horizon cluster.Millis) *stage {
	const (
		briefPerStay  = 16 // see stage.brief
		minNodes      = 32 // below this, fragmentation is far worse than on the real cluster
		nodesPerWidth = 6  // and a wide request would not fit
	)
	// A history of moments, repeated for days, would say nothing and take long to draw.
	const mostRepeats = 1024
	if horizon/mostRepeats > o.Span() {
		horizon = mostRepeats * o.Span()
	}
	s := &stage{outlook: o, horizon: horizon, brief: max(demand.stay/briefPerStay, 1)}
	wanted := float64(t.budget / (trialsPerTuning * minFutures))
	// A thin sample shows how many arrivals merging leaves; each of those has two events.
	s.miniature = &miniature{sample: &sample{}, share: min(2000/(o.ArrivalsPerHour()*s.horizon.Hours()), 1)}
	events := 2 * (float64(s.draw(1, t.seed.Named("sample").Random()).copies())/s.share + demand.copies)
	share := min(max(wanted/events, max(minNodes, nodesPerWidth*demand.widthNodes)/float64(t.present.spec.Nodes())), 1)
	if !t.live.scales() {
		share = 1
	}
	s.miniature = t.present.shrink(share)
	s.terms, s.waiting = t.terms.scaled(s.share), t.present.backlog(s.share)
	if excess := events * s.share / (3 * wanted); excess > 1 {
		s.horizon = max(cluster.Millis(float64(s.horizon)/excess), 1)
	}
	return s
}
