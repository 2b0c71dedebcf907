package workload

import (
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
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
//
// Batches arrive as a Poisson stream, and their sizes are geometric. Rates that vary are drawn
// at their peak and thinned.
type Poisson struct {
	types      []Type
	cumulative []float64 // arrivals per hour, summed over the types up to each
	gapMillis  float64   // mean time between arrivals
	nowMillis  float64
	random     *rand.Rand

	peaks []float64      // by type, the highest factor; nil where the stream is steady
	from  cluster.Millis // the time of the week at the stream's time 0
	batch *Type          // whose batch has more to come
}

// NewPoisson returns the stream that starts at time 0. Some type must have a rate above 0.
func NewPoisson(types []Type, seed numeric.Seed) *Poisson { return NewPoissonFrom(types, 0, seed) }

// NewPoissonFrom returns the stream that starts at from. Its times count from there.
func NewPoissonFrom(types []Type, from cluster.Millis, seed numeric.Seed) *Poisson {
	p := &Poisson{types: types, from: from, random: seed.Random()}
	total, steady := 0.0, Steady(types)
	for i := range types {
		rate := types[i].ArrivalsPerHour
		if !steady {
			p.peaks = append(p.peaks, types[i].peakFactor())
			rate *= p.peaks[i] / max(types[i].MeanBatch, 1)
		}
		total += rate
		p.cumulative = append(p.cumulative, total)
	}
	p.gapMillis = float64(cluster.Hour) / total
	return p
}

// Next implements Stream.
func (p *Poisson) Next() Arrival {
	var t *Type
	if p.peaks == nil {
		t = &p.types[p.advance()]
	} else {
		t = p.nextUnsteady()
	}
	return Arrival{p.now(), t.Lifetime.Draw(p.random), &t.Request}
}

func (p *Poisson) now() cluster.Millis {
	return cluster.Millis(min(p.nowMillis, float64(cluster.Forever)))
}

func (p *Poisson) nextUnsteady() *Type {
	t := p.batch
	for t == nil {
		i := p.advance()
		if p.now() == cluster.Forever || p.random.Float64()*p.peaks[i] < p.types[i].Factor(p.from+p.now()) {
			t = &p.types[i]
		}
	}
	if p.batch = nil; p.random.Float64()*t.MeanBatch > 1 {
		p.batch = t
	}
	return t
}

// advance moves on to the next draw, and returns its type.
func (p *Poisson) advance() int {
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
	return low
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
