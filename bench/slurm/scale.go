package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

const window = 2 * time.Minute

// printScale fills a cluster that has Slurm's default pace of scheduling, and watches its controller without usher and then with it.
func printScale() {
	kit.Check(within(func(s *scope) {
		c := startCluster(s, slices.Concat(weights, []string{"MaxJobCount=" + strconv.Itoa(2**pending), "SchedulerParameters=bf_interval=30"})...)
		c.Submit("sleep 3600", "--account", accounts[0], "--nodes", strconv.Itoa(nodes), "--exclusive")
		for _, j := range stream(*firstSeed, time.Duration(*pending)*time.Minute/10, 0)[:*pending] {
			submit(c, j)
		}
		pid := strings.TrimSpace(string(kit.Must(os.ReadFile(filepath.Join(filepath.Dir(c.Conf), "slurmctld.pid")))))
		idle := cpuSeconds(pid)
		time.Sleep(window)
		idle = cpuSeconds(pid) - idle

		began := time.Now()
		usher := c.Launch(c.Command(*binary, c.Folder(), "slurm")).AwaitReady()
		ready, usherPID := time.Since(began), strconv.Itoa(usher.Cmd.Process.Pid)
		c.Await("the first cycle", func() bool { return slurmtest.Get[view.Status](usher, "/v1/status").Slurm.Cycles > 0 })
		c.Run("sdiag", "--reset")
		busy, own, cycles := cpuSeconds(pid), cpuSeconds(usherPID), map[int64]*view.Slurm{}
		for end := time.Now().Add(window); time.Now().Before(end); time.Sleep(2 * time.Second) {
			if status := slurmtest.Get[view.Status](usher, "/v1/status").Slurm; status.Cycles > 1 {
				cycles[status.Cycles] = status
			}
		}
		busy, own = cpuSeconds(pid)-busy, cpuSeconds(usherPID)-own
		calls, callSeconds := callsServed(c.Run("sdiag"))
		var slowest view.Slurm
		for _, cycle := range cycles {
			if cycle.CycleSec > slowest.CycleSec {
				slowest = *cycle
			}
		}
		began = time.Now()
		kit.Must(usher.Text("/v1/requests/" + strconv.Itoa(*pending)))
		answered, peak := time.Since(began), peakMegabytes(usherPID)
		began = time.Now()
		usher.Stop(syscall.SIGTERM)

		kit.Header(fmt.Sprint("With ", *pending, " pending jobs"), "")
		kit.Row("Ready after | %.1f s", ready.Seconds())
		kit.Row("The slowest of %d cycles | %.2f s, of an interval of %.0f s", len(cycles), slowest.CycleSec, slowest.IntervalSec)
		kit.Row("usher's peak memory | %.0f MB", peak)
		kit.Row("usher's CPU, with the commands that it calls | %.1f%% of a core", 100*own/window.Seconds())
		kit.Row("slurmctld's CPU, without usher and with it | %.1f%% and %.1f%% of a core", 100*idle/window.Seconds(), 100*busy/window.Seconds())
		kit.Row("Calls to slurmctld, by `sdiag` | %.1f a second, which took it %.1f ms a second", calls/window.Seconds(), 1000*callSeconds/window.Seconds())
		kit.Row("`usher status` of the last job | %.2f s", answered.Seconds())
		kit.Row("A clean stop | %.1f s", time.Since(began).Seconds())
	}))
}

// cpuSeconds counts a process and the children that it has waited for.
func cpuSeconds(pid string) (seconds float64) {
	const ticksPerSecond = 100
	_, stat, _ := strings.Cut(string(kit.Must(os.ReadFile("/proc/"+pid+"/stat"))), ") ")
	for _, ticks := range strings.Fields(stat)[11:15] {
		seconds += kit.Must(strconv.ParseFloat(ticks, 64)) / ticksPerSecond
	}
	return seconds
}

func peakMegabytes(pid string) float64 {
	_, rest, _ := strings.Cut(string(kit.Must(os.ReadFile("/proc/"+pid+"/status"))), "VmHWM:")
	return kit.Must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024 / 1e6
}

var callLine = regexp.MustCompile(`REQUEST_\w+ +\( *\d+\) count:(\d+) +ave_time:\d+ +total_time:(\d+)`)

func callsServed(sdiag string) (calls, seconds float64) {
	for _, match := range callLine.FindAllStringSubmatch(sdiag, -1) {
		calls, seconds = calls+kit.Must(strconv.ParseFloat(match[1], 64)), seconds+kit.Must(strconv.ParseFloat(match[2], 64))/1e6
	}
	return calls, seconds
}
