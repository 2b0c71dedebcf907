package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/usher/usher/internal/seating/wire"
)

const (
	greetingTimeout = connectTimeout + 5*time.Second
	exitTimeout     = time.Second
)

// Agent is a session with a host's agent.
type Agent struct {
	*yamux.Session
	process *exec.Cmd
	kill    context.CancelFunc
	isLocal bool
}

// Dial starts an agent on a host. The context bounds only the start.
func Dial(ctx context.Context, ssh SSH, host Host, program Program) (*Agent, error) {
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, kill)()
	agent := &Agent{kill: kill, isLocal: host.Name == Local}
	var err error
	if agent.process, err = agentCommand(life, ssh, host, program); err == nil {
		err = agent.start(ssh, host)
	}
	if err != nil {
		kill()
		return nil, err
	}
	return agent, nil
}

func agentCommand(ctx context.Context, ssh SSH, host Host, program Program) (*exec.Cmd, error) {
	timeout := ssh.Timeout.String()
	if host.Name == Local {
		cmd := exec.CommandContext(ctx, program.Path, "agent", "--serve", timeout) //nolint:gosec // this program
		cmd.WaitDelay = time.Second
		return cmd, nil
	}
	// Any usher that speaks the protocol will do, even a copy from before an upgrade.
	return ssh.Command(ctx, host, fmt.Sprintf(`for usher in %s %s/usher-*; do `+
		`"$usher"%s >/dev/null 2>&1 && exec "$usher" agent --serve %s --uname "$(uname -sm)"; done; `+
		`echo "usher is not installed there, or is another version; run: usher hosts setup" >&2; exit 127`,
		program.places(), installFolder, speaks, timeout))
}

func (a *Agent) start(ssh SSH, host Host) error {
	var complaints tail
	a.process.Stderr = &complaints
	a.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a ProxyCommand ends with its ssh
	a.process.Cancel = func() error { return syscall.Kill(-a.process.Process.Pid, syscall.SIGKILL) }
	in, err := a.process.StdinPipe()
	if err != nil {
		return err
	}
	out, err := a.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := a.process.Start(); err != nil {
		return err
	}

	overdue := time.AfterFunc(greetingTimeout, a.kill)
	reader := bufio.NewReader(out)
	err = wire.AwaitGreeting(reader)
	if !overdue.Stop() {
		err = os.ErrDeadlineExceeded
	}
	if err == nil {
		a.Session, err = yamux.Client(wire.Pipes{Reader: reader, Writer: in, Ends: [2]io.Closer{in, out}}, wire.HostConfig(ssh.Timeout))
	}
	if err == nil {
		return nil
	}
	_, _ = in.Close(), out.Close()
	a.Wait()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer in %v", greetingTimeout)
	case errors.Is(err, io.EOF):
		return ssh.explain(host, complaints.String(), errors.New("the connection closed before the agent started"))
	}
	return err
}

// Wait gives the process behind a closed session a moment to exit, and then kills it.
// That only ends an ssh. An agent on this machine is left to its jobs.
func (a *Agent) Wait() {
	if a.isLocal && a.Session != nil {
		exited := make(chan struct{})
		go func() { _ = a.process.Wait(); a.kill(); close(exited) }()
		select {
		case <-exited:
		case <-time.After(exitTimeout):
		}
		return
	}
	defer a.kill()
	defer time.AfterFunc(exitTimeout, a.kill).Stop()
	_ = a.process.Wait()
}
