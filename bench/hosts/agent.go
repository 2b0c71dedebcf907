//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/sshtest"
)

// agentCosts has a figure for each agent in each round.
type agentCosts struct{ percents, megabytes []float64 }

// watch measures the hosts' agents until done is called.
func (a *agentCosts) watch(cluster *sshtest.Cluster) (done func() error) {
	start, before := time.Now(), map[int]float64{}
	for _, host := range cluster.Hosts {
		for _, pid := range host.Processes() {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "\x00agent\x00") {
				before[pid], _ = cpuSeconds(pid) // a failure shows again below
			}
		}
	}
	return func() error {
		if len(before) != len(cluster.Hosts) {
			return fmt.Errorf("found %d agents on %d hosts", len(before), len(cluster.Hosts))
		}
		for pid := range before {
			seconds, err := cpuSeconds(pid)
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			var kibibytes float64
			if _, unread := fmt.Sscan(peak, &kibibytes); err != nil || unread != nil {
				return errors.New("an agent ended while it was measured")
			}
			a.percents = append(a.percents, 100*(seconds-before[pid])/time.Since(start).Seconds())
			a.megabytes = append(a.megabytes, kibibytes*1024/1e6)
		}
		return nil
	}
}

// cpuSeconds reads the clock that clock_getcpuclockid(3) names: all of a process's threads, and no child.
func cpuSeconds(pid int) (float64, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return float64(used.Nano()) / 1e9, err
}
