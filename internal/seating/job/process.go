package job

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/transfer"
)

// New returns a job with this process's directory, umask and streams.
func New(command []string) (*Job, error) {
	directory, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working directory: %w", err)
	}
	j := &Job{Command: command, Directory: directory, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	j.Fetched = &transfer.Fetched{}
	j.Umask = syscall.Umask(0o077)
	syscall.Umask(j.Umask)
	stdout, stdoutErr := os.Stdout.Stat()
	stderr, stderrErr := os.Stderr.Stat()
	j.MergeOutput = stdoutErr == nil && stderrErr == nil && os.SameFile(stdout, stderr)
	return j, nil
}

// Become replaces this process with the job. It returns only if the job cannot start.
func (j *Job) Become() *launch.Failure {
	env := launch.Env(os.Environ(), j.Env, []string{hostVariable(remote.Local)})
	return launch.With(j.Command, env, j.Directory, func(path string, argv []string) error {
		return syscall.Exec(path, argv, env) //nolint:gosec // running the user's command is the job
	})
}

// DieOf ends this process by a signal that it had caught, which is how a shell tells that its
// script should stop too. It returns where Go would not die of that signal quietly.
// A Ctrl-C that was typed goes to this process's whole group, as the terminal would have sent it.
func DieOf(caught syscall.Signal, isTyped bool) {
	if caught == syscall.SIGINT || caught == syscall.SIGTERM || caught == syscall.SIGHUP {
		signal.Reset(caught)
		target := os.Getpid()
		if isTyped {
			target = 0
		}
		_ = syscall.Kill(target, caught)
		time.Sleep(100 * time.Millisecond) // another thread may be the one to get it
	}
}
