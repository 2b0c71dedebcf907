package approx

import (
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/parallel"
)

const (
	// walkers is fixed, so that the result does not depend on the number of cores.
	walkers = 8
	// iterates is how many of a learner's rules are kept to choose from.
	iterates = 8
)

// A learner improves a value function, round by round.
type learner interface {
	// valuer returns a fresh policy that is greedy for the present values.
	// Its Measures are the same in every round.
	valuer() *policy.Valuer
	// observe is called for all the walkers at once, with each one's steps in order.
	observe(walker int, v *policy.Valuer, s *step)
	// update ends a round. It keeps a share memory of the evidence from earlier ones.
	update(memory float64)
	// snapshot returns the present rule.
	snapshot() candidate
}

// memoryAt returns the share of earlier evidence that a round keeps, when that share of the
// rounds is done. As it was gathered under earlier policies, keeping it damps policy iteration.
// It is short at first, to leave admit-all behind, and long at the end, to average out noise.
func memoryAt(done float64) float64 { return 1 - 1/(3+20*done*done) }

// learn runs policy iteration for that many events. It returns the first iterate, which values
// room at nothing, and some of the later ones in order.
func (p *problem) learn(ctx context.Context, l learner, events float64) []candidate {
	const (
		fewestRounds   = 96
		eventsPerRound = 500_000 // at most, which bounds what a learner keeps of one
	)
	candidates := []candidate{l.snapshot()}
	if len(p.arriving) == 0 {
		return candidates
	}
	rounds := max(int(events/eventsPerRound), fewestRounds)
	paths := make([]*walker, walkers)
	parallel.For(walkers, func(k int) {
		paths[k] = newWalker(p, l.valuer(), p.Seed.Named("paths").Child(k))
		paths[k].fill(ctx, events/walkers/4)
		p.spend(paths[k].events)
	})
	for round := 1; round <= rounds && ctx.Err() == nil; round++ {
		done := float64(round) / float64(rounds)
		parallel.For(walkers, func(k int) {
			w := paths[k]
			before := w.events
			w.follow(l.valuer(), 0.5-0.4*done)
			for w.events < done*events/walkers && ctx.Err() == nil {
				l.observe(k, w.valuer, w.next())
			}
			p.spend(w.events - before)
		})
		if ctx.Err() != nil {
			return append(candidates, l.snapshot())
		}
		l.update(memoryAt(done))
		// The iterates of the first third are still on their way.
		if every := 2 * rounds / 3 / iterates; (rounds-round)%every == 0 && (rounds-round)/every < iterates {
			candidates = append(candidates, l.snapshot())
		}
	}
	return candidates
}
