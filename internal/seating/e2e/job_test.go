package e2e

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestAJobBehavesAsIfItRanHere(t *testing.T) {
	r := newRig(t, 1)
	r.warm()

	t.Run("streams and exit code", func(t *testing.T) {
		r := r.with(t)
		noise := make([]byte, 5<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		r.want(r.feed(string(noise), r.on("run", "--", "sh", "-c", `cat; printf '\0\377\r' >&2; exit 7`)...),
			result{string(noise), "\x00\xff\r", 7})
	})
	t.Run("arguments", func(t *testing.T) {
		r := r.with(t)
		args := []string{"a b", "", `'"`, "$HOME `id`", "line\nbreak", "\xff\xfe", "*", "--jobs", "{}", `\`}
		r.want(r.run(append([]string{"printf", `%s\0`}, args...)...), result{stdout: strings.Join(args, "\x00") + "\x00"})
	})
	t.Run("directory and environment", func(t *testing.T) {
		r := r.with(t)
		r.dir, r.env = filepath.Join(r.dir, "it's $odd\xff"), []string{"KEPT=\xff k", "SECRET=s"}
		must(t, os.Mkdir(r.dir, 0o700))
		r.want(r.run("--env", "KEPT", "--env", "SET=a=b", "sh", "-c", `echo "$PWD|$USHER_HOST|$KEPT|$SET|${SECRET-no}"`),
			result{stdout: r.dir + "|host0|\xff k|a=b|no\n"})
	})
	t.Run("umask and the order of merged output", func(t *testing.T) {
		cmd := r.with(t).command(r.on("run", "sh", "-c", "umask; for i in 1 2 3; do echo o$i; echo e$i >&2; done")...)
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask 0027; exec "$@"`, "sh"}, cmd.Args...)
		if output, err := cmd.CombinedOutput(); err != nil || string(output) != "0027\no1\ne1\no2\ne2\no3\ne3\n" {
			t.Errorf("got %q, %v", output, err)
		}
	})
	t.Run("commands that do not run", func(t *testing.T) {
		r := r.with(t)
		write(t, filepath.Join(r.dir, "plain"), "echo no", 0o600)
		write(t, filepath.Join(r.dir, "bin/bare"), "echo $1", 0o700)
		r.wantNotice(r.run("no-such-program"), 127, "command not found")
		r.wantNotice(r.run("./plain"), 126, "permission denied")
		r.want(r.run("--env", "PATH=bin", "bare", "ran"), result{stdout: "ran\n"})
	})
	t.Run("death by a signal", func(t *testing.T) {
		r := r.with(t)
		r.want(r.run("sh", "-c", "kill -KILL $$"), result{code: 137})
	})
	t.Run("closed output", func(t *testing.T) {
		j := r.with(t).start("exec yes")
		j.line()
		must(t, j.pipe.Close())
		if got := j.wait(); got.code != 141 || got.stderr != "" {
			t.Errorf("exit code %d, with %q", got.code, got.stderr)
		}
	})
	t.Run("full disk", func(t *testing.T) {
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		must(t, err)
		defer full.Close()
		cmd := r.with(t).command(r.on("run", "echo", "lost")...)
		if cmd.Stdout = full; cmd.Run() == nil {
			t.Error("lost output counted as success")
		}
	})
	t.Run("a stalled reader stalls only its own job", func(t *testing.T) {
		r := r.with(t)
		stalled := r.start("echo $$; exec yes")
		pid := stalled.pid()
		if got := r.run("head", "-c", "20000000", "/dev/zero"); len(got.stdout) != 20_000_000 {
			t.Errorf("got %d bytes, and %q", len(got.stdout), got.stderr)
		}
		must(t, stalled.Process.Signal(syscall.SIGTERM))
		awaitDeath(t, pid, stalled.Process.Pid)
		stalled.wait()
	})
	t.Run("a daemon outlives a job that ends by itself", func(t *testing.T) {
		r := r.with(t)
		r.want(r.run("sh", "-c", "(until [ -e go ]; do sleep 0.05; done; touch lived) >/dev/null 2>&1 &"), result{})
		r.run("touch", "go")
		eventually(t, "the daemon acts", func() bool { _, err := os.Stat(filepath.Join(r.dir, "lived")); return err == nil })
	})
}

func TestSignals(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	const family = `sleep 600 & echo $!; (trap '' TERM; exec sleep 600) >/dev/null 2>&1 & echo $!; wait`

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String()+" ends the group", func(t *testing.T) {
			t.Parallel()
			j := r.with(t).start(family)
			polite, stubborn := j.pid(), j.pid()
			must(t, j.Process.Signal(signal))
			j.wait()
			if status := j.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != signal {
				t.Errorf("usher ended with %v", j.ProcessState)
			}
			awaitDeath(t, polite, stubborn)
		})
	}
	t.Run("a job may catch them", func(t *testing.T) {
		r := r.with(t)
		j := r.start(`trap 'echo usr1' USR1; trap 'echo bye; exit 9' INT; echo ready; while :; do sleep 1 & wait; done 2>/dev/null`)
		j.line()
		must(t, j.Process.Signal(syscall.SIGUSR1))
		if got := j.line(); got != "usr1" {
			t.Errorf("got %q", got)
		}
		must(t, j.Process.Signal(syscall.SIGINT))
		r.want(j.wait(), result{stdout: "bye\n", code: 9})
	})
	t.Run("a second Ctrl-C ends one that ignores them", func(t *testing.T) {
		j := r.with(t).start(`trap '' INT TERM; echo $$; exec sleep 600`)
		pid := j.pid()
		eventually(t, "usher gives up", func() bool { _ = j.Process.Signal(syscall.SIGINT); return state(j.Process.Pid) == "Z" })
		j.wait()
		awaitDeath(t, pid)
	})
	t.Run("Ctrl-Z", func(t *testing.T) {
		r := r.with(t)
		j := r.start("echo $$; exec cat")
		pid := j.pid()
		must(t, j.Process.Signal(syscall.SIGTSTP))
		eventually(t, "both stop", func() bool { return state(pid) == "T" && state(j.Process.Pid) == "T" })
		must(t, j.Process.Signal(syscall.SIGCONT))
		_, _ = io.WriteString(j.stdin, "on\n")
		must(t, j.stdin.Close())
		r.want(j.wait(), result{stdout: "on\n"})
	})
}

func TestFiles(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	write(t, filepath.Join(r.dir, "src/tool"), "#!/bin/sh\ntr a-z A-Z", 0o700)
	write(t, filepath.Join(r.dir, "in.txt"), "text", 0o600)
	write(t, filepath.Join(r.dir, "unsent"), "", 0o600)

	got := r.run("--send", "src", "--send", filepath.Join(r.dir, "in.txt"), "--fetch", "out/*.txt", "sh", "-c",
		"pwd; test ! -e unsent && mkdir out && src/tool <in.txt >out/a.txt && touch out/b.log")
	if got.code != 0 || read(t, filepath.Join(r.dir, "out/a.txt")) != "TEXT" {
		t.Errorf("got %#v", got)
	}
	for _, gone := range []string{strings.TrimSpace(got.stdout), filepath.Join(r.dir, "out/b.log")} {
		if _, err := os.Stat(gone); err == nil {
			t.Errorf("%s exists", gone)
		}
	}
	r.wantNotice(r.run("--fetch", "absent", "true"), 1, "nothing to fetch")
	r.want(r.run("--fetch", "log", "sh", "-c", "echo why >log; exit 4"), result{code: 4})
	if got := read(t, filepath.Join(r.dir, "log")); got != "why\n" {
		t.Errorf("a failed job's log holds %q", got)
	}
}

func TestThisMachineIsAHost(t *testing.T) {
	r := newRig(t, 0)
	write(t, r.HostsFile, ":\n", 0o600)
	r.warm()
	r.env = []string{"LATE=set after the helper started"}
	r.want(r.run("sh", "-c", `echo "$USHER_HOST $LATE"`), result{stdout: ": set after the helper started\n"})
}

// state is the kernel's letter for a process.
func state(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	return rest[:min(1, len(rest))]
}
