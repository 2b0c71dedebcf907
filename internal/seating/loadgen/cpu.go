package loadgen

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/seating/hostload"
)

// spin keeps as many threads runnable as are wanted, the last for only a part of each tick,
// and returns the processor time that they got.
func spin(ctx context.Context, tasks demand, peakTasks float64) (cpuSeconds float64) {
	used := make([]float64, int(math.Ceil(peakTasks)))
	// The threads must queue in the kernel, where jobs meet them, and not in Go's scheduler.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(len(used) + int(hostload.Resources)))
	var threads sync.WaitGroup
	for i := range used {
		threads.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			before := hostload.ThreadSeconds()
			for ctx.Err() == nil {
				start, share := time.Now(), min(tasks()-float64(i), 1)
				for time.Since(start).Seconds() < share*tick.Seconds() {
					hostload.Compute(10_000)
				}
				time.Sleep(tick - time.Since(start))
			}
			used[i] = hostload.ThreadSeconds() - before
		})
	}
	threads.Wait()
	return floats.Sum(used)
}
