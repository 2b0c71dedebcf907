package forecast

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Resample draws the arrivals from Now to Now+horizon, about share of them, by stringing
// together random stretches of the recent past. That keeps bursts, the mix of shapes and,
// once a day has been seen, the time of day. Each type is then thinned or topped up to follow
// its forecast and the events. Lifetimes that have ended are used as they were; the others are drawn.
func (o *Outlook) Resample(horizon cluster.Millis, share float64, random *rand.Rand) []workload.Arrival {
	const stretches = 8
	s := sampler{Outlook: o, share: share, random: random, dropped: make([]float64, len(o.kindOf))}
	length := max(min(horizon/stretches, o.Span()/4), horizon/1024, 1)
	length = min(length, o.Span())
	for at := o.Now; at < o.Now+horizon; at += length {
		s.stretch(at, o.stretchFor(at, length, random), length)
	}
	slices.SortStableFunc(s.arrivals, func(a, b workload.Arrival) int { return cmp.Compare(a.At, b.At) })
	return s.arrivals
}

// stretchFor returns the start of a past stretch that stands in for the one from at.
func (o *Outlook) stretchFor(at, length cluster.Millis, random *rand.Rand) cluster.Millis {
	earliest, latest := o.Now-o.Span(), o.Now-length
	if latest-earliest < cluster.Day {
		return earliest + cluster.Millis(random.Int64N(int64(latest-earliest+1)))
	}
	newest := latest - ((latest-at)%cluster.Day+cluster.Day)%cluster.Day
	days := (newest-earliest)/cluster.Day + 1
	return newest - cluster.Day*cluster.Millis(random.Int64N(int64(days)))
}

type sampler struct {
	*Outlook
	share    float64
	random   *rand.Rand
	dropped  []float64 // the share of each kind that the present stretch has too many
	arrivals []workload.Arrival
}

// stretch fills the time from at with what arrived from source.
func (s *sampler) stretch(at, source, length cluster.Millis) {
	for _, k := range s.kinds {
		kept, lacking := s.match(k, at, source, length)
		s.dropped[k.number] = 1 - kept
		k.pieces(at, at+length, func(from, to cluster.Millis, factor float64) {
			s.topUp(k, from, to, lacking*min(factor, 1)+max(factor-1, 0))
		})
	}
	first := sort.Search(len(s.window), func(i int) bool { return s.window[i].at >= source })
	for n := 0.0; ; n++ {
		// One from each run of 1/share arrivals, so that thinning adds little noise.
		i := first + int((n+s.random.Float64())/s.share)
		if i >= len(s.window) || s.window[i].at >= source+length {
			return
		}
		past := &s.window[i]
		k, then := s.kindAt[i], past.at-source+at
		if s.random.Float64() < (1-s.dropped[k.number])*k.usualShare(past.at)*min(k.factor(then), 1) {
			s.add(then, past)
		}
	}
}

// match compares whole days around the source with the forecast for the days that they stand in for,
// so that bursts within a day remain. It returns the share of the source's arrivals to keep,
// and the share of the forecast that they leave unmet.
func (s *sampler) match(k *kind, at, source, length cluster.Millis) (kept, lacking float64) {
	switch {
	case s.smooth:
		return 0, 1
	case !k.followed:
		return 1, 0
	}
	width := min((length+cluster.Day-1)/cluster.Day*cluster.Day, s.Span())
	from := min(max(source-(width-length)/2, s.Now-s.Span()), s.Now-width)
	had := (k.usualBefore[s.before(k, from+width+1)] - k.usualBefore[s.before(k, from)]) / width.Hours()
	ahead := max(at-(width-length)/2, s.Now)
	wanted := s.usualPerHour(k, ahead, ahead+width)
	if wanted >= had {
		return 1, 1 - had/max(wanted, 1e-300)
	}
	return wanted / had, 0
}

// topUp adds a Poisson stream at a multiple of the usual rate. Its requests are like the latest of their kind.
func (s *sampler) topUp(k *kind, from, to cluster.Millis, multiple float64) {
	if multiple <= 0 {
		return
	}
	const fewestModels, mostSteps = 500, 48
	models := k.places[max(min(s.before(k, s.Now-cluster.Day), len(k.places)-fewestModels), 0):]
	for step := max(cluster.Hour, (to-from)/mostSteps); from < to; from += step {
		end := min(from+step, to)
		expected := multiple * s.share * s.usualPerHour(k, from, end) * (end - from).Hours()
		for n := s.random.ExpFloat64(); n < expected; n += s.random.ExpFloat64() {
			s.add(from+cluster.Millis(n/expected*float64(end-from)), &s.window[models[s.random.IntN(len(models))]])
		}
	}
}

func (s *sampler) add(at cluster.Millis, like *seen) {
	lifetime := like.lifetime
	switch {
	case lifetime == neverRan:
		lifetime = s.Lifetimes.Draw(like.request, 0, s.random)
	case lifetime < neverRan:
		lifetime = s.Lifetimes.Draw(like.request, cutShort(lifetime), s.random)
	case lifetime == stillRunning && like.at < s.recalledBefore:
		lifetime = s.Lifetimes.Draw(like.request, max(s.recalledAt-like.at, 0), s.random)
	case lifetime == stillRunning:
		lifetime = s.Lifetimes.Draw(like.request, max(s.Now-like.at-like.waited, 0), s.random)
	}
	s.arrivals = append(s.arrivals, workload.Arrival{At: at, Lifetime: lifetime, Request: like.request})
}
