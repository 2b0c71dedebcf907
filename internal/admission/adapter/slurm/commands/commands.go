// Package commands calls Slurm's own commands, and reads what they print.
//
// It asks for plain tables, and not for JSON, whose form has changed from release to release.
package commands

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/fault"
)

const (
	// With its controller down, a command gives up by itself after about 9 s. This bounds one that hangs.
	callTimeout = 30 * time.Second
	// The accounting database may take long over a busy day, and holds up no scheduling meanwhile.
	historyTimeout = 2 * time.Minute
	maxTextBytes   = 128 << 20
)

// Client runs one command at a time, so that calls never pile up on a slow controller. Its zero value is ready.
type Client struct{ mutex sync.Mutex }

// Find checks that the commands which usher cannot do without are on the PATH, and that their configuration is there.
func Find() error {
	for _, name := range []string{"scontrol", "squeue", "sprio"} {
		if _, err := exec.LookPath(name); err != nil {
			return fault.Usage("Slurm's "+name+" is not on the PATH", "run usher on a login node, or add the folder of Slurm's commands to PATH")
		}
	}
	// The commands would wait a minute for the file to appear.
	if path := os.Getenv("SLURM_CONF"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return fault.Usage("SLURM_CONF names no file: "+err.Error(), "set it as for squeue, or unset it")
		}
	}
	return nil
}

// A Failure is a command that ran, and did not succeed.
type Failure struct {
	Command, Stderr string
	Cause           error
}

func (f *Failure) Error() string {
	const longest = 300
	message := strings.Join(strings.Fields(f.Stderr), " ")
	if message == "" {
		message = f.Cause.Error()
	}
	return f.Command + " failed: " + strings.ToValidUTF8(message[:min(len(message), longest)], "")
}

func (f *Failure) Unwrap() error { return f.Cause }

var unconfigured = regexp.MustCompile(`Could not establish a configuration source|Unable to process configuration file`)

type call struct {
	args    []string // the first is the program
	env     []string
	stdin   string
	timeout time.Duration // callTimeout if 0
}

// run hands the call's output to read while the command runs.
func (c *Client) run(ctx context.Context, call call, read func(io.Reader) error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if call.timeout == 0 {
		call.timeout = callTimeout
	}
	bounded, cancel := context.WithTimeout(ctx, call.timeout)
	defer cancel()

	var stderr bytes.Buffer
	output, outputEnd := io.Pipe()
	cmd := exec.CommandContext(bounded, call.args[0], call.args[1:]...) //nolint:gosec // Slurm's commands, with no shell
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(environment(), call.env...), strings.NewReader(call.stdin), outputEnd, &stderr
	// Many sites wrap the commands in scripts, so the whole group must end with a call.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	ran := make(chan error, 1)
	go func() {
		err := cmd.Run()
		_ = outputEnd.Close() // it cannot fail
		ran <- err
	}()
	readErr := read(output)
	_, _ = io.Copy(io.Discard, output) // so that the command can end, and say what went wrong
	runErr := <-ran

	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case runErr != nil && bounded.Err() != nil:
		return fmt.Errorf("%s gave no answer in %v", call.args[0], call.timeout)
	case runErr != nil && unconfigured.Match(stderr.Bytes()):
		return fault.Usage((&Failure{Command: call.args[0], Stderr: stderr.String()}).Error(), "set SLURM_CONF so that squeue works for this user")
	case runErr != nil:
		return &Failure{Command: call.args[0], Stderr: stderr.String(), Cause: runErr}
	case readErr != nil:
		return fmt.Errorf("reading the output of %s: %w", call.args[0], readErr)
	}
	return nil
}

// environment leaves out the variables by which a user's shell filters or reshapes what the commands print.
func environment() []string {
	prefixes := []string{"SQUEUE_", "SPRIO_", "SACCT_", "SSHARE_", "SCONTROL_", "SLURM_CLUSTERS=", "SLURM_JSON=", "SLURM_YAML="}
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(kept, "SLURM_TIME_FORMAT=%s", "TZ=UTC")
}

// text returns all that a command prints.
func (c *Client) text(ctx context.Context, args ...string) (text string, err error) {
	err = c.run(ctx, call{args: args}, func(output io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(output, maxTextBytes))
		text = string(data)
		if len(data) == maxTextBytes {
			return errors.New("it is over 128 MiB long")
		}
		return err
	})
	return text, err
}
