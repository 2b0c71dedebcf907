package agent

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	killAfter  = 2 * time.Second // between SIGTERM and SIGKILL
	blockBytes = 512             // the unit of rusage's disk counts
)

// umaskMutex guards the agent's umask, which a job can only inherit.
var umaskMutex sync.Mutex

// A process is a job's first process, which leads a session and a process group of its own.
type process struct {
	leader                *os.Process
	started               time.Time
	stdin, stdout, stderr *os.File // the agent's ends of the pipes
}

func start(spec wire.Spec, directory string) (*process, error) {
	p := &process{}
	var stdin, stdout, stderr *os.File
	defer func() { _, _, _ = stdin.Close(), stdout.Close(), stderr.Close() }()
	var err error
	if stdin, p.stdin, err = os.Pipe(); err == nil {
		if p.stdout, stdout, err = os.Pipe(); err == nil {
			p.stderr, stderr, err = os.Pipe()
		}
	}
	if err != nil {
		p.closePipes()
		return nil, err
	}
	attributes := &os.ProcAttr{Dir: directory, Files: []*os.File{stdin, stdout, stderr}, Sys: processAttributes()}
	if spec.MergeOutput {
		attributes.Files[2] = stdout
	}
	if !spec.OnlyEnv {
		attributes.Env, _ = jobEnvironment()
	}
	attributes.Env = launch.Env(attributes.Env, spec.Env, []string{"PWD=" + directory})

	if failure := launch.CheckWrapped(spec.Command, attributes.Env, directory); failure != nil {
		p.closePipes()
		return nil, failure
	}
	failure := launch.With(spec.Command, attributes.Env, directory, func(path string, argv []string) (err error) {
		umaskMutex.Lock()
		defer umaskMutex.Unlock()
		defer syscall.Umask(syscall.Umask(spec.Umask))
		p.started = time.Now()
		p.leader, err = os.StartProcess(path, argv, attributes)
		return err
	})
	if failure != nil {
		p.closePipes()
		return nil, failure
	}
	return p, nil
}

func (p *process) closePipes() { _, _, _ = p.stdin.Close(), p.stdout.Close(), p.stderr.Close() }

func (p *process) signal(signal syscall.Signal) error { return syscall.Kill(-p.leader.Pid, signal) }

// obey carries out a client's orders until there are no more.
func (p *process) obey(control io.Reader, interrupted func()) {
	for {
		order, err := wire.Receive[wire.Order](control)
		if err != nil {
			return
		}
		if order.CloseStdout {
			_ = p.stdout.Close()
		}
		if order.CloseStderr {
			_ = p.stderr.Close()
		}
		if signal := unix.SignalNum(order.Signal); signal != 0 {
			if wire.Ends(signal) {
				interrupted()
			}
			_ = p.signal(signal)
		}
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

func (p *process) wait() (wire.Status, wire.Usage) {
	state, err := p.leader.Wait()
	if err != nil {
		return wire.Status{Code: 1, Problem: err.Error()}, wire.Usage{}
	}
	usage := wire.Usage{
		Started:    true,
		Code:       state.ExitCode(),
		Seconds:    time.Since(p.started).Seconds(),
		CPUSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
	}
	if used, ok := state.SysUsage().(*syscall.Rusage); ok {
		usage.DiskBytes = int64(used.Inblock+used.Oublock) * blockBytes //nolint:unconvert // 32 bits on some systems
		usage.PeakMemoryBytes = int64(used.Maxrss) * maxrssUnitBytes    //nolint:unconvert // likewise
	}
	if waited, ok := state.Sys().(syscall.WaitStatus); ok && waited.Signaled() {
		return wire.Status{Code: 128 + int(waited.Signal()), Signal: unix.SignalName(waited.Signal())}, usage
	}
	return wire.Status{Code: state.ExitCode()}, usage
}
