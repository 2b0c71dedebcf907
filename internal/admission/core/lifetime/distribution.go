package lifetime

import (
	"cmp"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// assumed stands in for a declared lifetime where there is neither one nor a predictor.
const assumed = cluster.Hour

// Distribution is how long a request may run in all.
type Distribution struct {
	// shares end in each doubling, evenly in the logarithm; but those in the declared lifetime's end just then.
	shares   [doublings]float32
	declared cluster.Millis
	ranFor   cluster.Millis
}

// A Forecast is the Distribution of requests with the same Traits, kept up to date at little cost.
type Forecast struct {
	Distribution
	like    *like
	version uint32
}

// Predict returns the distribution of r's lifetime, as it looks at now.
func (p *Predictor) Predict(now cluster.Millis, r *cluster.Request) Distribution {
	var f Forecast
	p.Update(now, r, &f)
	return f.Distribution
}

// Update makes f the forecast for r, which must have the Traits that it had the last time, and reports whether f changed.
// It predicts again only if a request of r's customer has ended, or has run for longer than expected.
func (p *Predictor) Update(now cluster.Millis, r *cluster.Request, f *Forecast) (changed bool) {
	if p == nil {
		return f.takeAsDeclared(r)
	}
	p.passTime(now)
	if f.like == nil {
		f.like = p.hazards.likeOf(r)
	} else if f.version == f.like.rows[byCustomer].version {
		return false
	}
	known, left := f.like.features(), float32(1)
	f.Distribution, f.version = Distribution{declared: r.DeclaredLifetime}, f.like.rows[byCustomer].version
	const negligible = 1e-3
	b := 0
	for ; b < doublings-1; b++ {
		share := left * p.hazards.hazard(&known, b)
		if left-share < negligible {
			break
		}
		f.shares[b], left = share, left-share
	}
	f.shares[b] = left
	return true
}

func (f *Forecast) takeAsDeclared(r *cluster.Request) (changed bool) {
	if f.like == nil && f.declared > 0 {
		return false
	}
	*f = Forecast{Distribution: Distribution{declared: cmp.Or(r.DeclaredLifetime, assumed)}}
	f.shares[doublingOf(f.declared)] = 1
	return true
}

// Declaring returns the distribution for a request with the same Traits that declares that lifetime.
func (d Distribution) Declaring(declared cluster.Millis) Distribution {
	if declared > 0 {
		d.declared = declared
	}
	return d
}

// span returns the lifetimes, in milliseconds, over which doubling b's share is spread.
func (d *Distribution) span(b int) (from, to float64) {
	if d.declared > d.ranFor && b == doublingOf(d.declared) {
		return float64(d.declared), float64(d.declared)
	}
	to = float64(int64(1) << (firstEndLog + b))
	from = max(to/2, float64(d.ranFor))
	return from, max(from, to)
}

// Given returns the distribution for a request that has run for so long, and is still running.
// Where none was expected to, it is taken to end within its next doubling.
func (d Distribution) Given(ranFor cluster.Millis) Distribution {
	b := doublingOf(ranFor)
	if from, to := d.span(b); float64(ranFor) >= to {
		d.shares[b] = 0
	} else if float64(ranFor) > from {
		d.shares[b] *= float32(math.Log(to/float64(ranFor)) / math.Log(to/from))
	}
	clear(d.shares[:b])
	var left float32
	for _, share := range d.shares[b:] {
		left += share
	}
	if left == 0 {
		d.shares[min(b+1, doublings-1)], left = 1, 1
	}
	for i := b; i < doublings; i++ {
		d.shares[i] /= left
	}
	d.ranFor = max(d.ranFor, ranFor)
	return d
}

// Quantile returns the lifetime within which that share end.
func (d *Distribution) Quantile(share float64) cluster.Millis {
	last, within := 0, 1.0
	for b, own := range d.shares {
		if own == 0 {
			continue
		}
		last = b
		if share <= float64(own) {
			within = max(share, 0) / float64(own)
			break
		}
		share -= float64(own)
	}
	from, to := d.span(last)
	return cluster.Millis(from * math.Exp(within*math.Log(to/from)))
}

// Mean returns the mean lifetime.
func (d *Distribution) Mean() cluster.Millis {
	mean, _ := d.Means(1)
	return cluster.Millis(min(mean, float64(cluster.Forever)))
}

// Means returns the arithmetic and the harmonic mean in milliseconds, with each lifetime counted as least or more.
// The first says how long a request holds its room, and the second how much a wait adds to its slowdown.
func (d *Distribution) Means(least cluster.Millis) (arithmetic, harmonic float64) {
	var rate float64
	for b, share := range d.shares {
		if share > 0 {
			from, to := d.span(b)
			middle := max((from+to)/2, float64(least))
			arithmetic, rate = arithmetic+float64(share)*middle, rate+float64(share)/middle
		}
	}
	return arithmetic, 1 / rate
}

// ShareOfDoubling returns the chance of a lifetime in the same doubling as that one, by which predictions are scored.
func (d *Distribution) ShareOfDoubling(lifetime cluster.Millis) float64 {
	if d.declared > 0 && lifetime > d.declared && lifetime <= heldUntil(d.declared) {
		lifetime = d.declared
	}
	return float64(d.shares[doublingOf(lifetime)])
}

// MeanBeyond returns by how many milliseconds a lifetime is expected to exceed that span.
func (d *Distribution) MeanBeyond(span cluster.Millis) (millis float64) {
	for b := doublingOf(span); b < doublings; b++ {
		if share := float64(d.shares[b]); share > 0 {
			from, to := d.span(b)
			if over := to - float64(span); from >= float64(span) {
				millis += share * (over - (to-from)/2)
			} else if over > 0 {
				millis += share * over * over / (2 * (to - from))
			}
		}
	}
	return millis
}
