//go:build !(linux || darwin || freebsd)

package hostload

import "time"

var started = time.Now()

// ThreadSeconds stands in for a thread's processor time with the wall clock.
func ThreadSeconds() float64 { return time.Since(started).Seconds() }
