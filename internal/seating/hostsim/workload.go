package hostsim

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
)

// job is one submission. Only the machines and the oracle may look at its work.
type job struct {
	number    int
	submitSec float64
	origin    int
	command   string
	kind      *Kind

	cpuSec, diskSec, networkSec float64
}

// stream makes the jobs of all hosts, in order of submission.
type stream struct {
	scenario       *Scenario
	random         *rand.Rand
	origins, kinds distuv.Categorical
	perSec         float64
	name           string
	last           job
}

func newStream(s *Scenario, background [][]Load, seed numeric.Seed) *stream {
	st := &stream{scenario: s, random: seed.Random(), name: strconv.FormatUint(uint64(seed), 36)}
	var rates, weights []float64
	for i, h := range s.Hosts {
		rates = append(rates, s.Utilisation*capacityPerSec(h, s.Mix, background[i]))
		st.perSec += rates[i]
	}
	for _, k := range s.Mix {
		weights = append(weights, k.Weight)
	}
	st.origins, st.kinds = distuv.NewCategorical(rates, st.random), distuv.NewCategorical(weights, st.random)
	return st
}

// capacityPerSec returns the rate of jobs that would fill what the background leaves of a host's scarcest resource.
func capacityPerSec(h Host, mix []Kind, background []Load) float64 {
	var weight, cpuSec, diskSec, networkSec float64
	for _, k := range mix {
		weight, cpuSec, diskSec, networkSec = weight+k.Weight, cpuSec+k.Weight*k.CPUSec, diskSec+k.Weight*k.DiskSec, networkSec+k.Weight*k.NetworkSec
	}
	var cpu, disk, network float64
	for _, l := range background {
		// Jobs get a share even of a resource that the background fills.
		cpu, disk, network = cpu+max(0.1, 1-l.CPU), disk+max(0.1, 1-l.Disk), network+max(0.1, 1-l.Network)
	}
	return weight / float64(len(background)) * min(cpu*float64(h.Cores)*h.Speed/cpuSec, disk*h.DiskSpeed/diskSec, network/networkSec)
}

func (st *stream) next() *job {
	kind := &st.scenario.Mix[int(st.kinds.Rand())]
	j := job{
		number: st.last.number + 1, submitSec: st.last.submitSec + st.random.ExpFloat64()/st.perSec,
		origin: int(st.origins.Rand()), command: kind.Name, kind: kind,
	}
	if st.random.Float64() < st.scenario.OneOffShare {
		j.command = st.name + "-" + strconv.Itoa(j.number)
	}
	size := st.scatter(0.4)
	j.cpuSec, j.diskSec, j.networkSec = kind.CPUSec*size*st.scatter(0.1), kind.DiskSec*size*st.scatter(0.1), kind.NetworkSec*size*st.scatter(0.1)
	st.last = j
	return &j
}

// scatter draws a log-normal factor whose mean is 1.
func (st *stream) scatter(sigma float64) float64 {
	return distuv.LogNormal{Mu: -sigma * sigma / 2, Sigma: sigma, Src: st.random}.Rand()
}

// backgrounds returns each host's series for one run.
func backgrounds(s *Scenario, given [][]Load, seed numeric.Seed) [][]Load {
	series, random := make([][]Load, len(s.Hosts)), seed.Random()
	for i := range series {
		if len(given) == 0 {
			series[i] = madeUp(s.StepSec, random)
			continue
		}
		whole := given[i%len(given)]
		start := random.IntN(len(whole))
		series[i] = slices.Concat(whole[start:], whole[:start])
	}
	return series
}

// madeUp returns a series in which each resource switches between a low level and bursts, which last two minutes
// on average and take up to 60% of the time, with some noise from step to step.
func madeUp(stepSec float64, random *rand.Rand) []Load {
	const steps, burstSec = 1000, 120
	levels := func(low, high float64) (series [steps]float64) {
		duty, level := 0.6*random.Float64(), 0.0
		for i := range series {
			if i == 0 || random.Float64() < stepSec/burstSec {
				level = low * random.Float64()
				if random.Float64() < duty {
					level = high * (0.4 + 0.6*random.Float64())
				}
			}
			series[i] = level * (0.85 + 0.3*random.Float64())
		}
		return series
	}
	cpu, memory, disk, network := levels(0.2, 1.2), levels(0.3, 0.7), levels(0.1, 1.2), levels(0.1, 1)
	series := make([]Load, steps)
	for i := range series {
		series[i] = Load{cpu[i], memory[i], disk[i], network[i]}
	}
	return series
}
