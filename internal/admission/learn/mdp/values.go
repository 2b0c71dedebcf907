package mdp

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/parallel"
)

// A chain is the process under one policy. Its values v solve
//
//	(β − Q) v + c·v(0) = reward per hour
//
// where Q holds the rates of the moves and β = −ln γ. The last term shifts all values alike, which
// no decision notices, and keeps the system regular at β = 0, where c·v(0) is the long-run revenue
// per hour: the mean of the reward over the stationary distribution.
type chain struct {
	up, down [][]Move  // by state, to higher and to lower states
	leaving  []float64 // by state, β plus the rates of its moves
	reward   []float64
	pivots   []float64
	anchor   float64 // c
}

func (x *Space) newChain(plan Plan, decayPerHour float64) *chain {
	c := &chain{up: make([][]Move, x.Len()), down: x.departures, leaving: make([]float64, x.Len()), reward: make([]float64, x.Len())}
	for _, t := range x.Types {
		c.anchor = max(c.anchor, 1/t.Lifetime.Mean.Hours())
	}
	moves := make([]Move, 0, len(plan))
	for s := range x.states {
		first := len(moves)
		for i, t := range x.Types {
			if to := plan[s*len(x.Types)+i]; to != None {
				moves = append(moves, Move{to, t.ArrivalsPerHour})
				c.reward[s] += t.ArrivalsPerHour * x.Reward(i)
				c.leaving[s] += t.ArrivalsPerHour
			}
		}
		c.up[s] = moves[first:]
		c.leaving[s] += decayPerHour
		for _, m := range c.down[s] {
			c.leaving[s] += m.PerHour
		}
	}
	c.factorise()
	return c
}

func flow(moves []Move, values []float64) float64 {
	sum := 0.0
	for _, m := range moves {
		sum += m.PerHour * values[m.To]
	}
	return sum
}

// inBlocks spreads the states over the cores.
func inBlocks(states int, work func(from, to int)) {
	const block = 16384
	parallel.For((states+block-1)/block, func(k int) { work(k*block, min((k+1)*block, states)) })
}

// apply sets out to the left side of the equations.
func (c *chain) apply(out, v []float64) {
	inBlocks(len(v), func(from, to int) {
		for s := from; s < to; s++ {
			out[s] = c.leaving[s]*v[s] - flow(c.up[s], v) - flow(c.down[s], v) + c.anchor*v[0]
		}
	})
}

// factorise finds the pivots of an incomplete LU factorisation. Every move changes the number of
// requests by one, so the rest of the factors is the moves themselves.
func (c *chain) factorise() {
	c.pivots = slices.Clone(c.leaving)
	c.pivots[0] += c.anchor
	for s := range c.pivots {
		// Rounding must not take a pivot to zero.
		c.pivots[s] = max(c.pivots[s], 1e-9*c.leaving[s])
		for _, up := range c.up[s] {
			for _, back := range c.down[up.To] {
				if int(back.To) == s {
					c.pivots[up.To] -= up.PerHour * back.PerHour / c.pivots[s]
				}
			}
		}
	}
}

// precondition solves the equations roughly, by a sweep each way. It is exact for a line of states,
// such as a brief type runs up and down, and those are what makes the equations stiff.
func (c *chain) precondition(out, right []float64) {
	for s := range out {
		out[s] = (right[s] + flow(c.down[s], out)) / c.pivots[s]
	}
	for s := range slices.Backward(out) {
		out[s] += flow(c.up[s], out) / c.pivots[s]
	}
}

var errUnsettled = errors.New("the values of the states do not settle; the rates and lifetimes may be too far apart")

// solve improves v by BiCGSTAB (van der Vorst, 1992) until no equation is off by more than a share
// tolerance of the largest reward. That also bounds the error in the long-run revenue.
func (c *chain) solve(ctx context.Context, v []float64, tolerance float64) error {
	const restarts, stepsPerRestart, brokenDown = 60, 300, 1e3
	vector := func() []float64 { return make([]float64, len(v)) }
	residual, shadow, direction, step, image, second := vector(), vector(), vector(), vector(), vector(), vector()
	allowed := tolerance * floats.Max(c.reward)
	if allowed == 0 {
		clear(v)
	}
	settled := func() bool { return floats.Norm(residual, math.Inf(1)) <= allowed }
	start, startError := vector(), math.Inf(1)
	for restart := range restarts {
		c.apply(residual, v)
		if floats.SubTo(residual, c.reward, residual); settled() {
			return nil
		}
		copy(shadow, residual)
		if worst := floats.Norm(residual, math.Inf(1)); worst < brokenDown*startError {
			copy(start, v)
			startError = worst
		} else {
			// A shadow with few entries can break the steps down. Go back, and take one that has them all.
			copy(v, start)
			c.apply(residual, v)
			floats.SubTo(residual, c.reward, residual)
			for s := range shadow {
				shadow[s] = math.Sin(float64(restart * (s + 1)))
			}
		}
		copy(direction, residual)
		rho := floats.Dot(shadow, residual)
		for range stepsPerRestart {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.precondition(step, direction)
			c.apply(image, step)
			alpha := rho / floats.Dot(shadow, image)
			if !usable(alpha) {
				break
			}
			floats.AddScaled(v, alpha, step)
			floats.AddScaled(residual, -alpha, image)
			c.precondition(step, residual)
			c.apply(second, step)
			omega := floats.Dot(second, residual) / floats.Dot(second, second)
			if !usable(omega) {
				break
			}
			floats.AddScaled(v, omega, step)
			if floats.AddScaled(residual, -omega, second); settled() {
				break
			}
			before := rho
			rho = floats.Dot(shadow, residual)
			floats.AddScaled(direction, -omega, image)
			floats.AddScaledTo(direction, residual, rho/before*alpha/omega, direction)
		}
	}
	return errUnsettled
}

func usable(factor float64) bool { return factor != 0 && !math.IsNaN(factor) && !math.IsInf(factor, 0) }
