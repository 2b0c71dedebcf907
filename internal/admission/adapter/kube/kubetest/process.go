package kubetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrUnavailable says that the control plane's programs are missing.
var ErrUnavailable = errors.New("no kube-apiserver in .tools/kube/bin or on the PATH; scripts/test installs it")

// findPrograms returns the one folder from which all programs are taken, so that their versions agree.
func findPrograms() (string, error) {
	path, err := exec.LookPath(filepath.Join(Root(), ".tools", "kube", "bin", "kube-apiserver"))
	if err != nil {
		path, err = exec.LookPath("kube-apiserver")
	}
	if err != nil {
		return "", ErrUnavailable
	}
	return filepath.Dir(path), nil
}

// Root returns the project's top folder, which is the working folder or one above it.
func Root() string {
	dir, _ := os.Getwd() // without one, nothing is found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Command prepares a program that dies with this one. A bare name, such as "kubectl" or "helm", is taken from beside
// kube-apiserver. Its environment names this cluster and holds none of the user's settings or credentials.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == filepath.Base(program) {
		program = filepath.Join(c.programs, program)
	}
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // the caller's own programs
	cmd.Env = append([]string{"HOME=" + c.dir, "KUBECONFIG=" + c.Kubeconfig()}, c.options.Env...)
	cmd.SysProcAttr = diesWithParent()
	return cmd
}

type process struct {
	name, log string
	cmd       *exec.Cmd
	exited    chan struct{}
}

func (c *Cluster) run(program string, args ...string) error {
	p := &process{name: program, log: filepath.Join(c.dir, program+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return err
	}
	defer log.Close()
	p.cmd = c.Command(context.Background(), program, args...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = c.dir, log, log
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	c.processes = append(c.processes, p)
	return nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// Err reports a part of the control plane that has exited, with the end of its log.
func (c *Cluster) Err() error {
	for _, p := range c.processes {
		select {
		case <-p.exited:
			said, _ := os.ReadFile(p.log)
			return fmt.Errorf("%s exited:\n%s", p.name, said[max(0, len(said)-2000):])
		default:
		}
	}
	return nil
}
