package agent

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/wire"
)

// openTerminal makes a pseudo-terminal like the user's.
func openTerminal(t wire.Terminal) (master, screen *os.File, err error) {
	blocking, screen, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	settings, err := unix.IoctlGetTermios(int(screen.Fd()), wire.GetTermios)
	if err == nil {
		for name, key := range t.Keys {
			settings.Cc[wire.ControlKeys[name]] = key
		}
		settings.Iflag |= unix.IUTF8
		if !t.Stdin {
			settings.Oflag &^= unix.OPOST // the user's terminal still turns LF into CRLF
		}
		err = unix.IoctlSetTermios(int(screen.Fd()), wire.SetTermios, settings)
	}
	if err == nil {
		master, err = pollable(int(blocking.Fd()))
	}
	if err != nil {
		return nil, nil, errors.Join(err, screen.Close())
	}
	resize(master, t.Size)
	return master, screen, nil
}

func resize(terminal *os.File, size wire.Size) {
	control(terminal, func(descriptor int) {
		_ = unix.IoctlSetWinsize(descriptor, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
}

// The kernel discards Ctrl-Z for a process group that has no parent in its session. So a job with a controlling
// terminal gets one, as it would from a shell: a second usher leads the session, and sends news down a pipe.
const newsDescriptor = 3

// news is the job's process ID, or why it could not start; then each stop; and then its exit.
type news struct {
	Pid       int
	Errno     syscall.Errno
	IsStopped bool
	Exit      exit
}

func (p *process) startLeader(command []string, attributes *os.ProcAttr, spawn func(string, []string) error) (err error) {
	self := "/proc/self/exe" // which holds even after the file is replaced
	if runtime.GOOS != "linux" {
		self, _ = os.Executable()
	}
	var theirs *os.File
	if p.news, theirs, err = os.Pipe(); err != nil {
		return err
	}
	attributes.Files, attributes.Sys.Setctty = append(attributes.Files, theirs), true
	err = spawn(self, append([]string{"usher", "agent", "lead", "--"}, command...))
	if err = errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	first, err := wire.Receive[news](p.news)
	if err == nil && first.Pid > 0 {
		p.group = first.Pid
		return nil
	}
	_, _ = p.child.Wait()
	return &launch.Failure{Program: command[0], Cause: cmp.Or(err, error(first.Errno)), Path: launch.Path(attributes.Env)}
}

// hearLeader returns the job's exit, if it has a leader that tells of it.
func (p *process) hearLeader(stopped func()) (_ exit, isTold bool) {
	for p.news != nil {
		next, err := wire.Receive[news](p.news)
		if err == nil && next.IsStopped {
			if !p.isSuspended.Load() {
				stopped()
			}
			continue
		}
		if next.Exit.Signal == "SIGINT" || next.Exit.Signal == "SIGQUIT" {
			p.interrupt()
		}
		for _, o := range p.outputs {
			if o.File == p.terminal { // as in a shell, the prompt does not wait for what was left in the background
				o.drain()
			}
		}
		return next.Exit, err == nil
	}
	return exit{}, false
}

// Lead runs a command in the foreground of this process's terminal, for the agent that started it.
func Lead(command []string) error {
	runtime.LockOSThread() // see processAttributes
	syscall.CloseOnExec(newsDescriptor)
	agent := os.NewFile(newsDescriptor, "agent")
	attributes := &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: processAttributes()}
	attributes.Sys.Setsid, attributes.Sys.Foreground = false, true
	var child *os.Process
	failure := launch.With(command, os.Environ(), os.Getenv("PWD"), func(path string, argv []string) (err error) {
		child, err = os.StartProcess(path, argv, attributes)
		return err
	})
	if failure != nil {
		errno, _ := errors.AsType[syscall.Errno](failure.Cause)
		return wire.Send(agent, news{Errno: errno})
	}
	for next := (news{Pid: child.Pid}); ; next = (news{IsStopped: true}) {
		if err := wire.Send(agent, next); err != nil {
			return err
		}
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(child.Pid, &status, syscall.WUNTRACED, nil); err != nil {
			return err
		}
		if !status.Stopped() {
			// The foreground group is hung up on when the leader exits, and the job's may have processes left.
			signal.Ignore(syscall.SIGTTOU)
			_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, os.Getpid())
			return wire.Send(agent, news{Exit: exitOf(status)})
		}
	}
}
