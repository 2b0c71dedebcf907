package agent

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/tape"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	killAfter  = 2 * time.Second        // between SIGTERM and SIGKILL
	drainAfter = 250 * time.Millisecond // for the last words of processes that outlast a job
	blockBytes = 512                    // the unit of rusage's disk counts
)

// umaskMutex guards the agent's umask, which a job can only inherit.
var umaskMutex sync.Mutex

// A process is a job's first process, which leads a process group of its own.
type process struct {
	child    *os.Process // itself or, where it has a controlling terminal, its session's leader
	group    int
	started  time.Time
	stdin    *os.File // the agent's ends of its streams
	outputs  [2]output
	terminal *os.File // the master side, if it has one
	news     *os.File // from the session's leader, if there is one

	feeding     sync.Mutex // held by the one connection that passes it input
	fedBytes    atomic.Int64
	isSuspended atomic.Bool // by its client
	timer       *time.Timer
	interrupt   func() // has the rest of the group ended once the first process exits
	end         func() // has the group ended now
	exited      chan struct{}
	interrupted chan struct{}
	mustEnd     chan struct{}
	ending      sync.WaitGroup
}

func start(spec wire.Spec, directory string) (_ *process, err error) {
	p := &process{exited: make(chan struct{}), interrupted: make(chan struct{}), mustEnd: make(chan struct{})}
	p.interrupt, p.end = sync.OnceFunc(func() { close(p.interrupted) }), sync.OnceFunc(func() { close(p.mustEnd) })
	var env []string
	if !spec.OnlyEnv {
		env, _ = jobEnvironment()
	}
	env = launch.Env(env, spec.Env, []string{"PWD=" + directory})
	if failure := launch.CheckWrapped(spec.Command, env, directory); failure != nil {
		return nil, failure
	}
	theirs, err := p.openStreams(spec)
	defer func() {
		for _, file := range theirs {
			_ = file.Close()
		}
		if err != nil {
			p.closePipes()
		}
	}()
	if err != nil {
		return nil, err
	}
	attributes := &os.ProcAttr{Dir: directory, Env: env, Files: theirs[:], Sys: processAttributes()}
	spawn := func(path string, argv []string) (err error) {
		umaskMutex.Lock()
		defer umaskMutex.Unlock()
		defer syscall.Umask(syscall.Umask(spec.Umask))
		p.started = time.Now()
		if p.child, err = os.StartProcess(path, argv, attributes); err == nil {
			p.group = p.child.Pid
		}
		return err
	}
	if spec.Terminal.Stdin {
		return p, p.startLeader(spec.Command, attributes, spawn)
	}
	if failure := launch.With(spec.Command, env, directory, spawn); failure != nil {
		return nil, failure
	}
	return p, nil
}

// openStreams returns the job's ends of its standard streams.
func (p *process) openStreams(spec wire.Spec) (theirs [3]*os.File, err error) {
	t := spec.Terminal
	var screen *os.File
	if t.Stdout || t.Stderr {
		if p.terminal, screen, err = openTerminal(t); err != nil {
			return theirs, err
		}
	}
	var errs [3]error
	if t.Stdin {
		theirs[0], p.stdin = screen, p.terminal
	} else {
		theirs[0], p.stdin, errs[0] = os.Pipe()
	}
	if t.Stdout {
		theirs[1], p.outputs[wire.Stdout].File = screen, p.terminal
	} else {
		p.outputs[wire.Stdout].File, theirs[1], errs[1] = os.Pipe()
	}
	switch {
	case spec.MergeOutput || t.Stdout && t.Stderr:
		theirs[2] = theirs[1]
	case t.Stderr:
		theirs[2], p.outputs[wire.Stderr].File = screen, p.terminal
	default:
		p.outputs[wire.Stderr].File, theirs[2], errs[2] = os.Pipe()
	}
	return theirs, errors.Join(errs[:]...)
}

// An output is the agent's end of a pipe or terminal that a job writes to. Its File may be nil.
type output struct{ *os.File }

// copyTo copies until every writer has closed. After drain, it copies only what has been written already.
func (o output) copyTo(to *tape.Tape) {
	_, err := io.Copy(to, struct{ io.Reader }{o.File})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	rest, filled := make([]byte, 1<<20), 0 // the most that a pipe holds
	control(o.File, func(descriptor int) {
		for n := 1; n > 0 && filled < len(rest); filled += max(0, n) {
			n, _ = unix.Read(descriptor, rest[filled:])
		}
	})
	_, _ = to.Write(rest[:filled]) // which fails only for a job that nobody wants
}

func (o output) drain() { _ = o.SetReadDeadline(time.Now().Add(drainAfter)) }

func (p *process) closePipes() {
	for _, file := range []*os.File{p.stdin, p.outputs[0].File, p.outputs[1].File, p.terminal, p.news} {
		_ = file.Close()
	}
}

func (p *process) signal(signal syscall.Signal) error { return syscall.Kill(-p.group, signal) }

// limitTime has the job ended once it has run for so long. A later call changes the limit, and 0 leaves it.
func (p *process) limitTime(limit time.Duration) {
	if limit > 0 {
		p.timer.Reset(limit - time.Since(p.started))
	}
}

func (p *process) obey(order wire.Order) {
	p.limitTime(order.Timeout)
	for i, isClosed := range order.Close {
		if isClosed {
			_ = p.outputs[i].Close()
		}
	}
	if order.Size != (wire.Size{}) {
		resize(p.terminal, order.Size)
	}
	if order.End {
		p.end()
	}
	if signal := unix.SignalNum(order.Signal); signal != 0 {
		if wire.Ends(signal) {
			p.interrupt()
		}
		if signal == syscall.SIGSTOP || signal == syscall.SIGCONT {
			p.isSuspended.Store(signal == syscall.SIGSTOP)
		}
		_ = p.signal(signal)
	}
}

// guard ends the process group if the job is given up or told to end, or once an interrupted job's first
// process has exited. A job that finishes by itself may leave processes behind, as it could anywhere.
func (p *process) guard(released, finished <-chan struct{}) {
	select {
	case <-released:
	case <-p.mustEnd:
	case <-p.interrupted:
		select {
		case <-released:
		case <-p.mustEnd:
		case <-p.exited:
		}
	case <-finished:
		if !wire.IsClosed(p.interrupted) && !wire.IsClosed(p.mustEnd) {
			return
		}
	}
	p.endGroup()
	for _, o := range p.outputs { // a process that left the group may hold them
		o.drain()
	}
}

// endGroup asks every process of the group to end, and kills those that do not.
func (p *process) endGroup() {
	_, _ = p.signal(syscall.SIGTERM), p.signal(syscall.SIGCONT)
	for deadline := time.Now().Add(killAfter); p.signal(0) == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = p.signal(syscall.SIGKILL)
			return
		}
	}
}

// leavesProcesses reports whether some of the group run on after a job that finished by itself.
// It gives a moment to those that are just ending.
func (p *process) leavesProcesses(released <-chan struct{}) bool {
	if wire.IsClosed(released) || wire.IsClosed(p.interrupted) || wire.IsClosed(p.mustEnd) {
		return false // guard has ended them
	}
	for deadline := time.Now().Add(drainAfter); p.signal(0) == nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return true
		}
	}
	return false
}

// An exit is how a process ended.
type exit struct {
	Code   int
	Signal string // that killed it, if one did
}

func exitOf(status syscall.WaitStatus) exit {
	if status.Signaled() {
		return exit{128 + int(status.Signal()), unix.SignalName(status.Signal())}
	}
	return exit{Code: status.ExitStatus()}
}

// wait calls stopped each time that the job is stopped from its terminal.
func (p *process) wait(stopped func()) (exit, wire.Usage) {
	defer close(p.exited)
	told, isTold := p.hearLeader(stopped)
	state, err := p.child.Wait()
	if err != nil {
		return exit{Code: 1}, wire.Usage{}
	}
	if !isTold {
		told = exitOf(state.Sys().(syscall.WaitStatus))
	}
	usage := wire.Usage{
		Started:    true,
		Code:       told.Code,
		Seconds:    time.Since(p.started).Seconds(),
		CPUSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
	}
	if used, ok := state.SysUsage().(*syscall.Rusage); ok {
		usage.DiskBytes = int64(used.Inblock+used.Oublock) * blockBytes //nolint:unconvert // 32 bits on some systems
		usage.PeakMemoryBytes = int64(used.Maxrss) * maxrssUnitBytes    //nolint:unconvert // likewise
	}
	return told, usage
}
