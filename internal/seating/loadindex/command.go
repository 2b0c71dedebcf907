package loadindex

import (
	"math"

	"github.com/usher/usher/internal/numeric"
)

const (
	// waiting takes Memory's place among a job's shares of time: time that no load changes.
	waiting = Memory

	referenceDiskBytesPerSec = 200e6
	keptRuns                 = 4  // of each command, to compare the next with
	earlyRuns                = 10 // within which a stall may be all that is known of a command
	commandMemoryRuns        = 30 // about how many runs a command's averages span
)

// Profile is what a command asks of an idle reference host.
type Profile struct {
	Seconds     float64
	Threads     float64 // at least 1
	MemoryBytes float64
	// Shares are those of its time on the CPU, the disk and the network and, last, on none of them.
	// They are its sensitivity to each, and sum to 1.
	Shares [Resources]float64
}

// Typical is the profile of a command that has not run before.
func Typical() Profile {
	return Profile{Seconds: 10, Threads: 1, Shares: [Resources]float64{0.8, 0.1, 0.05, 0.05}}
}

// Usage returns the load that one run puts on a host.
func (p *Profile) Usage() Usage {
	return Usage{p.Threads * p.Shares[CPU], p.Shares[Disk], p.Shares[Network], p.MemoryBytes}
}

// Run is a measured run of a command.
type Run struct {
	Situation   Situation `json:"situation"` // as it started, with the jobs that joined it
	Seconds     float64   `json:"seconds"`
	CPUSeconds  float64   `json:"cpu_seconds"`
	DiskBytes   float64   `json:"disk_bytes"`
	MemoryBytes float64   `json:"-"`
}

// Command is what has been learned of a recurring command. Times are averages, as on the reference host.
type Command struct {
	Runs        int     `json:"runs"`
	LastUsed    int     `json:"last_used"` // the model's count of runs at the time
	Seconds     float64 `json:"seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"` // of all threads
	DiskSeconds float64 `json:"disk_seconds"`
	RestSeconds float64 `json:"rest_seconds"` // what those two leave unexplained; it may be negative
	Threads     float64 `json:"threads"`
	MemoryBytes float64 `json:"memory_bytes"`
	// Tilt is the comparator's correction to the logarithm of each measured share.
	Tilt [Resources]float64 `json:"tilt"`
	// Follow is how far a run's time follows its size, as an exponent from 0 to 1.
	Follow float64 `json:"follow"`
	// Scatter is the mean square of the comparator's error: high where runs differ in size.
	Scatter float64 `json:"scatter"`
	Recent  []Run   `json:"recent"`
}

func (c *Command) profile() Profile {
	cpu, rest := c.CPUSeconds/c.Threads, max(0, c.RestSeconds)
	// Unexplained time may be the disk's too, where a command writes little but syncs often.
	synced := rest / 2 * c.DiskSeconds / (c.DiskSeconds + rest/10 + 1e-9)
	shares := [Resources]float64{CPU: cpu, Disk: c.DiskSeconds + synced, Network: (rest - synced) / 2, waiting: (rest - synced) / 2}
	floor, sum := 0.005*(cpu+c.DiskSeconds+rest)+1e-9, 0.0
	for r := range shares {
		shares[r] = (shares[r] + floor) * math.Exp(c.Tilt[r])
		sum += shares[r]
	}
	for r := range shares {
		shares[r] /= sum
	}
	return Profile{c.Seconds, c.Threads, c.MemoryBytes, shares}
}

// measure folds a run into the averages, given how much its host stretched each resource.
func (c *Command) measure(run *Run, speed float64, stretch [Resources]float64) {
	c.Runs++
	step := 1 / float64(min(c.Runs, commandMemoryRuns))
	// Contention hides threads and never invents them, so the count rises at once and falls slowly.
	threads := numeric.Clamp(run.CPUSeconds/run.Seconds, 1, 4096)
	c.Threads = max(threads, c.Threads+(threads-c.Threads)/commandMemoryRuns)
	c.MemoryBytes += step * (run.MemoryBytes - c.MemoryBytes)

	cpu, disk := run.CPUSeconds*speed, run.DiskBytes/referenceDiskBytesPerSec
	rest := c.unexplainedSeconds(run, speed, stretch)
	c.CPUSeconds += step * (cpu - c.CPUSeconds)
	c.DiskSeconds += step * (disk - c.DiskSeconds)
	c.RestSeconds += step * (rest - c.RestSeconds)

	profile := c.profile()
	c.Seconds += step * (run.Seconds/mix(&profile.Shares, &stretch) - c.Seconds)
}

// unexplainedSeconds is what is left of a run's time after its CPU time and its disk traffic.
func (c *Command) unexplainedSeconds(run *Run, speed float64, stretch [Resources]float64) float64 {
	cpu, disk := run.CPUSeconds*speed, run.DiskBytes/referenceDiskBytesPerSec
	return run.Seconds/stretch[Memory] - cpu/c.Threads*stretch[CPU] - disk*stretch[Disk]
}

// size returns a run's size over the command's usual one, as far as its CPU time and disk traffic tell.
func (c *Command) size(run *Run, speed float64) float64 {
	cpu, disk, unmeasured := run.CPUSeconds*speed, run.DiskBytes/referenceDiskBytesPerSec, c.Seconds/100+1e-9
	return (cpu/c.Threads + disk + unmeasured) / (c.CPUSeconds/c.Threads + c.DiskSeconds + unmeasured)
}

// mix returns the index: how much a job with these shares is stretched as a whole.
func mix(shares, stretch *[Resources]float64) float64 {
	return stretch[Memory] * (shares[CPU]*stretch[CPU] + shares[Disk]*stretch[Disk] + shares[Network]*stretch[Network] + shares[waiting])
}
