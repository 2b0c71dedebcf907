package train

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

const (
	overNextEvent  = "expectation"
	overPostStates = "post-state"
)

var valueIterationMethod = Method{
	Name:          "value-iteration",
	Summary:       "a table of values learnt along sample paths (Algorithm 1); for a few nodes",
	Variants:      []string{overNextEvent, overPostStates},
	Budget:        80_000_000,
	Discounts:     true,
	AssumesSteady: true,
	Train:         trainValueIteration,
}

const (
	// Paths are short and start anywhere, so that every state keeps being seen.
	eventsPerPath = 64
	// exploration is how often, out of 2³², a path takes the decision that looks worse.
	exploration = 1 << 32 / 20
	// horizonStays sets the default discount: a reward this many stays ahead counts for 1/e.
	horizonStays = 10
	// Over post-states, the step size falls from the first to the last.
	firstStep, lastStep = 0.3, 0.003
	// priorCost is the share of its reward that a request is first taken to cost those to come.
	priorCost = 0.7
	// steeringPerStay is how briskly the baseline follows the mean of the values.
	steeringPerStay = 5
)

func trainValueIteration(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	space, err := mdp.New(s, o.Placement)
	if err != nil {
		return nil, err
	}
	w := newTableWalk(s, space, o)
	walk, value := w.walkPostStates, func(state mdp.State) float64 { return w.values[state] }
	if o.Variant != overPostStates {
		w.addPendingStates()
		walk, value = w.walkWithExpectation, w.expected
	}
	for path, paths := 0, int(math.Ceil(o.Budget/eventsPerPath)); path < paths; path++ {
		done := float64(path) / float64(paths)
		if path%4096 == 0 {
			if o.Progress(done); ctx.Err() != nil {
				break
			}
		}
		w.step = firstStep * math.Pow(lastStep/firstStep, done)
		walk(mdp.State(w.random.IntN(space.Len())))
	}
	values, plan := make([]float64, space.Len()), space.AdmitAll()
	for state := range values {
		values[state] = value(mdp.State(state))
	}
	space.Improve(plan, values, false)
	o.Progress(1)
	return space.Table(plan), nil
}

// A tableWalk learns a table of values along sample paths.
type tableWalk struct {
	space  *mdp.Space
	random *rand.Rand
	placed mdp.Plan
	// By type.
	arrivalsPerHour, rewards []float64
	// By state: the rate of all events, and 1/(that − ln γ), the discounted time to the next.
	eventsPerHour, hours []float64
	// phases, by state, spread its next events evenly over its visits.
	phases []uint32
	// values is by state and, in the form as printed, then by pending type, with none last.
	values []float64
	// baseline is revenue per hour that is taken off every reward. That shifts all values alike, and
	// it is steered to keep their mean still, or the states seldom seen would be left behind.
	// It starts at the upper bound, which makes the first values optimistic.
	baseline, steering float64
	step               float64
}

func newTableWalk(s *workload.Scenario, space *mdp.Space, o setup.Options) *tableWalk {
	bound, stayHours := lp.Bound(s), s.Stay().Hours()
	decay := 1 / (horizonStays * stayHours)
	if o.Discount != 0 {
		decay = -math.Log(o.Discount)
	}
	w := &tableWalk{
		space: space, random: o.Seed.Random(), placed: space.AdmitAll(),
		baseline: bound.RevenuePerHour, steering: steeringPerStay / (stayHours * float64(space.Len())),
	}
	arrivals := 0.0
	for i, t := range space.Types {
		w.arrivalsPerHour, w.rewards = append(w.arrivalsPerHour, t.ArrivalsPerHour), append(w.rewards, space.Reward(i))
		arrivals += t.ArrivalsPerHour
	}
	w.values = make([]float64, space.Len())
	for state := range mdp.State(space.Len()) {
		rate := arrivals
		for _, m := range space.Departures(state) {
			rate += m.PerHour
		}
		w.eventsPerHour, w.hours = append(w.eventsPerHour, rate), append(w.hours, 1/(rate+decay))
		w.phases = append(w.phases, w.random.Uint32())
		for i := range space.Types {
			if to := space.Placed(state, i); to != mdp.None {
				w.values[to] = w.values[state] - priorCost*w.rewards[i]
			}
		}
	}
	return w
}

// nextEvent draws what follows a post-state: a pending type, or none and the state after a departure.
func (w *tableWalk) nextEvent(state mdp.State) (mdp.State, int) {
	const goldenTurn = 0x9e3779b9
	w.phases[state] += goldenTurn
	left := float64(w.phases[state]) / (1 << 32) * w.eventsPerHour[state]
	for i, rate := range w.arrivalsPerHour {
		if left -= rate; left < 0 {
			return state, i
		}
	}
	for _, m := range w.space.Departures(state) {
		if left -= m.PerHour; left < 0 {
			return m.To, len(w.rewards)
		}
	}
	return state, len(w.rewards)
}

// seated returns the post-state of admitting what is pending, or mdp.None.
func (w *tableWalk) seated(state mdp.State, pending int) mdp.State {
	if pending == len(w.rewards) {
		return mdp.None
	}
	return w.placed[int(state)*len(w.rewards)+pending]
}

// act returns the post-state of the better decision, or now and then of the other.
func (w *tableWalk) act(refused, admitted mdp.State, admit bool) mdp.State {
	if admit != (w.random.Uint32() < exploration) {
		return admitted
	}
	return refused
}

func (w *tableWalk) update(entry int, change float64) {
	w.values[entry] += change
	w.baseline += w.steering * change
}

// walkPostStates is §3.1: each value moves a step towards what the one next event gave.
func (w *tableWalk) walkPostStates(post mdp.State) {
	for range eventsPerPath {
		state, pending := w.nextEvent(post)
		best, next := w.values[state], state
		if to := w.seated(state, pending); to != mdp.None {
			admitted := w.rewards[pending] + w.values[to]
			best, next = max(best, admitted), w.act(state, to, admitted >= best)
		}
		w.update(int(post), w.step*((w.eventsPerHour[post]*best-w.baseline)*w.hours[post]-w.values[post]))
		post = next
	}
}

// addPendingStates widens the table from post-states to the states of §2.2.
func (w *tableWalk) addPendingStates() {
	posts := w.values
	w.values = nil
	for state, value := range posts {
		for pending := range len(w.rewards) + 1 {
			best := value
			if to := w.seated(mdp.State(state), pending); to != mdp.None {
				best = max(best, w.rewards[pending]+posts[to])
			}
			w.values = append(w.values, best)
		}
	}
	w.steering /= float64(len(w.rewards) + 1)
}

// expected returns γ(s,a)·Σ P(s′)·V(s′) for the post-state of s and a.
func (w *tableWalk) expected(post mdp.State) float64 {
	width, sum := len(w.rewards)+1, -w.baseline
	for i, value := range w.values[int(post)*width:][:width-1] {
		sum += w.arrivalsPerHour[i] * value
	}
	for _, m := range w.space.Departures(post) {
		sum += m.PerHour * w.values[int(m.To)*width+width-1]
	}
	return sum * w.hours[post]
}

// walkWithExpectation is Algorithm 1 as printed. Its targets have no noise, so its step is 1.
func (w *tableWalk) walkWithExpectation(post mdp.State) {
	for range eventsPerPath {
		state, pending := w.nextEvent(post)
		best := w.expected(state)
		post = state
		if to := w.seated(state, pending); to != mdp.None {
			admitted := w.rewards[pending] + w.expected(to)
			best, post = max(best, admitted), w.act(state, to, admitted >= best)
		}
		entry := int(state)*(len(w.rewards)+1) + pending
		w.update(entry, best-w.values[entry])
	}
}
