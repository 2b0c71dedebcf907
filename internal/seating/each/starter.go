package each

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/job"
	"github.com/usher/usher/internal/seating/wire"
)

// medianAfter is how many jobs must have succeeded before a timeout goes by their median, as in GNU parallel.
const medianAfter = 3

// A starter starts a batch's jobs, and counts them as they end.
type starter struct {
	*Batch
	client    *dispatcher.Client
	need      dispatcher.Need
	signals   *job.Signals
	out       *printer
	stop      context.CancelFunc // starts no more
	kill      chan struct{}      // closed to end those that run
	slots     slots
	hostSlots int // of all the hosts, when last heard; 0 for no limit
	total     int // jobs, where the halt needs that
	running   sync.WaitGroup

	mutex      sync.Mutex // guards what follows
	tally      Tally
	successSec []float64 // sorted
}

// startAll seats the jobs one by one, so that they start in the order of the input.
func (s *starter) startAll(ctx context.Context) error {
	rows := readRows(ctx, s.Sources, s.Template.Stdin, s.Null, s.Halt.isPercent)
	for number, turn := 1, 0; ; number++ {
		var next row
		select {
		case <-ctx.Done():
		case next = <-rows:
		}
		if next.items == nil {
			return errors.Join(next.err, ctx.Err())
		}
		v := values{items: next.items, number: number}
		switch earlier, isLogged, err := s.Log.find(v, s.Template.Command); {
		case err != nil:
			return err
		case isLogged && (!earlier.hasFailed || !s.RerunFailed):
			s.skip(earlier)
			continue
		}
		if turn++; turn == 1 {
			s.total = next.total
		}
		if err := s.start(ctx, v, turn); err != nil {
			return fmt.Errorf("stopped before job %d (%.80q): %w", number, strings.Join(next.items, " "), err)
		}
	}
}

func (s *starter) skip(earlier loggedJob) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if earlier.hasFailed {
		s.tally.FailedBefore++
	}
}

// limit is how many jobs may be under way. A host takes its next job as soon as the last has ended there, a
// moment before this side knows how. That is too soon where the outcome may halt the batch, or frees a {%}.
func (s *starter) limit() int {
	limit := cmp.Or(s.Jobs, MaxJobs)
	if s.Halt != (Halt{}) || strings.Contains(fmt.Sprint(s.Template.Command, s.Send, s.Fetch), "{%}") {
		return min(limit, cmp.Or(s.hostSlots, limit))
	}
	return limit
}

func (s *starter) start(ctx context.Context, v values, turn int) error {
	select {
	case s.out.unprinted <- struct{}{}:
	case <-ctx.Done():
	}
	s.slots.await(ctx, s.limit())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	v.slot = s.slots.take()
	t := &task{Job: s.Template, turn: turn, began: time.Now(), exit: job.Exit{Code: 1}, stdout: &spool{}, stderr: &spool{}}
	t.Number, t.Command, t.Stdin, t.Kill = v.number, v.command(s.Template.Command), nil, s.kill
	t.Notice = func(text string) { s.out.notice(fmt.Sprintf("job %d: %s", v.number, text)) }
	send, _ := v.fill(s.Send)
	fetch, _ := v.fill(s.Fetch)
	var seat *dispatcher.Seat
	if t.err = t.SetFiles(send, fetch); t.err == nil { // otherwise this job has failed, and the batch goes on
		var err error
		if seat, err = s.client.Seat(ctx, t.Needs(s.need)); err != nil {
			return err
		}
		s.hostSlots = seat.Slots
	}
	s.out.started.Add(1)
	s.running.Go(func() {
		if seat != nil {
			s.try(ctx, t, seat)
		}
		s.count(t)
		s.out.ended <- t
		s.slots.release(v.slot)
	})
	return nil
}

// try runs a job until it succeeds or has had its tries, each on a host that has had the fewest.
// As in GNU parallel, only the last one's output and outcome are kept.
func (s *starter) try(ctx context.Context, t *task, seat *dispatcher.Seat) {
	signals, stopListening := s.signals.Listen()
	defer stopListening()
	need := seat.Need
	need.Tries = map[string]int{}
	for tries := 1; ; tries++ {
		t.why, t.began, t.Stdout, t.Stderr = seat.Why, time.Now(), t.stdout, t.stderr
		t.exit, t.err = t.Run(ctx, s.client, seat, signals)
		t.took = time.Since(t.began)
		// Running a job again would not mend a clash between its files and others.
		if t.exit.Code == 0 || t.exit.OnlyClashed || tries >= s.Tries {
			return
		}
		need.Tries[t.exit.Host]++
		var err error
		if seat, err = s.client.Seat(ctx, need); err != nil {
			t.isCutShort = ctx.Err() != nil // it has not had its tries
			return
		}
		t.Notice(fmt.Sprintf("failed with %d on %s; trying again on %s", t.exit.Code, t.exit.Host, seat.Host))
		_, _ = t.stdout.drain(io.Discard), t.stderr.drain(io.Discard)
		t.stdout, t.stderr = &spool{}, &spool{}
	}
}

// count takes in a job's outcome. One that the batch's own end cut short has none, so that --resume runs it.
func (s *starter) count(t *task) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if t.exit.Code != 0 && (wire.IsClosed(s.kill) || s.signals.Ending() != 0) {
		t.isCutShort = true
	}
	if t.isCutShort {
		return
	}
	s.tally.Ended++
	if t.exit.Code != 0 {
		s.tally.Failed++
	} else if s.TimeoutShare > 0 {
		at, _ := slices.BinarySearch(s.successSec, t.exit.Seconds)
		s.successSec = slices.Insert(s.successSec, at, t.exit.Seconds)
		if n := len(s.successSec); n >= medianAfter {
			s.Template.Timeout.Set(time.Duration(s.TimeoutShare * s.successSec[n/2] * float64(time.Second)))
		}
	}
	if halts, code := s.Halt.check(s.tally, s.total, t.exit.Code); halts && !s.tally.IsHalted {
		s.tally.IsHalted, s.tally.HaltCode = true, code
		s.stop()
		if s.Halt.isNow {
			close(s.kill)
		}
		t.haltsBatch = true
	}
}
