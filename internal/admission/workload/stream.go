package workload

import (
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/numeric"
)

// Arrival is one request as a simulation meets it.
type Arrival struct {
	At, Lifetime cluster.Millis
	Request      *cluster.Request
}

// Stream gives arrivals in order of time. Once it has run out, they come at cluster.Forever.
type Stream interface {
	Next() Arrival
}

// Poisson draws a scenario's arrivals. Its draws do not depend on what is admitted,
// so policies that are given the same seed meet the same requests.
type Poisson struct {
	types      []Type
	cumulative []float64 // arrivals per hour, summed over the types up to each
	gapMillis  float64   // mean time between arrivals
	nowMillis  float64
	random     *rand.Rand
}

// NewPoisson returns the stream that starts at time 0. Some type must have a rate above 0.
func NewPoisson(types []Type, seed numeric.Seed) *Poisson {
	p := &Poisson{types: types, random: seed.Random()}
	total := 0.0
	for i := range types {
		total += types[i].ArrivalsPerHour
		p.cumulative = append(p.cumulative, total)
	}
	p.gapMillis = float64(cluster.Hour) / total
	return p
}

// Next implements Stream.
func (p *Poisson) Next() Arrival {
	p.nowMillis += p.random.ExpFloat64() * p.gapMillis
	pick := p.random.Float64() * p.cumulative[len(p.cumulative)-1]
	low, high := 0, len(p.cumulative)-1
	for high-low > 8 {
		if middle := (low + high) / 2; p.cumulative[middle] <= pick {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for low < high && p.cumulative[low] <= pick {
		low++
	}
	t := &p.types[low]
	return Arrival{cluster.Millis(min(p.nowMillis, float64(cluster.Forever))), t.Lifetime.Draw(p.random), &t.Request}
}

// Recorded replays arrivals that were drawn before.
type Recorded []Arrival

// Next implements Stream.
func (r *Recorded) Next() Arrival {
	if len(*r) == 0 {
		return Arrival{At: cluster.Forever}
	}
	first := (*r)[0]
	*r = (*r)[1:]
	return first
}
