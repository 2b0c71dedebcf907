package queue_test

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
)

// Brief requests fill the cluster for days, and the predictor knows them well before the long one comes.
func TestUnderALearnedOrderNobodyStarves(t *testing.T) {
	for _, declared := range []cluster.Millis{0, cluster.Second, 10 * minute, 5 * hour} {
		for size, copies := range map[float64]int{1: 1, 8: 3} {
			t.Run(fmt.Sprint(declared, "-", size), func(t *testing.T) {
				r, long := newRig(gpuNodes(3), policy.AdmitAll{}, queue.Slowdown), gpus(size, 100*hour).times(copies).declares(100*hour)
				for at := cluster.Millis(0); at < 2*cluster.Day && (long.arrival == 0 || !long.ran()); at += 12 * cluster.Second {
					r.submit(at, gpus(0.5, 10*minute).declares(declared))
					if at == 2*hour {
						r.submit(at, long)
					}
				}
				wantStart(t, long, 2*hour, 30*hour)
			})
		}
	}
}
