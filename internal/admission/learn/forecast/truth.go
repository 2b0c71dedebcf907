package forecast

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// Truth is demand that is known rather than estimated, as it is in a generated scenario.
type Truth struct {
	Types []workload.Type // for the shapes and lifetimes
	Rates Rates
}

// Outlook returns what a perfect forecast would say at now.
func (t *Truth) Outlook(now cluster.Millis, seed numeric.Seed) *Outlook {
	const endsPerType, span = 10_000, 4 * windowSpan
	var tables lifeTables
	random := seed.Child(0).Random()
	for i := range t.Types {
		for range endsPerType {
			tables.observe(&t.Types[i].Request, t.Types[i].Lifetime.Draw(random), true, 1)
		}
	}
	o := &Outlook{Now: now, Age: span, Lifetimes: tables.fit(), usual: t.Rates, trust: 1, smooth: true}
	stream := workload.NewPoisson(t.Types, seed.Child(1))
	for a := stream.Next(); a.At < span && len(o.window) < MaxWindow; a = stream.Next() {
		o.window = append(o.window, seen{now - span + a.At, neverRan, a.Request, 0})
	}
	for i, shift := 0, now-o.window[len(o.window)-1].at; i < len(o.window); i++ {
		o.window[i].at += shift
	}
	o.index()
	return o
}
