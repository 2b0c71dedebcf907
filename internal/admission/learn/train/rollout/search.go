package rollout

import (
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// A search is Algorithm 3 for one rank.
type search struct {
	*lab
	rank       int
	thresholds []float64 // by type
	states     [chains][]replay.Resident
	evidence   []evidence
}

func newSearch(l *lab, rank int, thresholds []float64) *search {
	s := &search{lab: l, rank: rank, thresholds: slices.Clone(thresholds)}
	for k := range s.states {
		s.states[k] = l.start
	}
	return s
}

func (s *search) newRollOut(seed numeric.Seed, chain int, tried []float64, hold cluster.Millis) *rollOut {
	return &rollOut{
		AdmitAll: policy.AdmitAll{Placement: s.Placement}, seed: seed, residents: s.states[chain],
		rule: s.thresholds, tried: tried, hold: hold, usages: make([]float64, s.rank), departed: newFeatures(len(tried)),
	}
}

// run spends about that many events. A round that ctx cuts short changes nothing.
func (s *search) run(ctx context.Context, plan stage, events float64) {
	end := s.spent + events
	for round := 0; round < plan.rounds && s.spent < end && ctx.Err() == nil; round++ {
		reach := plan.fromReach * math.Pow(plan.toReach/plan.fromReach, float64(round)/float64(plan.rounds-1))
		states := max(int((end-s.spent)/float64(plan.rounds-round)/((1+trialsPerState)*s.events(s.hold))+0.5), 1)
		plain, doubts := s.sample(ctx, states, reach)
		s.rollOut(ctx, plain, doubts)
		if ctx.Err() != nil {
			return
		}
		gains, random := s.fitGains(doubts), s.seeds(1)[0].Random()
		for i := range doubts {
			s.thresholds[i] = doubts[i].best(gains[i], random)
		}
	}
}

// trialsPerState is the roll-outs from each state besides the rule's own, in opposite pairs.
const trialsPerState = 4

// A sampledState is where roll-outs start, and what the rule itself earned from there.
type sampledState struct {
	residents []replay.Resident
	seed      numeric.Seed
	revenue   float64
}

// sample is step 1. It runs the rule on from where the chains were left.
func (s *search) sample(ctx context.Context, count int, reach float64) ([]sampledState, []doubt) {
	types := s.scenario.Types
	stride, usages := make([]int, len(types)), make([][]float64, len(types))
	for i := range types {
		stride[i] = int(types[i].ArrivalsPerHour*(s.hold+s.tail).Hours()*max(float64(count)/chains, 1)/samplesPerRun) + 1
	}
	var states []sampledState
	for len(states) < count && ctx.Err() == nil {
		var runs []*rollOut
		for chain, seed := range s.seeds(min(count-len(states), chains)) {
			r := s.newRollOut(seed, chain, s.thresholds, s.hold)
			r.samples, r.stride, r.asked = make([][]float64, len(types)), stride, make([]int, len(types))
			for i := range r.asked {
				r.asked[i] = int(seed.Child(i) % numeric.Seed(stride[i]))
			}
			runs = append(runs, r)
		}
		s.runAll(ctx, runs)
		for chain, r := range runs {
			states, s.states[chain] = append(states, sampledState{s.states[chain], r.seed, r.revenue}), r.residents
			for i := range usages {
				usages[i] = append(usages[i], r.samples[i]...)
			}
		}
	}
	doubts := make([]doubt, len(types))
	for i := range doubts {
		doubts[i] = newDoubt(usages[i], s.thresholds[i], reach)
	}
	return states, doubts
}

// rollOut is step 2. The roll-outs from one state meet the same requests, and differ in the
// decisions that are in doubt.
func (s *search) rollOut(ctx context.Context, states []sampledState, doubts []doubt) {
	random := s.seeds(1)[0].Random()
	var runs []*rollOut
	for _, state := range states {
		for range trialsPerState / 2 {
			one, opposite := make([]float64, len(doubts)), make([]float64, len(doubts))
			for i := range doubts {
				shift := math.Copysign(math.Sqrt(random.Float64()), random.Float64()-0.5)
				one[i], opposite[i] = doubts[i].shifted(shift), doubts[i].shifted(-shift)
			}
			for _, tried := range [][]float64{one, opposite} {
				r := s.newRollOut(state.seed, 0, tried, s.hold)
				r.residents, runs = state.residents, append(runs, r)
			}
		}
	}
	s.runAll(ctx, runs)
	for k := range s.evidence {
		s.evidence[k].weight *= keptWeight
	}
	for k, state := range states {
		s.record(state.revenue, runs[k*trialsPerState:][:trialsPerState])
	}
}
