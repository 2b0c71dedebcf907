package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/seating/sshtest"
)

const sayHost = "echo $USHER_HOST"

// split returns the host with a name, and the other of two.
func (r *rig) split(name string) (named, other *sshtest.Host) {
	if r.Hosts[0].Name == name {
		return r.Hosts[0], r.Hosts[1]
	}
	return r.Hosts[1], r.Hosts[0]
}

func TestAHostThatDiesInMidJob(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	j := r.start("echo ran >>runs; "+sayHost+"; exec sleep 600", "--reconnect=1s")
	dead, other := r.split(j.line())
	dead.Kill()
	r.wantNotice(j.wait(), 1, "lost "+dead.Name)
	if runs := read(t, filepath.Join(r.dir, "runs")); runs != "ran\n" {
		t.Errorf("the job's runs: %q", runs)
	}

	r.wantNotice(r.run("true"), 0, "passing over "+dead.Name)
	r.want(r.run("sh", "-c", sayHost), result{stdout: other.Name + "\n"})

	must(t, dead.Start())
	eventually(t, "it is tried again unasked", func() bool {
		return strings.Contains(r.run("--explain", "true").stderr, dead.Name+": index")
	})
}

func TestAHungHostIsPassedOver(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	r.Hosts[0].Hang()
	// Two jobs at once, on hosts of one core: one of them is offered to the hung host.
	got := r.feed("a\nb\nc\nd\n", r.on("run --each", "sh", "-c", "echo {} >>runs; sleep 0.2; "+sayHost)...)
	r.wantNotice(got, 0, "passing over host0")
	if want := strings.Repeat("host1\n", 4); got.stdout != want {
		t.Errorf("got %q, want %q", got.stdout, want)
	}

	r.Hosts[0].Resume()
	r.warm()
	if runs := read(t, filepath.Join(r.dir, "runs")); runs != "a\nb\nc\nd\n" {
		t.Errorf("after the host woke, the runs are %q", runs)
	}
}

func TestAHostThatIsHungFromTheStart(t *testing.T) {
	r := newRig(t, 2)
	r.Hosts[0].Hang()
	got := r.run("sh", "-c", sayHost)
	if r.wantNotice(got, 0, "host0"); got.stdout != "host1\n" {
		t.Errorf("it ran on %q", got.stdout)
	}
}

func TestAHostThatHangsInMidJob(t *testing.T) {
	r := newRig(t, 1)
	j := r.start("echo $$; exec sleep 600", "--host-timeout=3s", "--reconnect=0")
	pid := j.pid()
	r.Hosts[0].Hang()
	r.wantNotice(j.wait(), 1, "was not run again")
	r.Hosts[0].Resume()
	r.want(r.usher("jobs", "kill", r.jobs()[0].ID), result{})
	awaitDeath(t, pid)
}

func TestWhenNoHostIsLeft(t *testing.T) {
	r := newRig(t, 1)
	r.Hosts[0].Kill()
	r.wantNotice(r.run("true"), 1, "Connection refused")
	if status := r.status()[0]; status.Health != "unreachable" || !strings.Contains(status.Problem, "refused") {
		t.Errorf("status: %+v", status)
	}
	must(t, r.Hosts[0].Start())
	eventually(t, "it runs jobs again", func() bool { return r.run("true").code == 0 })

	// The same name in an edited config is connected to afresh.
	write(t, r.ConfigFile, "PubkeyAuthentication no\n"+read(t, r.ConfigFile), 0o600)
	r.wantNotice(r.run("true"), 1, "ssh-add")
}

func TestAHostThatLacksTheDirectory(t *testing.T) {
	r := newRig(t, 2)
	for _, host := range r.Hosts {
		r.relogin(host, `cd "$HOME"; printf 'Welcome!\n\0usher agent'; echo noise >&2`)
	}
	r.warm()
	// The hosts share this disk, but a path through /proc/self leads each process to its own place.
	must(t, os.Symlink(".", filepath.Join(r.dir, "project")))
	r.env = []string{"PWD=/proc/self/cwd/project"}
	r.wantNotice(r.run("true"), 1, "host1: lacks the directory")
	r.want(r.run("--fetch", "made", "touch", "made"), result{})

	must(t, os.Symlink(r.dir, filepath.Join(r.Hosts[1].Home, "project")))
	got := r.feed("a\nb\nc\n", r.on("run --each", "sh", "-c", sayHost)...)
	if got.code != 0 || got.stdout != "host1\nhost1\nhost1\n" || strings.Contains(got.stderr, "lacks") {
		t.Errorf("got %#v", got)
	}
}

func TestABatchOutlivesAHost(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	j := r.start(`echo {} >>runs; if [ {} = a ]; then echo $USHER_HOST >new; mv new victim; sleep 600; fi; echo {}`, "--each", "--reconnect=0")
	_, _ = io.WriteString(j.stdin, "a\n")
	victim := filepath.Join(r.dir, "victim")
	eventually(t, "the job starts", func() bool { _, err := os.Stat(victim); return err == nil })
	dead, _ := r.split(strings.TrimSpace(read(t, victim)))
	dead.Kill()
	eventually(t, "the loss is seen", func() bool { return r.status()[0].Health != r.status()[1].Health })
	_, _ = io.WriteString(j.stdin, "b\nc\n")
	must(t, j.stdin.Close())
	got := j.wait()
	r.wantNotice(got, 123, "lost "+dead.Name)
	if runs := read(t, filepath.Join(r.dir, "runs")); runs != "a\nb\nc\n" {
		t.Errorf("the runs are %q", runs)
	}
}
