package experiment

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/usher/usher/internal/parallel"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/hostsim"
)

// What a simulated host's disk and link carry, against which a series' rates become shares.
const (
	diskBytesPerSec = 100e6
	linkBytesPerSec = 125e6
)

// Simulate runs the plan on the simulator's mixed scenario, under the two sides and any other of its
// policies. Those that learn are trained afresh in each round, on other jobs and other load.
func Simulate(ctx context.Context, plan Plan, background []*hostload.Series, others []string, onProgress func(share float64)) (*Result, error) {
	policies := []string{Unbalanced, Balanced}
	for _, name := range others {
		if !slices.Contains(policies, name) {
			policies = append(policies, name)
		}
	}
	runs := len(policies) * plan.Rounds
	seconds, failures := make([][]float64, runs), make([]error, runs)
	var done atomic.Int64
	parallel.For(runs, func(i int) {
		if failures[i] = ctx.Err(); failures[i] != nil {
			return
		}
		round := i % plan.Rounds
		var jobs []hostsim.JobResult
		jobs, failures[i] = hostsim.Run(ctx, plan.scenario(background, round), policies[i/plan.Rounds], plan.Seed.Child(round))
		for _, job := range jobs {
			seconds[i] = append(seconds[i], job.Seconds)
		}
		onProgress(float64(done.Add(1)) / float64(runs))
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	result := &Result{Simulated: true, Plan: plan, Load: plan.profile(background)}
	for i, policy := range policies {
		result.Policies = append(result.Policies, newOutcome(policy, seconds[:plan.Rounds], seconds[i*plan.Rounds:][:plan.Rounds]))
	}
	return result, nil
}

func (p Plan) scenario(background []*hostload.Series, round int) hostsim.Scenario {
	const mostShare = 100 // that the simulator takes
	scenario := hostsim.Mixed(p.Hosts, p.Utilisation)
	scenario.Jobs = p.Jobs
	for _, series := range p.background(background, round) {
		loads := make([]hostsim.Load, len(series.Points))
		for i, point := range series.Points {
			loads[i] = hostsim.Load{
				CPU: min(point[hostload.CPU], mostShare), Memory: point[hostload.Memory],
				Disk: min(point[hostload.Disk]/diskBytesPerSec, 1), Network: min(point[hostload.Network]/linkBytesPerSec, 1),
			}
		}
		scenario.Background, scenario.StepSec = append(scenario.Background, loads), series.StepSec
	}
	return scenario
}
