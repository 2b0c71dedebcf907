package numeric

import "math/rand/v2"

// Seed names a stream of random numbers. Work that runs in parallel takes its seed from its
// index, so that results do not depend on the number of cores.
type Seed uint64

// Child returns the seed of the i-th stream below s, unrelated to s and to its other children.
func (s Seed) Child(i int) Seed {
	return Seed(rand.NewPCG(uint64(s), uint64(i)*0x9e3779b97f4a7c15+1).Uint64())
}

// Named returns the child for a purpose, such as "training", that must not share draws with others.
func (s Seed) Named(purpose string) Seed {
	for _, letter := range purpose {
		s = s.Child(-int(letter))
	}
	return s
}

// Random starts the stream.
func (s Seed) Random() *rand.Rand { return rand.New(rand.NewPCG(uint64(s), uint64(s.Child(0)))) }
