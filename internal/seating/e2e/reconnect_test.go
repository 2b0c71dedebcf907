package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func (r *rig) awaitFile(name string) {
	r.t.Helper()
	eventually(r.t, name+" exists", func() bool { _, err := os.Stat(filepath.Join(r.dir, name)); return err == nil })
}

func (r *rig) kept() []string {
	paths, _ := filepath.Glob(filepath.Join(r.Hosts[0].Home, ".local/state/usher/kept/*"))
	return paths
}

type listedJob struct {
	ID, Host, State string
	ExitCode        int `json:"exit_code"`
}

func (r *rig) jobs() []listedJob {
	r.t.Helper()
	var answer struct{ Jobs []listedJob }
	must(r.t, json.Unmarshal([]byte(r.usher("jobs", "--json").stdout), &answer))
	return answer.Jobs
}

func TestNothingIsLostOrDoubledWhenTheConnectionIsCutInMidOutput(t *testing.T) {
	r := newRig(t, 1)
	c := r.cable(r.Hosts[0])
	c.cutAfter.Store(3_333_333)
	r.warm()
	input, runs := noise(7<<20), filepath.Join(r.dir, "runs")
	got := r.feed(input, r.on("run --fetch copy", "sh", "-c", "echo ran >>"+runs+"; seq 100000 >&2 & tee copy; wait; exit 3")...)
	errors := regexp.MustCompile(`usher: .*connect.*\n`).ReplaceAllString(got.stderr, "")
	var want strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&want, i+1)
	}
	if got.stdout != input || errors != want.String() || got.code != 3 || read(t, filepath.Join(r.dir, "copy")) != input {
		t.Errorf("got %d bytes, exit code %d, and %q", len(got.stdout), got.code, errors[max(0, len(errors)-300):])
	}
	if c.cuts.Load() < 3 || read(t, runs) != "ran\n" {
		t.Errorf("%d cuts, and the runs %q", c.cuts.Load(), read(t, runs))
	}
	eventually(t, "nothing is kept", func() bool { return len(r.kept())+len(r.stateFiles("jobs/*")) == 0 })
}

func TestAJobThatIsCutOffBeforeItStartsIsSentAgain(t *testing.T) {
	r := newRig(t, 1)
	c := r.cable(r.Hosts[0])
	r.warm()
	write(t, filepath.Join(r.dir, "large"), noise(8<<20), 0o600)
	c.cutUploadAfter.Store(4 << 20)
	got := r.run("--send", "large", "sh", "-c", "echo ran >>"+r.dir+"/runs; wc -c <large")
	if got.stdout != fmt.Sprintln(8<<20) || got.code != 0 || r.contents("runs") != "ran" || c.cuts.Load() != 1 {
		t.Errorf("after %d cuts: %#v", c.cuts.Load(), got)
	}
}

func TestAJobGoesOnWhileItsUserIsAway(t *testing.T) {
	// It writes more than memory holds, and ends, before the client is back.
	const script = "echo before; until [ -e go ]; do sleep 0.05; done; head -c 5000000 /dev/zero; touch done; exit 4"
	want := strings.Repeat("\x00", 5_000_000)

	t.Run("asleep", func(t *testing.T) {
		r := newRig(t, 1)
		c := r.cable(r.Hosts[0])
		j := r.start(script, "--host-timeout=3s")
		j.line()
		laptop := append(r.helpers(), j.Process.Pid)
		for _, pid := range laptop {
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
		}
		c.goSilent()
		write(t, filepath.Join(r.dir, "go"), "", 0o600)
		r.awaitFile("done")
		for _, pid := range laptop {
			must(t, syscall.Kill(pid, syscall.SIGCONT))
		}
		if got := j.wait(); got.stdout != want || got.code != 4 {
			t.Errorf("got %d bytes, exit code %d, %q", len(got.stdout), got.code, got.stderr)
		}
	})
	t.Run("given up", func(t *testing.T) {
		r := newRig(t, 1)
		c := r.cable(r.Hosts[0])
		j := r.start(script, "--reconnect=1s")
		j.line()
		c.unplug()
		r.wantNotice(j.wait(), 1, "usher jobs follow")
		write(t, filepath.Join(r.dir, "go"), "", 0o600)
		r.awaitFile("done")
		listed := r.jobs()
		if len(listed) != 1 || listed[0].State != "unreachable" {
			t.Fatalf("listed %+v", listed)
		}
		c.isUnplugged.Store(false)
		if got := r.usher("jobs", "follow", listed[0].ID); got.stdout != want || got.code != 4 {
			t.Errorf("got %d bytes, exit code %d, %q", len(got.stdout), got.code, got.stderr)
		}
	})
}

func TestCtrlCEndsAJobThatCannotBeReached(t *testing.T) {
	r := newRig(t, 1)
	c := r.cable(r.Hosts[0])
	j := r.start("echo $$; exec sleep 600")
	pid := j.pid()
	c.unplug()
	eventually(t, "usher gives up", func() bool { _ = j.Process.Signal(syscall.SIGINT); return state(j.Process.Pid) == "Z" })
	j.wait()
	c.isUnplugged.Store(false)
	r.warm()
	awaitDeath(t, pid)
}

func TestAJobOutlivesTheHelper(t *testing.T) {
	r := newRig(t, 1)
	for _, host := range []string{"host0", ":"} {
		j := r.start("echo $$; exec cat", "--hosts", r.only(host))
		pid := j.pid()
		must(t, syscall.Kill(r.helpers()[0], syscall.SIGKILL))
		_, _ = io.WriteString(j.stdin, "still here\n")
		if got := j.line(); got != "still here" {
			t.Errorf("got %q", got)
		}
		must(t, j.Process.Kill()) // which ends the job, also through a second agent
		j.wait()
		awaitDeath(t, pid)
	}
}

func TestDetachedJobs(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	detach := func(script string, flags ...string) string {
		got := r.run(append(flags, "--detach", "sh", "-c", script)...)
		if got.code != 0 {
			t.Fatalf("got %#v", got)
		}
		return strings.TrimSpace(got.stdout)
	}
	gate := filepath.Join(r.dir, "go")
	build := detach("cat; echo one; echo oops >&2; until [ -e "+gate+" ]; do sleep 0.05; done; echo two; echo built >out; exit 5", "--fetch", "out")
	endless := detach("echo started; touch began; exec sleep 600")
	r.wantNotice(r.run("--detach", "no-such-program"), 127, "command not found")
	r.usher("hosts", "stop")
	if listed := r.jobs(); fmt.Sprint(listed) != fmt.Sprintf("[{%s host0 running 0} {%s host0 running 0}]", build, endless) {
		t.Errorf("listed %v", listed)
	}
	r.wantNotice(r.usher("jobs", "forget", endless), 2, "is running")
	r.awaitFile("began")
	r.want(r.usher("jobs", "kill", endless[:6]), result{})
	r.want(r.usher("jobs", "follow", endless), result{stdout: "started\n", code: 143})

	write(t, gate, "", 0o600)
	write(t, filepath.Join(r.dir, "out"), "mine", 0o600)
	elsewhere := r.with(t)
	elsewhere.dir = t.TempDir()
	r.wantNotice(elsewhere.usher("jobs", "fetch", build), 1, "both are kept")
	r.usher("hosts", "stop")
	eventually(t, "only sshd is left", func() bool { return len(r.Hosts[0].Processes()) == 1 })
	got := r.usher("jobs", "follow", build)
	if r.wantNotice(got, 5, "oops"); got.stdout != "one\ntwo\n" || r.contents("out*") != "built mine" {
		t.Errorf("got %#v, and %q", got, r.contents("out*"))
	}
	r.want(r.usher("jobs", "forget", build, endless), result{})
	eventually(t, "nothing is kept", func() bool { return len(r.kept()) == 0 })
	r.wantNotice(r.usher("jobs", "follow", build), 2, "no job")

	lost := detach("echo so far; sleep 600")
	eventually(t, "it writes", func() bool { return read(t, filepath.Join(r.kept()[0], "stdout")) != "" })
	r.relogin(r.Hosts[0], "")
	eventually(t, "it is seen to be lost", func() bool { return r.jobs()[0].State == "lost" })
	if got := r.usher("jobs", "follow", lost); got.stdout != "so far\n" || got.code != 1 || !strings.Contains(got.stderr, "not run again") {
		t.Errorf("got %#v", got)
	}
}

func TestAJobThatReadsNothingLeavesTheInputAlone(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	write(t, filepath.Join(r.dir, "list"), "a\nb\nc\n", 0o600)
	cmd := r.command(r.on("run")...)
	const script = `loop() { while read -r line; do "$@" echo $line; done; }; loop "$@" <list; cat list | loop "$@"; { "$@" cat; cat; } <list`
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != strings.Repeat("a\nb\nc\n", 3) {
		t.Errorf("got %q, %v", output, err)
	}
}
