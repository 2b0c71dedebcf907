package each

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/progress"
)

// A printer writes out each job's output in one piece.
type printer struct {
	*Batch
	ended     chan *task
	unprinted chan struct{} // a semaphore
	started   atomic.Int64
	halt      func()
	line      *progress.Line
	terminal  sync.Mutex // keeps notices out of a job's output

	tally Tally
	err   error // the first failure to write
}

func newPrinter(b *Batch, halt func()) *printer {
	return &printer{
		Batch: b, halt: halt, line: progress.New(b.Template.Stderr, "usher"),
		ended: make(chan *task, MaxJobs), unprinted: make(chan struct{}, MaxJobs),
	}
}

func (p *printer) run() {
	defer p.line.Done()
	waiting, next := map[int]*task{}, 1
	for ticks := time.Tick(time.Second); ; p.showProgress() {
		select {
		case <-ticks:
		case t, more := <-p.ended:
			if !more {
				return
			}
			p.record(t)
			if !p.KeepOrder {
				p.print(t)
				continue
			}
			for waiting[t.turn] = t; waiting[next] != nil; next++ {
				p.print(waiting[next])
				delete(waiting, next)
			}
		}
	}
}

func (p *printer) showProgress() {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	running := int(p.started.Load()) - p.tally.Ended
	p.line.Status(fmt.Sprintf("%d done, %d failed, %d running", p.tally.Ended-p.tally.Failed, p.tally.Failed, running))
}

// record logs a job as soon as it ends, so that the log is true even if usher is killed.
func (p *printer) record(t *task) {
	p.tally.Ended++
	if t.exit.Code != 0 {
		p.tally.Failed++
	}
	if !t.isCutShort {
		p.check(p.Log.write(t))
	}
}

func (p *printer) print(t *task) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	p.line.Done()
	if p.Explain && t.why != "" {
		fmt.Fprintf(p.Template.Stderr, "usher: job %d: %s\n", t.Number, t.why)
	}
	p.check(t.stdout.drain(p.Template.Stdout))
	p.check(t.stderr.drain(p.Template.Stderr))
	if t.err != nil {
		fmt.Fprintf(p.Template.Stderr, "usher: job %d (%.80s): %v\n", t.Number, oneLine(t.Command), t.err)
	}
	if t.haltsBatch {
		fmt.Fprintf(p.Template.Stderr, "usher: halting after job %d (%.80s), which exited with %d\n", t.Number, oneLine(t.Command), t.exit.Code)
	}
	<-p.unprinted
}

// check halts the batch on a failure to write, as after "| head".
func (p *printer) check(err error) {
	if err != nil {
		p.err = cmp.Or(p.err, err)
		p.halt()
	}
}

func (p *printer) notice(text string) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	p.line.Done()
	fmt.Fprintln(p.Template.Stderr, "usher:", text)
}
