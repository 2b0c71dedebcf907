package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/each"
	"github.com/usher/usher/internal/seating/job"
	"github.com/usher/usher/internal/spelling"
)

// exitSomeFailed is what xargs exits with when a job fails.
const exitSomeFailed = 123

// batchFlags are those of usher run --each.
type batchFlags struct {
	isEach, resume bool
	joblog, halt   string
	batch          each.Batch
}

func (f *batchFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.isEach, "each", false, "run one job for each line of standard input, or word after :::, with that in place of {}")
	flags.IntVarP(&f.batch.Jobs, "jobs", "j", 0, "with --each, run `N` jobs at once in all (default: one for each core of each host)")
	flags.BoolVarP(&f.batch.KeepOrder, "keep-order", "k", false, "with --each, print output in the order of the input")
	flags.BoolVarP(&f.batch.Null, "null", "0", false, "with --each, items end in a zero byte, as from find -print0")
	flags.IntVar(&f.batch.Tries, "retries", 1, "with --each, try a failing job `N` times in all, on other hosts first; 0 for no limit")
	flags.StringVar(&f.halt, "halt", "never", "with --each, stop early by `RULE`, such as now,fail=1 or soon,fail=10%")
	flags.StringVar(&f.joblog, "joblog", "", "with --each, write a line for each job to `FILE`")
	flags.BoolVar(&f.resume, "resume", false, "with --joblog, run only the jobs that it does not list")
	flags.BoolVar(&f.batch.RerunFailed, "resume-failed", false, "with --joblog, run only the jobs that it does not list, or lists as failed")
}

func (f *batchFlags) check(cmd *cobra.Command) (err error) {
	for _, name := range []string{"jobs", "keep-order", "null", "retries", "halt", "joblog", "resume", "resume-failed"} {
		if cmd.Flags().Changed(name) && !f.isEach {
			return fault.Usage("--"+name+" is for batches", "add --each")
		}
	}
	switch {
	case cmd.Flags().Changed("jobs") && (f.batch.Jobs < 1 || f.batch.Jobs > each.MaxJobs):
		return fault.Usage(fmt.Sprintf("--jobs must be from 1 to %d", each.MaxJobs), "leave it out for one job a core")
	case (f.resume || f.batch.RerunFailed) && f.joblog == "":
		return fault.Usage("there is no job log to resume from", "name it with --joblog")
	case f.batch.Tries < 0:
		return fault.Usage("--retries cannot be negative", "give the number of tries in all, or 0 for no limit")
	case f.batch.Tries == 0:
		f.batch.Tries = math.MaxInt
	}
	f.batch.Halt, err = each.ParseHalt(f.halt)
	return err
}

// parseTimeout reads a duration or, for a batch, a percentage of its jobs' median time.
func (f *batchFlags) parseTimeout(text string) (*job.Timeout, error) {
	if text == "" {
		return nil, nil
	}
	timeout := &job.Timeout{}
	var limit time.Duration
	if percent, isShare := strings.CutSuffix(text, "%"); isShare && f.isEach {
		if number, err := notation.Number(percent); err == nil && number > 0 && number <= 1e6 {
			f.batch.TimeoutShare = number / 100
			return timeout, nil
		}
	} else if (*duration)(&limit).Set(text) == nil && limit > 0 {
		timeout.Set(limit)
		return timeout, nil
	}
	return nil, fault.Usage(fmt.Sprintf("--timeout cannot be %q", text), "give a time such as 90s or, with --each, a share of the median such as 200%")
}

func (f *batchFlags) runEach(cmd *cobra.Command, pool dispatcher.Pool, template *job.Job) (err error) {
	f.batch.Template = *template
	if f.resume || f.batch.RerunFailed {
		f.batch.Log, err = each.ResumeLog(f.joblog)
	} else if f.joblog != "" {
		f.batch.Log, err = each.CreateLog(f.joblog)
	}
	if err != nil {
		return err
	}
	ctx, signals := catchSignals(cmd)
	tally, err := f.batch.Run(ctx, pool, signals)
	switch {
	case signals.Ending() != 0:
		return dieOf(signals.Ending())
	case errors.Is(err, syscall.EPIPE):
		return exitStatus(job.KilledBy(syscall.SIGPIPE).Code)
	}
	if tally.FailedBefore > 0 {
		notice(cmd)(spelling.Counted(tally.FailedBefore, "job") + " had failed before, and did not run; --resume-failed runs those too")
	}
	if tally.Failed > 0 {
		notice(cmd)(fmt.Sprintf("%d of %d jobs failed", tally.Failed, tally.Ended))
	}
	switch {
	case err != nil:
		return err
	case tally.IsHalted:
		return exitStatus(tally.HaltCode)
	case tally.Failed > 0:
		return exitStatus(exitSomeFailed)
	}
	return nil
}
