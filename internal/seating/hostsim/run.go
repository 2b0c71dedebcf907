package hostsim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/numeric"
)

// JobResult is how one measured job went.
type JobResult struct {
	Origin, Host, Kind string
	SubmitSec          float64
	Seconds            float64 // from submission to completion
}

// MeanSec returns the jobs' mean completion time.
func MeanSec(jobs []JobResult) (mean float64) {
	for _, j := range jobs {
		mean += j.Seconds / float64(len(jobs))
	}
	return mean
}

// Run simulates a scenario under one of the Policies, and returns the measured jobs in order of submission.
// A seed gives the same jobs and background under every policy. One that learns first trains on others.
func Run(ctx context.Context, s Scenario, policyName string, seed numeric.Seed) ([]JobResult, error) {
	p, err := prepare(ctx, &s, policyName, seed)
	if err != nil {
		return nil, err
	}
	return newWorld(&s, s.Background, seed).run(ctx, p, s.Jobs)
}

// policy places jobs. Each start begins a new world, with the clock at 0.
type policy interface {
	start(w *world)
	choose(j *job) (host int)
	finished(t *task)
}

// prepare returns a policy that is ready to be measured.
func prepare(ctx context.Context, s *Scenario, name string, seed numeric.Seed) (policy, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	i := slices.Index(Policies(), name)
	if i < 0 {
		return nil, fmt.Errorf("no policy is called %q; there are %s", name, strings.Join(Policies(), ", "))
	}
	p := policies[i].create(seed.Named("policy"))
	if !policies[i].trains {
		return p, nil
	}
	// Several short spells show it more kinds of background than one long one.
	const spells = 3
	for spell := range spells {
		if _, err := newWorld(s, s.TrainingBackground, seed.Named("training").Child(spell)).run(ctx, p, s.TrainingJobs/spells); err != nil {
			return nil, err
		}
	}
	return p, nil
}

type world struct {
	*Scenario
	machines []machine
	sensors  []sensor
	stream   *stream
}

func newWorld(s *Scenario, given [][]Load, seed numeric.Seed) *world {
	background := backgrounds(s, given, seed.Named("background"))
	w := &world{s, make([]machine, len(s.Hosts)), make([]sensor, len(s.Hosts)), newStream(s, background, seed.Named("jobs"))}
	calibration := seed.Named("calibration").Random()
	for i, h := range s.Hosts {
		w.sensors[i].speed = h.Speed * (0.95 + 0.1*calibration.Float64())
		w.machines[i] = machine{Host: h, background: background[i], stepSec: s.StepSec, sensor: &w.sensors[i]}
		w.machines[i].share()
	}
	return w
}

// warmUpPerHost is the number of jobs, for each host, that go before the measured ones.
const warmUpPerHost = 20

// run keeps jobs coming until all the measured ones have ended, so that the last of them meet the same load as the first.
func (w *world) run(ctx context.Context, p policy, measured int) ([]JobResult, error) {
	p.start(w)
	first, results := warmUpPerHost*len(w.Hosts)+1, make([]JobResult, measured)
	var ended []task
	for waiting := measured; waiting > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		j := w.stream.next()
		ended = w.advance(j.submitSec, ended[:0])
		for i := range ended {
			t := &ended[i]
			p.finished(t)
			if at := t.number - first; at >= 0 && at < measured {
				results[at] = JobResult{w.Hosts[t.origin].Name, w.Hosts[t.host].Name, t.kind.Name, t.submitSec, t.endSec - t.submitSec}
				waiting--
			}
		}
		if j.number < first+2*measured+10*first { // after that, let even a host that a policy has swamped drain
			host := p.choose(j)
			w.machines[host].accept(j, host)
		}
	}
	return results, nil
}

// advance moves every host on, and appends the jobs that end, in order. Between submissions the hosts do not affect each other.
func (w *world) advance(toSec float64, ended []task) []task {
	for i := range w.machines {
		for more := true; more; {
			more = w.machines[i].next(toSec, &ended)
		}
		w.sensors[i].catchUp(max(0, toSec-w.ReportAgeSec))
	}
	slices.SortStableFunc(ended, func(a, b task) int { return cmp.Compare(a.endSec, b.endSec) })
	return ended
}
