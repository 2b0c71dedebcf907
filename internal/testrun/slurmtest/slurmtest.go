// Package slurmtest runs a real Slurm cluster, with accounting, on loopback for the length of a test.
package slurmtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/internal/testrun/freeport"
)

// patience bounds each call and each wait. It is generous, since the machine may be loaded.
const patience = 90 * time.Second

// T is the part of testing.T that a cluster needs. A benchmark brings its own.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Node is one slurmd. Its processors and GPUs need not exist.
type Node struct {
	Name, Features, GPUModel string
	CPUs, MemoryMiB, GPUs    int
}

// Config describes a cluster.
type Config struct {
	Nodes []Node
	// Lines go at the end of slurm.conf, and must name a partition.
	Lines []string
}

// A Cluster is running until its test ends.
type Cluster struct {
	// Conf is the value of SLURM_CONF with which Slurm's commands find the cluster.
	Conf string

	t         T
	dir, user string
	// stopController is nil while it is stopped.
	stopController func()
}

// Start returns once every node is idle. It skips the test where Slurm is not installed.
func Start(t T, config Config) *Cluster {
	t.Helper()
	skipUnlessPossible(t)
	me, err := user.Current()
	check(t, err)
	// munge wants every folder above its socket to be searchable by all, which a test's own folder is not.
	dir, err := os.MkdirTemp("/tmp", "slurm")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755)) //nolint:gosec // see above
	ports, err := freeport.Find(3 + len(config.Nodes))
	check(t, err)
	c := &Cluster{Conf: filepath.Join(dir, "slurm.conf"), t: t, dir: dir, user: me.Username}
	c.writeConfig(config, ports)

	c.Run("mungekey", "--create", "--keyfile", "munge.key")
	c.daemon("munged", "--foreground", "--socket", dir+"/munge.sock", "--key-file", dir+"/munge.key",
		"--pid-file", dir+"/munge.pid", "--seed-file", dir+"/munge.seed")
	c.startAccounting(ports[1])
	c.stopController = c.daemon("slurmctld", "-D")
	for _, node := range config.Nodes {
		c.daemon("slurmd", "-D", "-N", node.Name)
	}
	t.Cleanup(c.cancelJobs)
	c.Await("all nodes idle", func() bool {
		out, _ := c.Try("sinfo", "--noheader", "--Node", "--states", "idle", "--format", "%N")
		idle := map[string]bool{}
		for name := range strings.FieldsSeq(out) {
			idle[name] = true
		}
		return len(idle) == len(config.Nodes)
	})
	return c
}

func skipUnlessPossible(t T) {
	t.Helper()
	for _, name := range []string{"slurmctld", "slurmd", "slurmdbd", "sbatch", "munged", "mariadbd"} {
		if _, err := exec.LookPath(program(name)); err != nil {
			t.Skipf("no %s; scripts/test installs it", name)
		}
	}
	// Slurm listens on the address of this host's name, which must not be one that others can reach.
	host, err := os.Hostname()
	check(t, err)
	addresses, _ := net.DefaultResolver.LookupIP(context.Background(), "ip4", host)
	if len(addresses) == 0 || !addresses[0].IsLoopback() {
		t.Skipf("the host name %s does not resolve to loopback", host)
	}
}

// program finds a daemon even where /usr/sbin is not on the PATH.
func program(name string) string {
	if _, err := exec.LookPath(name); err != nil {
		return "/usr/sbin/" + name
	}
	return name
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func (c *Cluster) startAccounting(databasePort int) {
	own := []string{"--no-defaults", "--user=" + c.user, "--datadir=" + c.dir + "/db", "--innodb-flush-log-at-trx-commit=0", "--tmpdir=" + c.dir}
	c.Run("mariadb-install-db", append(own, "--skip-test-db")...)
	c.daemon("mariadbd", append(own, "--socket="+c.dir+"/db.sock", "--bind-address=127.0.0.1", "--port="+strconv.Itoa(databasePort))...)
	c.awaitSuccess("mariadb", "--no-defaults", "--user", c.user, "--socket", "db.sock", "--execute",
		"create user if not exists slurm@localhost identified by 'test'; grant all on slurm_acct_db.* to slurm@localhost")
	c.daemon("slurmdbd", "-D")
	c.awaitSuccess("sacctmgr", "--immediate", "add", "cluster", "test")
}

func (c *Cluster) command(ctx context.Context, name string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program(name), args...) //nolint:gosec // tests name the programs
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, append(os.Environ(), "SLURM_CONF="+c.Conf, "TZ=UTC"), 10*time.Second
	return cmd
}

// daemon starts a program in the foreground. They are stopped in the reverse order, and their logs shown on failure.
// It returns a way to stop the program sooner.
func (c *Cluster) daemon(name string, args ...string) (stopNow func()) {
	c.t.Helper()
	log, err := os.CreateTemp(c.dir, name+"-*.log")
	check(c.t, err)
	defer log.Close()
	ctx, stop := context.WithCancel(context.Background())
	cmd := c.command(ctx, name, args)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Start()
	stopNow = func() {
		stop()
		_ = cmd.Wait() // it was told to stop
	}
	c.t.Cleanup(func() {
		stopNow()
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("%s ended its log with:\n%s", name, text[max(len(text)-500, 0):])
		}
	})
	check(c.t, err)
	return stopNow
}

// StopController stops slurmctld, which saves its state. Jobs go on running.
func (c *Cluster) StopController() {
	c.stopController()
	c.stopController = nil
}

// StartController starts it again with those lines added to slurm.conf, and returns once it answers.
func (c *Cluster) StartController(lines ...string) {
	c.t.Helper()
	conf, err := os.ReadFile(c.Conf)
	check(c.t, err)
	check(c.t, os.WriteFile(c.Conf, []byte(string(conf)+strings.Join(lines, "\n")+"\n"), 0o644)) //nolint:gosec // as in writeConfig
	c.stopController = c.daemon("slurmctld", "-D")
	c.t.Cleanup(c.cancelJobs) // before this controller is stopped
	c.awaitSuccess("squeue")
}

// Try runs one of Slurm's commands, and returns its standard output.
func (c *Cluster) Try(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr strings.Builder
	cmd := c.command(ctx, name, args)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %q: %w: %s", name, args, err, &stderr)
	}
	return string(out), err
}

// Run is Try for a command that must succeed.
func (c *Cluster) Run(name string, args ...string) string {
	c.t.Helper()
	out, err := c.Try(name, args...)
	check(c.t, err)
	return out
}

// Submit queues a shell command with those options of sbatch, and returns the job's id.
func (c *Cluster) Submit(script string, options ...string) string {
	c.t.Helper()
	args := append([]string{"--parsable", "--output", "/dev/null"}, options...)
	return strings.TrimSpace(c.Run("sbatch", append(args, "--wrap", script)...))
}

// Await polls until done, and fails the test if that takes too long.
func (c *Cluster) Await(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *Cluster) awaitSuccess(name string, args ...string) {
	c.t.Helper()
	c.Await(name, func() bool {
		_, err := c.Try(name, args...)
		return err == nil
	})
}

// Drain waits until the queue is empty.
func (c *Cluster) Drain() {
	c.t.Helper()
	c.Await("an empty queue", func() bool { return c.Run("squeue", "--noheader") == "" })
}

// AwaitAccounts waits until sacct, which lags, shows that so many jobs, array tasks and components have ended.
func (c *Cluster) AwaitAccounts(ended int) {
	c.t.Helper()
	c.Await("the accounts", func() bool {
		ends := c.Run("sacct", "-a", "-X", "-S", "now-1hour", "--noheader", "--format", "End")
		return strings.Count(ends, "\n")-strings.Count(ends, "Unknown") >= ended
	})
}

// cancelJobs ends what a test left running, which would outlive its slurmd.
func (c *Cluster) cancelJobs() {
	if c.stopController == nil {
		return
	}
	defer c.StopController()
	if _, err := c.Try("scancel", "--user", c.user); err == nil {
		c.Drain()
	}
}
