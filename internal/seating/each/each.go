// Package each runs a command once for each line of input, as xargs and GNU parallel do.
package each

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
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
	Log         io.Writer // nil for none
}

// Tally counts a batch's jobs.
type Tally struct{ Ended, Failed int }

// A task is one item's job.
type task struct {
	job.Job
	why            string
	began          time.Time
	took           time.Duration
	stdout, stderr spool
	exit           job.Exit
	err            error
}

// Run runs the batch. It starts no more jobs once the context ends, the input turns out bad or no
// host is left, but always waits for those that have started.
func (b *Batch) Run(ctx context.Context, pool dispatcher.Pool, signals *job.Signals) (Tally, error) {
	ctx, halt := context.WithCancel(ctx)
	defer halt()
	out := newPrinter(b, halt)
	client, err := dispatcher.NewClient(pool, out.notice)
	if err != nil {
		return Tally{}, err
	}
	s := &starter{Batch: b, client: client, signals: signals, out: out, slots: slots{freed: make(chan struct{}, 1)}}
	sample := b.Template
	sample.Send, sample.Fetch = b.Send, b.Fetch
	s.need = sample.Needs(dispatcher.Need{Command: balance.CommandKey(b.Template.Command), Batch: rand.Text(), OnePerCPU: b.Jobs == 0})

	printed := make(chan struct{})
	go func() { out.run(); close(printed) }()
	err = s.startAll(ctx)
	s.running.Wait()
	close(out.ended)
	if !awaitOutput(printed, signals) {
		return Tally{}, context.Canceled
	}
	if out.err != nil {
		err = out.err
	}
	return out.tally, err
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

type starter struct {
	*Batch
	client  *dispatcher.Client
	need    dispatcher.Need
	signals *job.Signals
	out     *printer
	slots   slots
	running sync.WaitGroup
}

// startAll seats the jobs one by one, so that they start in the order of the input.
func (s *starter) startAll(ctx context.Context) error {
	rows := readRows(ctx, s.Sources, s.Template.Stdin, s.Null)
	for number := 1; ; number++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case next, more := <-rows:
			if !more || next.err != nil {
				return errors.Join(next.err, ctx.Err())
			}
			if err := s.start(ctx, number, next.items); err != nil {
				return fmt.Errorf("stopped before job %d (%.80q): %w", number, strings.Join(next.items, " "), err)
			}
		}
	}
}

func (s *starter) start(ctx context.Context, number int, items []string) error {
	if !take(ctx, s.out.unprinted) {
		return ctx.Err()
	}
	seat, slot, err := s.seat(ctx)
	if err != nil {
		return err
	}
	v := values{items: items, number: number, slot: slot}
	t := &task{Job: s.Template, why: seat.Why, began: time.Now(), exit: job.Exit{Code: 1}}
	t.Number, t.Command, t.Stdin, t.Stdout, t.Stderr = number, v.command(s.Template.Command), nil, &t.stdout, &t.stderr
	t.Notice = func(text string) { s.out.notice(fmt.Sprintf("job %d: %s", number, text)) }
	send, _ := v.fill(s.Send)
	fetch, _ := v.fill(s.Fetch)
	s.out.started.Add(1)
	signals, stopListening := s.signals.Listen()
	s.running.Go(func() {
		defer seat.Close()
		if t.err = t.SetFiles(send, fetch); t.err == nil {
			t.exit, t.err = t.Run(ctx, s.client, seat, signals)
		}
		t.took = time.Since(t.began)
		stopListening()
		s.out.ended <- t
		s.slots.release(slot)
	})
	return nil
}

// seat waits for a host and a slot. Without --jobs, the hosts say how many slots there are.
func (s *starter) seat(ctx context.Context) (seat *dispatcher.Seat, slot int, err error) {
	if s.Jobs > 0 {
		slot = s.slots.take(ctx, s.Jobs)
	}
	if seat, err = s.client.Seat(ctx, s.need); err != nil {
		return nil, 0, err
	}
	if s.Jobs == 0 {
		limit := MaxJobs // a job that is only sending its output back need not hold up the next
		if strings.Contains(fmt.Sprint(s.Template.Command, s.Send, s.Fetch), "{%}") {
			limit = max(1, seat.Slots)
		}
		slot = s.slots.take(ctx, limit)
	}
	if ctx.Err() != nil {
		return nil, 0, errors.Join(ctx.Err(), seat.Close())
	}
	return seat, slot, nil
}

// take waits for a place in a semaphore.
func take(ctx context.Context, semaphore chan<- struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
