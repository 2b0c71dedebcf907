package experiment

import (
	"math"

	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

// maxSteps bounds the stretch of a series that one round uses.
const maxSteps = 3600

// background returns each host's load in a round, all at the same step. Given series are dealt out
// in turn, each from a random start. With none, the hosts get made-up loads from light to heavy.
func (p Plan) background(given []*hostload.Series, round int) []*hostload.Series {
	seed := p.Seed.Named("background").Child(round)
	random, loads := seed.Random(), make([]*hostload.Series, p.Hosts)
	if len(given) == 0 {
		for host, rank := range random.Perm(p.Hosts) {
			mean := loadgen.UsualMean
			mean[hostload.CPU] = 0.1 + 0.9*float64(rank)/float64(max(p.Hosts-1, 1))
			loads[host] = loadgen.Make(loadgen.Recipe{Mean: mean, StepSec: 1, Steps: maxSteps}, seed.Child(host))
		}
		return loads
	}
	stepSec := math.Inf(1)
	for _, series := range given {
		stepSec = min(stepSec, max(series.StepSec, 0.1))
	}
	for host := range loads {
		whole := given[(round*p.Hosts+host)%len(given)]
		steps := int(min(math.Ceil(whole.Seconds()/stepSec), maxSteps))
		startSec := (float64(random.IntN(len(whole.Points))) * whole.StepSec) + min(stepSec, whole.StepSec)/2
		loads[host] = &hostload.Series{Name: whole.Name, StepSec: stepSec, Points: make([]hostload.Point, max(steps, 2))}
		for i := range loads[host].Points {
			loads[host].Points[i] = whole.At(startSec + float64(i)*stepSec)
		}
	}
	return loads
}

// profile describes the first of the background loads.
func (p Plan) profile(given []*hostload.Series) Profile {
	if len(given) == 0 {
		given = p.background(nil, 0)
	}
	return NewProfile(given[0])
}
