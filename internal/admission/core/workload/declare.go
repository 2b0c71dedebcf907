package workload

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

// DeclareLifetimes makes every type declare its lifetimes truly.
func (s *Scenario) DeclareLifetimes() {
	for i := range s.Types {
		s.Types[i].Overstatement = 1
	}
}

// Declares reports whether any type declares lifetimes.
func Declares(types []Type) bool {
	return slices.ContainsFunc(types, func(t Type) bool { return t.Overstatement > 0 })
}

// Declarations round up to steps about 2% apart, so that requests can be shared, not allocated.
const stepsPerDoubling = 32

type declaring struct {
	stream   Stream
	types    []Type
	requests [][]*cluster.Request // by type and step
	random   *rand.Rand
}

// Declaring adds to a stream of the types' requests the lifetimes that they declare: the true one
// times a factor that is uniform from 1 up and has the type's Overstatement as its mean.
// The arrivals and true lifetimes stay as they were.
func Declaring(stream Stream, types []Type, seed numeric.Seed) Stream {
	if !Declares(types) {
		return stream
	}
	return &declaring{stream, types, make([][]*cluster.Request, len(types)), seed.Random()}
}

func (d *declaring) Next() Arrival {
	a := d.stream.Next()
	if a.Request == nil || d.types[a.Request.Type.Index].Overstatement == 0 {
		return a
	}
	i := a.Request.Type.Index
	declared := float64(a.Lifetime) * (1 + 2*(d.types[i].Overstatement-1)*d.random.Float64())
	step := int(math.Ceil(stepsPerDoubling * math.Log2(min(max(declared, 1), float64(cluster.Forever)))))
	for step >= len(d.requests[i]) {
		d.requests[i] = append(d.requests[i], nil)
	}
	if d.requests[i][step] == nil {
		r := *a.Request
		r.DeclaredLifetime = cluster.Millis(math.Ceil(math.Exp2(float64(step) / stepsPerDoubling)))
		d.requests[i][step] = &r
	}
	a.Request = d.requests[i][step]
	return a
}
