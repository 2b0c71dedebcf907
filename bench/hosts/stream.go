//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
)

// leadIn is how long the load runs before the first job.
const leadIn = time.Second

var streamSettings = []setting{
	{jobs: 1}, {jobs: 2}, {jobs: 4}, {jobs: 2, load: 1}, {jobs: 2, load: 2}, {jobs: 4, load: 3}, {jobs: 2, unshared: true},
}

// streams measures completion time under uneven load, and what the agents cost meanwhile.
func (r *rig) streams(ctx context.Context) error {
	const finalists = 2
	var agents agentCosts
	settings := streamSettings
	if r.quick {
		settings = settings[:1]
	}
	sides, err := r.takeTurns("Completion time in a stream, s", sideNames("usher run", settings), finalists, func(side, round int) (float64, error) {
		if err := r.forgetJobs(); err != nil {
			return 0, err
		}
		if side > 0 {
			return r.streamToParallel(ctx, settings[side-1], round)
		}
		if err := finish(r.usherRun(ctx, "--", "true")); err != nil {
			return 0, err
		}
		done := agents.watch(r.cluster)
		submit := func(ctx context.Context, argument string) error {
			return finish(r.usherRun(ctx, "--", r.file("job"), argument))
		}
		seconds, err := r.play(ctx, round, submit, func() (bool, error) { return false, nil })
		return seconds, errors.Join(err, done())
	})
	if err != nil {
		return err
	}
	r.judgeAgainstBest("Mean completion time", sides, 0.8)
	r.judge("An agent's share of a core, %", numeric.MeanInterval(agents.percents), 1)
	r.judge("An agent's peak resident memory, MB", numeric.MeanInterval(agents.megabytes), 30)
	return nil
}

// streamToParallel feeds one parallel a line for each job, at the job's time.
func (r *rig) streamToParallel(ctx context.Context, s setting, round int) (float64, error) {
	running, kill := context.WithCancel(ctx)
	defer kill()
	cmd := r.parallel(running, s)
	cmd.Stderr = os.Stderr
	lines, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	// Parallel starts nothing until it has read a line for each slot, so it gets empty jobs first.
	for range 2*s.jobs + 1 {
		fmt.Fprintln(lines, r.argument("primer", 0))
	}
	if err := r.await(ctx, "ended/primer"); err != nil {
		return 0, err
	}
	submit := func(_ context.Context, argument string) error {
		_, err := io.WriteString(lines, argument+"\n")
		return err
	}
	return r.play(ctx, round, submit, func() (cutShort bool, err error) {
		overdue := time.AfterFunc(max(r.stream, 5*time.Second), kill)
		err = errors.Join(lines.Close(), cmd.Wait())
		if !overdue.Stop() {
			r.notes = append(r.notes, fmt.Sprintf("`%s` was cut short in round %d, so its figure is too low.", s.name(), round+1))
			return true, ctx.Err()
		}
		return false, err
	})
}

// play submits a round's jobs under its load, drains them, and returns their mean time from submission
// to the mark that each leaves as it ends. If the drain is cut short, the rest count as ending then.
func (r *rig) play(ctx context.Context, round int, submit func(context.Context, string) error, drain func() (cutShort bool, err error)) (meanSec float64, err error) {
	stream := r.jobs(round)
	stopLoad, err := r.startLoad(ctx, round)
	defer func() { err = errors.Join(err, stopLoad()) }()
	if err != nil {
		return 0, err
	}
	time.Sleep(leadIn)
	start := time.Now()
	if _, err := experiment.Play(ctx, stream, func(ctx context.Context, i int) error {
		return submit(ctx, r.argument(fmt.Sprint("job", i), stream[i].CPUSec))
	}); err != nil {
		return 0, err
	}
	cutShort, err := drain()
	if err != nil {
		return 0, err
	}
	for i, job := range stream {
		end := time.Now()
		if mark, err := os.Stat(r.file(fmt.Sprint("ended/job", i))); err == nil {
			end = mark.ModTime()
		} else if !cutShort {
			return 0, err
		}
		meanSec += (end.Sub(start) - job.At).Seconds() / float64(len(stream))
	}
	return meanSec, nil
}

// jobs offers a share of what one job on each host would get: a whole core, and a part of the loaded one.
// The arrivals are Poisson, stretched so that every round lasts as long.
func (r *rig) jobs(round int) []experiment.Job {
	cores := r.utilisation * (1 + 1/float64(1+r.loadTasks))
	count := max(int(cores*r.stream.Seconds()/r.job.Seconds()+0.5), 2)
	stream := experiment.NewStream(count+1, []float64{cores}, r.job.Seconds(), numeric.Seed(r.seed).Child(round))
	stretch := r.stream.Seconds() / stream[count].At.Seconds()
	for i := range stream {
		stream[i].At = time.Duration(stretch * float64(stream[i].At))
	}
	return stream[:count]
}

// startLoad loads one host and, with -shift, from mid-stream the other. Each task has a session of its
// own, as each job has, because Linux shares a core first among sessions.
func (r *rig) startLoad(ctx context.Context, round int) (stop func() error, err error) {
	const stepSec = 0.1
	atMost, shiftSec := time.Minute+4*r.stream, (leadIn + r.stream/2).Seconds()
	var stops []func() error
	stop = func() (err error) {
		for _, one := range stops {
			err = errors.Join(err, one())
		}
		return err
	}
	for task := range 2 * r.loadTasks {
		host, series := task%2, &hostload.Series{StepSec: stepSec, Points: make([]hostload.Point, int(atMost.Seconds()/stepSec))}
		for i := range series.Points {
			if first := !r.shift || float64(i)*stepSec < shiftSec; first == (host == round%2) {
				series.Points[i][hostload.CPU] = 1
			}
		}
		one, err := r.fleet.StartLoad(ctx, host, series, atMost)
		if err != nil {
			return stop, err
		}
		stops = append(stops, one)
	}
	return stop, nil
}
