// Package each runs a command once for each line of input, as xargs and GNU parallel do.
package each

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/job"
)

// MaxJobs bounds the jobs that are running, or whose output is waiting its turn.
const MaxJobs = 2000

// Batch is a command and the items to run it on.
type Batch struct {
	Template    job.Job
	Sources     []Source
	Send, Fetch []string // these and the command may hold replacement strings
	Null        bool     // items end in a zero byte, not a newline
	Jobs        int      // at once; 0 for one a core
	KeepOrder   bool
	Explain     bool
	Log         *Log

	RerunFailed  bool    // of the jobs that a resumed log lists
	Tries        int     // of each job, in all
	TimeoutShare float64 // sets the template's timeout to this multiple of the median time of the jobs that succeed
	Halt         Halt
}

// Tally counts a batch's jobs.
type Tally struct {
	Ended, Failed int
	FailedBefore  int // by the log, and not run again
	IsHalted      bool
	HaltCode      int
}

// A task is one item's job.
type task struct {
	job.Job
	turn           int // to be printed, from 1
	why            string
	began          time.Time
	took           time.Duration
	stdout, stderr *spool
	exit           job.Exit
	err            error
	isCutShort     bool // by the end of the batch
	haltsBatch     bool
}

// Run runs the batch. It starts no more jobs once the context ends, the input turns out bad, no
// host is left or it halts, but always waits for those that have started.
func (b *Batch) Run(ctx context.Context, pool dispatcher.Pool, signals *job.Signals) (Tally, error) {
	ctx, halt := context.WithCancel(ctx)
	defer halt()
	out := newPrinter(b, halt)
	client, err := dispatcher.NewClient(pool, out.notice)
	if err != nil {
		return Tally{}, err
	}
	s := &starter{Batch: b, client: client, signals: signals, out: out, stop: halt, kill: make(chan struct{}), slots: slots{freed: make(chan struct{}, 1)}}
	s.need = dispatcher.Need{Command: balance.CommandKey(b.Template.Command), Batch: rand.Text(), OnePerCPU: b.Jobs == 0}

	printed := make(chan struct{})
	go func() { out.run(); close(printed) }()
	err = s.startAll(ctx)
	s.running.Wait()
	close(out.ended)
	if !awaitOutput(printed, signals) {
		return Tally{}, context.Canceled
	}
	if s.tally.IsHalted && errors.Is(err, context.Canceled) {
		err = nil
	}
	return s.tally, cmp.Or(out.err, err)
}

// awaitOutput gives up on output that nobody reads, but only after a signal has asked for an end.
func awaitOutput(printed <-chan struct{}, signals *job.Signals) bool {
	const patience = 3 * time.Second
	for {
		wasEnding := signals.Ending() != 0
		select {
		case <-printed:
			return true
		case <-time.After(patience):
			if wasEnding {
				return false
			}
		}
	}
}
