package slurmtest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/usher/usher/internal/testrun/freeport"
)

// Usher is an usher slurm that runs beside a Cluster, until it is stopped or the test ends.
type Usher struct {
	URL string
	Cmd *exec.Cmd

	cluster *Cluster
	log     string
	ended   chan struct{}
}

// Folder returns a new folder that any user can write to, and that goes with the cluster.
func (c *Cluster) Folder() string {
	folder, err := os.MkdirTemp(c.dir, "usher")
	check(c.t, err)
	check(c.t, os.Chmod(folder, 0o777)) //nolint:gosec // a test may run usher as another user
	return folder
}

// Command returns a call of the program that finds this cluster, and has the folder as its home and its working folder.
func (c *Cluster) Command(binary, folder string, args ...string) *exec.Cmd {
	cmd := c.command(context.Background(), binary, args)
	cmd.Dir, cmd.Env = folder, append(cmd.Env, "HOME="+folder, "XDG_CACHE_HOME=")
	return cmd
}

// Launch starts a call of usher slurm that Command has made, on a free port.
func (c *Cluster) Launch(cmd *exec.Cmd) *Usher {
	c.t.Helper()
	ports, err := freeport.Find(1)
	check(c.t, err)
	address := "127.0.0.1:" + strconv.Itoa(ports[0])
	log, err := os.CreateTemp(c.dir, "usher-*.log")
	check(c.t, err)
	defer log.Close()
	cmd.Args, cmd.Stdout, cmd.Stderr = append(cmd.Args, "--listen", address), log, log
	check(c.t, cmd.Start())
	u := &Usher{URL: "http://" + address, Cmd: cmd, cluster: c, log: log.Name(), ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait has the exit code
		close(u.ended)
	}()
	c.t.Cleanup(func() {
		u.Stop(syscall.SIGKILL)
		if c.t.Failed() {
			c.t.Logf("%s said:\n%s", filepath.Base(u.log), u.Log())
		}
	})
	return u
}

// AwaitReady returns u once it has read the queue.
func (u *Usher) AwaitReady() *Usher {
	u.cluster.t.Helper()
	u.cluster.Await("usher to be ready", func() bool {
		if u.HasEnded() {
			u.cluster.t.Fatalf("usher ended:\n%s", u.Log())
		}
		_, err := u.Text("/readyz")
		return err == nil
	})
	return u
}

// HasEnded reports whether the process is gone.
func (u *Usher) HasEnded() bool {
	select {
	case <-u.ended:
		return true
	default:
		return false
	}
}

// Wait returns the exit code.
func (u *Usher) Wait() int {
	u.cluster.t.Helper()
	u.cluster.Await("usher to end", u.HasEnded)
	return u.Cmd.ProcessState.ExitCode()
}

// Stop sends a signal, and returns the exit code.
func (u *Usher) Stop(signal syscall.Signal) int {
	_ = u.Cmd.Process.Signal(signal) // it may have ended
	return u.Wait()
}

// Log returns all that it has printed.
func (u *Usher) Log() string {
	text, _ := os.ReadFile(u.log)
	return string(text)
}

// Text returns the body of a route that answers 200.
func (u *Usher) Text(path string) (string, error) {
	response, err := (&http.Client{Timeout: patience}).Get(u.URL + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(path + ": " + response.Status + ": " + string(body))
	}
	return string(body), err
}

// Get returns the JSON of a route, and the zero value where that does not answer 200.
func Get[V any](u *Usher, path string) (value V) {
	if text, err := u.Text(path); err == nil {
		check(u.cluster.t, json.Unmarshal([]byte(text), &value))
	}
	return value
}
