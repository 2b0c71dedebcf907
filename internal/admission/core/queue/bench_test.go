package queue_test

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/numeric"
)

// BenchmarkQueue times one request, from arrival to departure, on 1,000 full nodes behind a queue of steady length.
func BenchmarkQueue(b *testing.B) {
	for _, d := range backfilling {
		for _, size := range []struct{ waiting, shapes int }{{1000, 4}, {100_000, 4}, {100_000, 100_000}} {
			b.Run(fmt.Sprintf("%s/waiting=%d/shapes=%d", d, size.waiting, size.shapes), func(b *testing.B) {
				r, random := newRig(gpuNodes(1000), policy.AdmitAll{}, d), numeric.Seed(1).Random()
				fill := func() {
					r.Pause()
					for r.Waiting() < size.waiting {
						shape, lifetime := random.IntN(size.shapes), cluster.Millis(random.Int64N(int64(hour)))
						j := gpus(float64(int(1)<<(shape%4)), lifetime).declares(2 * lifetime)
						j.Demand[0] += cluster.Amount(shape)
						r.Requeue(r.now, &j.Request, r.ticketFor(j), false)
					}
					r.Resume(r.now)
				}
				for range 10 {
					fill()
				}
				for b.Loop() {
					r.until(r.departures.First().At)
					fill()
				}
			})
		}
	}
}
