//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/experiment"
)

var batchSettings = []setting{{jobs: 1}, {jobs: 2}, {jobs: 4}, {jobs: 2, unshared: true}}

// batches times a batch that fills both hosts, which are otherwise idle.
func (r *rig) batches(ctx context.Context) error {
	const finalists = 2
	sides, err := r.takeTurns("Time of a batch, s", sideNames("usher run --each", batchSettings), finalists, func(side, round int) (float64, error) {
		var lines strings.Builder
		for i, job := range experiment.NewStream(r.batchJobs, []float64{1}, r.job.Seconds(), numeric.Seed(r.seed).Named("batch").Child(round)) {
			fmt.Fprintln(&lines, r.argument(fmt.Sprint("job", i), job.CPUSec))
		}
		cmd, err := r.usherRun(ctx, "--each", "--", r.file("job"), "{}"), r.forgetJobs()
		if side > 0 {
			cmd = r.parallel(ctx, batchSettings[side-1])
		} else if err == nil {
			err = finish(r.usherRun(ctx, "--", "true")) // warm, as parallel's connections are
		}
		if err != nil {
			return 0, err
		}
		cmd.Stdin = strings.NewReader(lines.String())
		took, err := timed(cmd)
		if ended, _ := os.ReadDir(r.file("ended")); err == nil && len(ended) != r.batchJobs {
			err = fmt.Errorf("%d of %d jobs ran", len(ended), r.batchJobs)
		}
		return took.Seconds(), err
	})
	if err == nil {
		r.judgeAgainstBest("A batch's time", sides, 1.05)
	}
	return err
}

// dispatch times a job that does nothing.
func (r *rig) dispatch(ctx context.Context) error {
	sides, err := r.takeTurns("Time of a trivial job, ms", []string{"usher run", "ssh, shared"}, 1, func(side, _ int) (float64, error) {
		var total time.Duration
		for i := range 1 + r.dispatches {
			cmd := r.usherRun(ctx, "--", "/bin/true")
			if side > 0 {
				cmd = r.command(ctx, "ssh", "-F", r.file("shared"), r.cluster.Hosts[i%2].Name, "/bin/true")
			}
			took, err := timed(cmd)
			if err != nil {
				return 0, err
			}
			if i > 0 { // the first warms up
				total += took
			}
		}
		return 1000 * total.Seconds() / float64(r.dispatches), nil
	})
	if err == nil {
		r.judge("A trivial job's time over a bare ssh's", sides[0].over(sides[1]), 1.5)
	}
	return err
}

func timed(cmd *exec.Cmd) (time.Duration, error) {
	start := time.Now()
	err := finish(cmd)
	return time.Since(start), err
}
