// Package hostsim simulates unequal hosts that share jobs, to train and measure the balancer.
package hostsim

import (
	"errors"
	"fmt"
	"math"

	"github.com/usher/usher/internal/numeric"
)

// Host is a simulated machine. Speeds are over the reference host's.
type Host struct {
	Name        string
	Cores       int
	Speed       float64 // of one core
	DiskSpeed   float64
	MemoryBytes int64
}

// Kind is a recurring command. Its times are those of a run of average size on an idle reference host.
type Kind struct {
	Name        string
	Weight      float64 // how often it comes, against the other kinds
	CPUSec      float64 // of all its threads
	Threads     int
	DiskSec     float64
	NetworkSec  float64
	MemoryBytes int64
	SendSec     float64 // to move it to another host over an idle link
}

// Load is the background's demand on each resource, as a share of the host's capacity. Above 1 it queues.
type Load struct{ CPU, Memory, Disk, Network float64 }

// Scenario is a cluster and its work.
type Scenario struct {
	Hosts []Host
	Mix   []Kind
	// Utilisation sets each host's own Poisson stream of jobs, as a share of what the background
	// leaves of its scarcest resource. So running every job where it arrives is always stable.
	Utilisation  float64
	OneOffShare  float64 // of the jobs: their command has never run before
	ReportAgeSec float64
	Jobs         int // that are measured, after a warm-up
	TrainingJobs int // that a learning policy sees first

	// Background has a series for each host, which repeats, from a point that the seed picks.
	// Hosts take the series in turn if there are fewer. Nil means made up from the seed.
	Background         [][]Load
	TrainingBackground [][]Load // likewise
	StepSec            float64  // between the loads of a series
}

const gib = 1 << 30

// Mixed returns the standard scenario: hosts of speeds 1 to 4, whose disks and memory vary
// apart from their speed, and jobs that lean on each of the four resources.
func Mixed(hosts int, utilisation float64) Scenario {
	s := standard(hosts, utilisation)
	for i := range s.Hosts {
		s.Hosts[i].Speed = 1 + 3*float64(i)/float64(max(1, hosts-1))
		s.Hosts[i].DiskSpeed = []float64{3, 1.5, 4, 2}[i%4]
		s.Hosts[i].MemoryBytes = []int64{16, 32, 8}[i%3] * gib
	}
	s.Mix = []Kind{
		{Name: "compile", Weight: 0.35, CPUSec: 40, Threads: 1, DiskSec: 1.5, MemoryBytes: gib / 2, SendSec: 0.5},
		{Name: "test", Weight: 0.15, CPUSec: 100, Threads: 4, DiskSec: 1, MemoryBytes: gib, SendSec: 0.5},
		{Name: "archive", Weight: 0.2, CPUSec: 4, Threads: 1, DiskSec: 24, MemoryBytes: gib / 8, SendSec: 0.3},
		{Name: "fetch", Weight: 0.1, CPUSec: 3, Threads: 1, DiskSec: 1, NetworkSec: 12, MemoryBytes: gib / 8, SendSec: 0.2},
		{Name: "analyse", Weight: 0.1, CPUSec: 40, Threads: 1, DiskSec: 2, MemoryBytes: 5 * gib, SendSec: 1},
		{Name: "lint", Weight: 0.1, CPUSec: 3, Threads: 1, DiskSec: 0.2, MemoryBytes: gib / 8, SendSec: 0.3},
	}
	return s
}

// Equal returns the scenario in which there is least to learn: equal hosts, and jobs that only compute.
func Equal(hosts int, utilisation float64) Scenario {
	s := standard(hosts, utilisation)
	s.Mix = []Kind{{Name: "compute", Weight: 1, CPUSec: 20, Threads: 1, SendSec: 0.3}}
	return s
}

func standard(hosts int, utilisation float64) Scenario {
	s := Scenario{Utilisation: utilisation, OneOffShare: 0.1, ReportAgeSec: 1, Jobs: 1000 + 30*hosts, TrainingJobs: 3000 + 150*hosts, StepSec: 10}
	for i := range hosts {
		s.Hosts = append(s.Hosts, Host{Name: fmt.Sprintf("host%d", i+1), Cores: 4, Speed: 1, DiskSpeed: 1, MemoryBytes: 16 * gib})
	}
	return s
}

// Limits of a scenario.
const (
	MaxHosts = 1000
	MaxJobs  = 1_000_000
)

func (s *Scenario) check() error {
	switch {
	case len(s.Hosts) == 0 || len(s.Hosts) > MaxHosts:
		return fmt.Errorf("a scenario needs 1 to %d hosts", MaxHosts)
	case s.Jobs < 1 || s.Jobs > MaxJobs || s.TrainingJobs < 0 || s.TrainingJobs > MaxJobs:
		return fmt.Errorf("a scenario needs 1 to %d jobs", MaxJobs)
	case !numeric.Within(0.01, 0.99, s.Utilisation):
		return errors.New("utilisation must be from 0.01 to 0.99")
	case !numeric.Within(0.01, 1e6, s.StepSec) || !numeric.Within(0, 1e6, s.ReportAgeSec):
		return errors.New("the background's step must be at least 0.01 s, and the reports' age not negative")
	case len(s.Mix) == 0:
		return errors.New("a scenario needs a kind of job")
	}
	names := map[string]bool{}
	for _, h := range s.Hosts {
		if names[h.Name] || h.Cores < 1 || h.MemoryBytes < 1 || !numeric.Within(0.01, 100, h.Speed, h.DiskSpeed) {
			return fmt.Errorf("host %q needs a name of its own, cores, memory, and speeds from 0.01 to 100", h.Name)
		}
		names[h.Name] = true
	}
	for _, k := range s.Mix {
		if k.Threads < 1 || k.MemoryBytes < 0 || !numeric.Within(0, 1e6, k.CPUSec, k.DiskSec, k.NetworkSec, k.SendSec) ||
			!numeric.Within(1e-3, math.MaxFloat32, k.Weight, k.CPUSec+k.DiskSec+k.NetworkSec) {
			return fmt.Errorf("kind %q needs a weight, a thread and some work", k.Name)
		}
	}
	return errors.Join(checkBackground(s.Background), checkBackground(s.TrainingBackground))
}

func checkBackground(background [][]Load) error {
	for i, series := range background {
		if len(series) == 0 {
			return fmt.Errorf("background series %d is empty", i+1)
		}
		for _, l := range series {
			if !numeric.Within(0, 100, l.CPU, l.Memory, l.Disk, l.Network) {
				return fmt.Errorf("background series %d has a load that is not from 0 to 100 times the capacity", i+1)
			}
		}
	}
	return nil
}
