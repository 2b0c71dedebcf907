//go:build linux || darwin || freebsd

package hostload

import "golang.org/x/sys/unix"

// ThreadSeconds returns the processor time of the calling thread, which the caller should lock.
func ThreadSeconds() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // these systems all have that clock
	return float64(now.Nano()) / 1e9
}
