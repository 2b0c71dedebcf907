package main

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/numeric"
)

const (
	nodes, gpusPerNode, cpusPerGPU = 8, 4, 4
	load                           = 0.9
	// Slurm takes about so long over each job, in which its GPUs do no work.
	overhead = time.Second / 2
)

var accounts = []string{"vision", "speech", "physics", "biology"}

// Each account runs these kinds of job, under these names. A run time is lognormal about its median.
var kinds = []struct {
	name          string
	medianSeconds float64
}{{"debug", 4}, {"eval", 12}, {"train", 50}}

var sizes = []struct {
	share              float64
	nodes, gpusPerNode int
}{{0.45, 1, 1}, {0.25, 1, 2}, {0.18, 1, 4}, {0.08, 2, 4}, {0.04, 4, 4}}

type job struct {
	arrival, runTime   time.Duration
	account, name      string
	nodes, gpusPerNode int
	limitMinutes       int
}

// stream draws jobs until they offer the load. They come in bursts of 2.5 on average, at random times. A time limit is
// 2 to 10 times the run time, rounded up to a minute. Those that came in the backlog's time before the span all arrive at its start.
func stream(seed int, span, backlog time.Duration) (jobs []job) {
	random := numeric.Seed(seed).Named("slurm").Random()
	var arrival time.Duration
	for work := 0.0; work < load*nodes*gpusPerNode*(backlog+span).Seconds(); {
		if len(jobs) == 0 || random.Float64() < 0.4 {
			arrival = max(time.Duration(random.Int64N(int64(backlog+span)))-backlog, 0)
		}
		size, draw := sizes[0], random.Float64()
		for _, size = range sizes {
			draw -= size.share
			if draw < 0 {
				break
			}
		}
		kind := kinds[random.IntN(len(kinds))]
		seconds := min(max(math.Round(kind.medianSeconds*math.Exp(0.6*random.NormFloat64())), 1), 200)
		j := job{
			arrival: arrival, runTime: time.Duration(seconds) * time.Second, account: accounts[random.IntN(len(accounts))], name: kind.name,
			nodes: size.nodes, gpusPerNode: size.gpusPerNode, limitMinutes: int(math.Ceil(seconds * (2 + 8*random.Float64()) / 60)),
		}
		jobs, work = append(jobs, j), work+(j.runTime+overhead).Seconds()*float64(j.nodes*j.gpusPerNode)
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	return jobs
}
