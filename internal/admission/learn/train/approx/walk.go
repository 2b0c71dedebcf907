package approx

import (
	"context"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// A step is a short stretch of a sample path. Its temporal difference, for any value function V, is
//
//	reward + Σ_moves weight × (V(to) − V(from)) − discountRate × hours × V(probed)
//
// The first move is the path's own, from start to end. Most of its noise comes from the few
// arrivals and departures of large requests, so each of those is taken out again by a move of
// weight −1, and put back as its expectation: a move from the probed state, weighted by how often
// it would happen in the step. That leaves the mean as it was. What exploration admits is taken
// out too, and not put back, so the difference is that of the greedy policy.
type step struct {
	hours, reward float64
	start         []float64
	probed        []float64 // the reading at a random instant of the step
	moves         []move
	// arrivals are the requests that would fit at that instant.
	arrivals []arrival
}

type move struct {
	weight   float64
	from, to []float64
}

type arrival struct {
	stream  int
	after   []float64
	surplus float64
	// unmoved is how many such the step would admit, if they are not among its moves.
	unmoved float64
}

// A stream is the arrivals and departures of one type.
type stream struct {
	*workload.Type
	endsPerHour float64 // of one that runs
	reward      float64
	rare        bool // whether a step replaces its events by their expectation
	// daring is the share of its refusals that exploration overturns.
	daring  float64
	running []place.AllocationID
}

// A walker follows one sample path of the decision process of §2.2, whose lifetimes are exponential.
type walker struct {
	scheduler *scheduler.Scheduler
	valuer    *policy.Valuer
	streams   []stream
	random    *rand.Rand
	seats     []place.Seat // of the latest request to be seated
	// events counts those simulated and those only imagined.
	events    float64
	stepHours float64
	step      step
	readings  [][]float64 // reused from step to step
	used      int
}

// seating has the scheduler find seats and keep the meter, and leaves the verdict to the walker.
type seating struct{ *policy.Valuer }

func (seating) Admit(*policy.State, *cluster.Request, []place.Seat) bool { return true }

func newWalker(p *problem, v *policy.Valuer, seed numeric.Seed) *walker {
	const (
		stepsPerStay = 8
		rareEvents   = 3 // a stream is rare with fewer arrivals than this in a step
	)
	eventsPerStep := 24 + 3*float64(len(p.arriving))
	w := &walker{
		scheduler: scheduler.New(scheduler.Config{Cluster: p.scenario.Cluster, Policy: seating{v}}), valuer: v, random: seed.Random(),
		stepHours: min(eventsPerStep/workload.EventsPerHour(p.scenario.Types), p.stayHours/stepsPerStay),
	}
	for _, t := range p.arriving {
		hours := t.Lifetime.Mean.Hours()
		w.streams = append(w.streams, stream{
			Type: t, endsPerHour: 1 / hours, reward: t.Request.RevenuePerHour() * hours, rare: t.ArrivalsPerHour*w.stepHours < rareEvents,
		})
	}
	return w
}

// fill starts the path near its steady state under admit-all, by offering each type's mean load at once.
func (w *walker) fill(ctx context.Context, mostEvents float64) {
	total := 0.0
	for i := range w.streams {
		total += w.streams[i].Offered()
	}
	for ; w.events < min(total, mostEvents) && ctx.Err() == nil; w.events++ {
		i, pick := 0, w.random.Float64()*total
		for ; i < len(w.streams)-1 && pick >= w.streams[i].Offered(); i++ {
			pick -= w.streams[i].Offered()
		}
		if w.seat(&w.streams[i]) {
			w.admit(&w.streams[i])
		}
	}
}

// follow puts v in charge, and draws how much to explore under it.
func (w *walker) follow(v *policy.Valuer, mostDaring float64) {
	w.valuer = v
	w.scheduler.SetPolicy(0, seating{v}, terms.Enforced)
	for i := range w.streams {
		u := w.random.Float64()
		w.streams[i].daring = mostDaring * u * u * u
	}
}

// next takes a step, which holds until the next call.
func (w *walker) next() *step {
	w.used = 0
	s := &w.step
	*s = step{hours: w.stepHours, start: w.read(), moves: append(s.moves[:0], move{}), arrivals: s.arrivals[:0]}
	early := w.random.Float64() * s.hours
	w.advance(early)
	w.probe()
	w.advance(s.hours - early)
	s.moves[0] = move{1, s.start, w.read()}
	w.events++
	return s
}

func (w *walker) blank() []float64 {
	if w.used == len(w.readings) {
		w.readings = append(w.readings, make([]float64, len(w.valuer.Measures)))
	}
	w.used++
	return w.readings[w.used-1]
}

func (w *walker) read() []float64 {
	reading := w.blank()
	w.valuer.Read(w.scheduler.Fleet(), reading)
	return reading
}

func (w *walker) seat(t *stream) bool {
	w.seats = w.scheduler.Try(0, &t.Request).Seats
	return w.seats != nil
}

func (w *walker) admit(t *stream) {
	t.running = append(t.running, w.scheduler.Adopt(0, place.Allocation{Request: &t.Request, Seats: w.seats}, 0))
}

// weigh returns the reading with the request that was just seated, and its surplus.
func (w *walker) weigh(t *stream, before []float64) (after []float64, surplus float64) {
	after = w.blank()
	w.valuer.ReadAdmitted(w.scheduler.Fleet(), &t.Request, w.seats, before, after)
	return after, w.valuer.Surplus(&t.Request, before, after)
}

func (t *stream) eventsPerHour() float64 {
	return t.ArrivalsPerHour + float64(len(t.running))*t.endsPerHour
}

func (w *walker) advance(hours float64) {
	total := 0.0
	for i := range w.streams {
		total += w.streams[i].eventsPerHour()
	}
	for hours -= w.random.ExpFloat64() / total; hours > 0; hours -= w.random.ExpFloat64() / total {
		i, pick := 0, w.random.Float64()*total
		for ; i < len(w.streams)-1 && pick >= w.streams[i].eventsPerHour(); i++ {
			pick -= w.streams[i].eventsPerHour()
		}
		t := &w.streams[i]
		total -= t.eventsPerHour()
		if pick < t.ArrivalsPerHour || len(t.running) == 0 {
			w.arrive(t)
		} else {
			w.depart(t)
		}
		total += t.eventsPerHour()
		w.events++
	}
}

func (w *walker) arrive(t *stream) {
	if !w.seat(t) {
		return
	}
	before := w.read()
	after, surplus := w.weigh(t, before)
	admitted := surplus >= 0 || w.random.Float64() < t.daring
	if admitted {
		w.admit(t)
	}
	if admitted && (t.rare || surplus < 0) {
		w.step.moves = append(w.step.moves, move{-1, before, after})
		return
	}
	if w.used -= 2; admitted {
		w.step.reward += t.reward
	}
}

func (w *walker) depart(t *stream) {
	k, last := w.random.IntN(len(t.running)), len(t.running)-1
	allocation := t.running[k]
	t.running[k], t.running = t.running[last], t.running[:last]
	if !t.rare {
		w.scheduler.End(0, allocation)
		return
	}
	before := w.read()
	w.scheduler.End(0, allocation)
	w.step.moves = append(w.step.moves, move{-1, before, w.read()})
}

// probe tries an arrival of each type, and the departure of one of each at random.
func (w *walker) probe() {
	s := &w.step
	s.probed = w.read()
	for i := range w.streams {
		t := &w.streams[i]
		if w.events++; w.seat(t) {
			after, surplus := w.weigh(t, s.probed)
			admissions := t.ArrivalsPerHour * s.hours
			if surplus < 0 {
				admissions *= t.daring
			} else if t.rare {
				s.reward += admissions * t.reward
				s.moves, admissions = append(s.moves, move{admissions, s.probed, after}), 0
			}
			s.arrivals = append(s.arrivals, arrival{i, after, surplus, admissions})
		}
		if t.rare && len(t.running) > 0 {
			w.events++
			after, leaving := w.blank(), w.scheduler.Fleet().Lookup(t.running[w.random.IntN(len(t.running))])
			w.valuer.ReadDeparted(w.scheduler.Fleet(), leaving.Request, leaving.Seats, after)
			s.moves = append(s.moves, move{float64(len(t.running)) * t.endsPerHour * s.hours, s.probed, after})
		}
	}
}
