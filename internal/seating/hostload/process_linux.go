package hostload

import (
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// processSeconds returns the processor time of any user's process, if these files are the running kernel's.
func (k *kernelFiles) processSeconds(id string) (seconds float64, ok bool) {
	const schedulerClock = 2 // with the process's id, as clock_getcpuclockid(3) makes it
	pid, err := strconv.ParseInt(id, 10, 32)
	var used unix.Timespec
	if k.root != "/" || err != nil || unix.ClockGettime(^int32(pid)<<3|schedulerClock, &used) != nil {
		return 0, false
	}
	return time.Duration(used.Nano()).Seconds(), true
}
