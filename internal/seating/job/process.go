package job

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/transfer"
)

// New returns a job with this process's directory, umask and streams.
// Each variable is NAME=VALUE, or a NAME whose value here, if it has one, is passed on.
func New(command, variables []string) (*Job, error) {
	directory, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working directory: %w", err)
	}
	j := &Job{Command: command, Directory: directory, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	j.Umask = syscall.Umask(0o077)
	syscall.Umask(j.Umask)
	stdout, stdoutErr := os.Stdout.Stat()
	stderr, stderrErr := os.Stderr.Stat()
	j.MergeOutput = stdoutErr == nil && stderrErr == nil && os.SameFile(stdout, stderr)

	for _, variable := range variables {
		name, _, hasValue := strings.Cut(variable, "=")
		if name == "" {
			return nil, fault.Usage(fmt.Sprintf("--env %q has no name", variable), "write NAME or NAME=VALUE")
		}
		if hasValue {
			j.Env = append(j.Env, variable)
		} else if value, isSet := os.LookupEnv(name); isSet {
			j.Env = append(j.Env, name+"="+value)
		}
	}
	return j, nil
}

// SetFiles sets the files that go with the job and come back, each a path or a pattern.
func (j *Job) SetFiles(send, fetch []string) (err error) {
	if send, err = j.relative("--send", send); err != nil {
		return err
	}
	var missing []string
	if j.Send, missing = transfer.Find(j.Directory, send); len(missing) > 0 {
		return fault.At(missing[0], 0, "no such file or folder", "check the path given to --send")
	}
	j.Fetch, err = j.relative("--fetch", fetch)
	return err
}

func (j *Job) relative(flag string, paths []string) (names []string, err error) {
	for _, path := range paths {
		name := path
		if filepath.IsAbs(path) {
			name, _ = filepath.Rel(j.Directory, path)
		}
		if !filepath.IsLocal(name) {
			return nil, fault.Usage(fmt.Sprintf("%s %q is not inside the working directory", flag, path), "run usher from a folder that holds it")
		}
		names = append(names, filepath.Clean(name))
	}
	return names, nil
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
func DieOf(caught syscall.Signal) {
	if caught == syscall.SIGINT || caught == syscall.SIGTERM || caught == syscall.SIGHUP {
		signal.Reset(caught)
		_ = syscall.Kill(os.Getpid(), caught)
		time.Sleep(100 * time.Millisecond) // another thread may be the one to get it
	}
}
