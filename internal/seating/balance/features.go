package balance

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/seating/loadindex"
)

// features are what a policy sees of an option.
type features struct {
	closed bool    // it is not to be drawn
	excess float64 // of its cost over the water level, or 0 if it is below
	room   float64 // for unseen jobs, before it reaches the water level
	gain   float64 // of the scorer
	inputs [policyInputs]float64
}

// farExcess closes the options that are so much worse than the best that trying them would cost too much.
const farExcess = 0.6

// describe fills in the options' features. A host's cost is the logarithm of the job's expected time there,
// plus a toll for being in the way that grows with the traffic, plus a little for an old report.
func describe(options []option, job Job, profile *loadindex.Profile, others traffic) {
	var cores, unseenJobs float64
	for i := range options {
		cores += options[i].host.Cores
		unseenJobs += others.unseenPerSec * (min(options[i].ageSec, 60) + options[i].host.sendSec) / float64(len(options))
	}
	toll := others.jobs / (others.jobs + cores/4)
	spare := slices.ContainsFunc(options, func(o option) bool { return !o.taken })
	costs, depths := make([]float64, len(options)), make([]float64, len(options))
	for i := range options {
		o := &options[i]
		costs[i] = math.Log(o.seconds) + toll*o.inTheWay(profile) + 0.3*o.ageSec/(o.ageSec+30)
		depths[i] = max(o.host.Cores, o.situation.Tasks+1)
		if spare && o.crowds {
			costs[i] = math.Inf(1)
		}
	}
	least := slices.Min(costs)
	level := waterLevel(costs, depths, least, unseenJobs)
	for i := range options {
		o := &options[i]
		o.excess, o.room = max(0, costs[i]-level), 0.3+max(0, level-costs[i])*depths[i]
		// Among many unseen jobs a point of score moves much of the traffic. Without them it is worth only 2.5% of a job's time.
		o.gain = 1 + 3/(1+unseenJobs)
		// A job shares a core with one of the sender's own only where that is best, never by chance.
		o.closed = o.excess > farExcess || spare && o.taken && costs[i] > least
		if !o.closed {
			o.setInputs(job, profile, costs[i]-least)
		}
	}
}

func (o *option) setInputs(job Job, profile *loadindex.Profile, overLeast float64) {
	away := 1.0
	if o.host.Name == job.Origin {
		away = 0
	}
	o.inputs = [policyInputs]float64{
		min(2, 2*overLeast), o.ageSec / (o.ageSec + 2), 2 * o.sendSec / o.seconds, away,
		min(2, (o.situation.Tasks+profile.Threads)/o.host.Cores), min(2, float64(o.jobs)/o.host.Cores),
		min(2, 2*profile.Shares[loadindex.CPU]*o.situation.Crowding[loadindex.CPU]), min(2, 2*o.deviceCrowding(profile)),
	}
}

func (o *option) deviceCrowding(job *loadindex.Profile) float64 {
	crowding := &o.situation.Crowding
	return job.Shares[loadindex.Disk]*crowding[loadindex.Disk] + job.Shares[loadindex.Network]*crowding[loadindex.Network]
}

// inTheWay measures how full the resources that a job needs already are. There it slows other jobs,
// and later ones slow it, neither of which the index counts.
func (o *option) inTheWay(job *loadindex.Profile) float64 {
	return job.Shares[loadindex.CPU]*math.Log(1+o.situation.Tasks/o.host.Cores) + o.deviceCrowding(job)
}

// waterLevel returns the cost that the best hosts will have risen to, once the jobs that no report shows yet
// have spread over them. Below that level a lead is an illusion, since every origin sees it and goes there.
// A host's depth is the number of jobs that raise its cost by 1.
func waterLevel(costs, depths []float64, least, jobs float64) float64 {
	if jobs <= 0 {
		return least
	}
	for level := math.MaxFloat64; ; {
		volume, depth := jobs, 0.0
		for i, cost := range costs {
			if cost <= level {
				volume, depth = volume+(cost-least)*depths[i], depth+depths[i]
			}
		}
		next := least + volume/depth
		if next >= level || depth == 0 {
			return level
		}
		level = next
	}
}
