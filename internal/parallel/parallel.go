// Package parallel spreads numbered pieces of work over the cores.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls work(i) for each i below n, on all cores, and waits for them all.
// Each call should write only to the i-th place of a result, to be summed in order afterwards.
func For(n int, work func(i int)) { On(runtime.GOMAXPROCS(0), n, work) }

// On is For on a number of goroutines, one at least. A panic in work stops the rest,
// and is raised again in the caller, who can then recover from it.
func On(workers, n int, work func(i int)) {
	var (
		next    atomic.Int64
		failure atomic.Pointer[string]
		group   sync.WaitGroup
	)
	for range min(n, max(workers, 1)) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					text := fmt.Sprintf("%v\n%s", cause, debug.Stack())
					failure.CompareAndSwap(nil, &text)
				}
			}()
			for i := int(next.Add(1)) - 1; i < n && failure.Load() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	group.Wait()
	if text := failure.Load(); text != nil {
		panic(*text)
	}
}
