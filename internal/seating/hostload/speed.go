package hostload

import (
	"math"
	"runtime"
)

// UsualStepSec is what a step of Compute takes at a Speed of 1: on a server core of about 3 GHz.
const UsualStepSec = 4e-9

const calibrationSteps = 200_000

// Speed returns how fast one core computes, about 1 for a usual one. It takes a few milliseconds,
// and goes by the thread's own processor time, so that waiting for a busy core does not count.
func Speed() float64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fastest := math.Inf(1)
	for range 5 {
		start := ThreadSeconds()
		Compute(calibrationSteps)
		if took := ThreadSeconds() - start; took > 0 {
			fastest = min(fastest, took)
		}
	}
	if math.IsInf(fastest, 1) {
		return 1 // the clock is too coarse to tell
	}
	return calibrationSteps * UsualStepSec / fastest
}

// Compute does a fixed amount of arithmetic.
//
//go:noinline
func Compute(steps int) uint64 {
	var table [512]uint64
	x := uint64(1)
	for range steps {
		x ^= x << 13
		x ^= x >> 7
		x = x*0x9e3779b97f4a7c15 + table[x%512]
		table[x>>55] = x
	}
	return x
}
