package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

const (
	// leadIn lets the agents see the load before the first job does.
	leadIn = 2 * time.Second
	// Jobs are no shorter than this on an idle host, and are longer where they would come too often.
	shortestMeanSec = 0.5
	mostJobsPerSec  = 10
	// Every fourth job also writes, at this rate for its size.
	writerBytesPerSec = 20e6
)

// trial is an experiment under way on real hosts.
type trial struct {
	*Fleet
	dir        string // holds the hosts files
	capacities []Capacity
}

// Experiment runs the plan on the fleet, whose size it takes; with no Jobs it goes by the cores.
// Both sides go through usher run, so they pay the same for dispatch, and they take turns to go first.
func (f *Fleet) Experiment(ctx context.Context, plan Plan, background []*hostload.Series, notify func(string), onProgress func(share float64)) (*Result, error) {
	dir, err := os.MkdirTemp("", "usher-experiment-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch files
	t := &trial{f, dir, make([]Capacity, len(f.hosts))}
	if err := t.eachHost(func(host int) error { return t.prepare(ctx, host) }); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	var names []string
	cores := 0.0
	for i, host := range f.hosts {
		names, cores = append(names, host.Name), cores+t.capacities[i].Cores
	}
	if err := os.WriteFile(t.hostsFile(anyHost), []byte(strings.Join(names, "\n")), 0o600); err != nil {
		return nil, err
	}
	plan.Hosts, plan.Jobs = len(f.hosts), cmp.Or(plan.Jobs, max(30, int(5*cores)))

	sides := [2][][]float64{} // without balancing, and with
	for round := range plan.Rounds {
		loads := plan.background(background, round)
		stream := t.stream(plan, loads, round)
		if round == 0 {
			each := leadIn + stream[len(stream)-1].At
			notify(fmt.Sprintf("Loading %d hosts for about %v. Ctrl-C stops it.", plan.Hosts, (2 * time.Duration(plan.Rounds) * each).Round(10*time.Second)))
		}
		for turn := range 2 {
			side := (round + turn) % 2
			seconds, err := t.play(ctx, loads, stream, side == 1)
			if err != nil {
				return nil, cmp.Or(ctx.Err(), err)
			}
			sides[side] = append(sides[side], seconds)
			onProgress(float64(2*round+turn+1) / float64(2*plan.Rounds))
		}
	}
	outcomes := []Outcome{newOutcome(Unbalanced, sides[0], sides[0]), newOutcome(Balanced, sides[0], sides[1])}
	return &Result{Plan: plan, Policies: outcomes, Load: plan.profile(background)}, nil
}

const anyHost = -1

// hostsFile lists one host, or all for anyHost.
func (t *trial) hostsFile(host int) string { return filepath.Join(t.dir, "hosts"+strconv.Itoa(host)) }

func (t *trial) prepare(ctx context.Context, host int) (err error) {
	if t.capacities[host], err = t.capacity(ctx, host); err != nil {
		return err
	}
	return os.WriteFile(t.hostsFile(host), []byte(t.hosts[host].Name), 0o600)
}

// eachHost works on all the hosts at once, and returns the first one's failure.
func (t *trial) eachHost(work func(host int) error) error {
	failures := make([]error, len(t.hosts))
	var running sync.WaitGroup
	for host := range t.hosts {
		running.Go(func() { failures[host] = work(host) })
	}
	running.Wait()
	return cmp.Or(failures...)
}

// stream offers each host its share of what the background leaves, as the simulator does.
func (t *trial) stream(plan Plan, loads []*hostload.Series, round int) []Job {
	offered, cores, work := make([]float64, len(loads)), 0.0, 0.0
	for host, series := range loads {
		spare := 0.0
		for _, point := range series.Points {
			spare += max(0.1, 1-point[hostload.CPU]) / float64(len(series.Points))
		}
		c := t.capacities[host]
		offered[host], cores, work = plan.Utilisation*spare*c.Cores*c.Speed, cores+c.Cores, work+c.Cores*c.Speed
	}
	return NewStream(plan.Jobs, offered, max(shortestMeanSec*work/cores, floats.Sum(offered)/mostJobsPerSec), plan.Seed.Named("jobs").Child(round))
}

// play runs a stream once, under a fresh replay of the loads.
func (t *trial) play(ctx context.Context, loads []*hostload.Series, stream []Job, balanced bool) (seconds []float64, err error) {
	choiceFor := func(origin int) string {
		if balanced {
			origin = anyHost
		}
		return t.hostsFile(origin)
	}
	// Neither side pays for starting the helper or the agents.
	if err := t.eachHost(func(host int) error { return t.run(ctx, choiceFor(host)) }); err != nil {
		return nil, err
	}
	stops := make([]func() error, len(loads))
	defer func() {
		for _, stop := range stops {
			if stop != nil {
				err = cmp.Or(err, stop())
			}
		}
	}()
	atMost := min(10*time.Minute+4*stream[len(stream)-1].At, loadgen.MaxDuration)
	if err := t.eachHost(func(host int) (err error) {
		stops[host], err = t.StartLoad(ctx, host, loads[host], atMost)
		return err
	}); err != nil {
		return nil, err
	}
	if err := sleep(ctx, leadIn); err != nil {
		return nil, err
	}
	return Play(ctx, stream, func(ctx context.Context, i int) error {
		job := []string{fmt.Sprintf("--cpu-seconds=%.3f", min(stream[i].CPUSec, loadgen.MaxJobCPUSec))}
		if i%4 == 3 {
			job = append(job, fmt.Sprintf("--disk-bytes=%.0f", min(stream[i].CPUSec*writerBytesPerSec, loadgen.MaxJobDiskBytes)))
		}
		return t.run(ctx, choiceFor(stream[i].Origin), job...)
	})
}
