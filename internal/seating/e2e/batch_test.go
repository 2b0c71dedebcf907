package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// batch runs a script for each item, which is its $1.
func (r *rig) batch(flags, script, items string) result {
	return r.run(slices.Concat(strings.Fields("--each "+flags), []string{"sh", "-c", script, "sh", ":::"}, strings.Fields(items))...)
}

func TestBatchesThatFinish(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	subtest := func(name string, test func(t *testing.T, r *rig)) {
		t.Run(name, func(t *testing.T) {
			r := r.with(t)
			r.dir = t.TempDir()
			test(t, r)
		})
	}
	subtest("--retries", func(t *testing.T, r *rig) {
		got := r.batch("--retries 2 -k --fetch out{}", "echo $1 $USHER_HOST | tee out$1; test $USHER_HOST = host1", "a b c")
		if got.code != 0 || got.stdout != "a host1\nb host1\nc host1\n" || r.contents("out*") != "a host1 b host1 c host1" {
			t.Errorf("got %#v, and %q", got, r.contents("out*"))
		}
		r.wantNotice(r.batch("--retries 3 --joblog log", "echo $USHER_HOST >>tries; false", "a"), 123, "1 of 1 jobs failed")
		if tries := strings.Fields(r.contents("tries")); len(tries) != 3 || tries[0] == tries[1] || strings.Count(r.contents("log"), "\n") != 1 {
			t.Errorf("tried on %q, and logged %q", tries, r.contents("log"))
		}
	})
	subtest("--timeout", func(t *testing.T, r *rig) {
		got := r.run("--timeout", "0.5", "sh", "-c", "trap '' TERM; echo so far; sleep 600")
		if r.wantNotice(got, 124, "timed out"); got.stdout != "so far\n" {
			t.Errorf("got %#v", got)
		}
		r.wantNotice(r.batch("--timeout 2s --joblog log", "sleep $1", "600 0"), 123, "1 of 2 jobs failed")
		if !strings.Contains(r.contents("log"), "\t124\t15\t") {
			t.Errorf("logged %q", r.contents("log"))
		}
		// The median becomes known only after the first job has started.
		r.wantNotice(r.batch("--timeout 1000% -j2", "sleep $1", "600 0.2 0.2 0.2"), 123, "sh 600): the job timed out")
	})
	subtest("--halt", func(t *testing.T, r *rig) {
		const script = "echo $1 >ran$1; case $1 in bad) until [ -e ranslow ]; do sleep 0.02; done; exit 7;; slow) %s; echo ended;; esac"
		got := r.batch("--halt now,fail=1 --joblog log", fmt.Sprintf(script, "sleep 600"), "bad slow never")
		if r.wantNotice(got, 7, "halting after job 1"); got.stdout != "" || r.contents("ran*") != "bad slow" || strings.Count(r.contents("log"), "\n") != 1 {
			t.Errorf("got %#v; ran %q; logged %q", got, r.contents("ran*"), r.contents("log"))
		}
		r.dir = t.TempDir() // or the first job would find the old ranslow, and fail before the second starts
		got = r.batch("--halt soon,fail=1 --joblog log", fmt.Sprintf(script, "until grep -q '\t7\t' log; do sleep 0.02; done"), "bad slow never")
		if got.code != 7 || got.stdout != "ended\n" || r.contents("ran*") != "bad slow" {
			t.Errorf("got %#v; ran %q", got, r.contents("ran*"))
		}
		r.wantNotice(r.batch("--halt soon,fail=50% -j1", "exit $1", "1 0 1 1"), 50, "2 of 3 jobs failed")
	})
	subtest("--resume", func(t *testing.T, r *rig) {
		const script, items = "echo $1 >>runs; echo $1; test -e mended && exit; case $1 in bad) exit 1;; slow) touch slow; sleep 600; esac", "fine bad slow last"
		first := r.command(r.on("run --each -j1 --joblog log --resume", append([]string{"sh", "-c", script, "sh", ":::"}, strings.Fields(items)...)...)...)
		must(t, first.Start())
		r.awaitFile("slow")
		must(t, first.Process.Signal(syscall.SIGINT))
		_ = first.Wait()
		write(t, filepath.Join(r.dir, "mended"), "", 0o600)
		r.wantNotice(r.batch("--joblog log --resume", script, "fine added bad"), 2, "log:3: job 2 was for another item")
		got := r.batch("-j1 -k --joblog log --resume", script, items)
		if r.wantNotice(got, 0, "1 job had failed before"); got.stdout != "slow\nlast\n" {
			t.Errorf("got %#v", got)
		}
		for _, want := range []string{"bad\n", ""} {
			if got := r.batch("--joblog log --resume-failed", script, items); got.stdout != want || got.code != 0 {
				t.Errorf("got %#v, want %q", got, want)
			}
		}
	})
	subtest("GNU parallel's log, both ways", func(t *testing.T, r *rig) {
		if _, err := exec.LookPath("parallel"); err != nil {
			t.Skip(err)
		}
		parallel := func(items ...string) string {
			cmd := exec.Command("parallel", append(strings.Fields("--plain --resume --joblog log echo :::"), items...)...)
			cmd.Dir, cmd.Env = r.dir, r.command().Env
			output, err := cmd.Output()
			must(t, err)
			return string(output)
		}
		got := parallel("it's a") + r.run("--each", "--resume", "--joblog", "log", "echo", ":::", "it's a", "b").stdout + parallel("it's a", "b", "c")
		if got != "it's a\nb\nc\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestALimitHoldsForEveryKindOfJob(t *testing.T) {
	r := newRig(t, 1)
	cable := r.cable(r.Hosts[0])
	write(t, r.HostsFile, "1/host0\n", 0o600)
	r.warm()
	r.run("--detach", "sh", "-c", "mkdir alone; until [ -e go ]; do sleep 0.02; done; rmdir alone")
	r.awaitFile("alone")
	cable.cut()
	const script = "mkdir alone && sleep 0.1 && rmdir alone"
	jobs := []*running{r.start(script), r.start(script), r.start(script, "--each", "-j2")}
	_, _ = io.WriteString(jobs[2].stdin, "a\nb\n")
	r.warm()
	if got := r.status()[0].Jobs; got != 1 {
		t.Errorf("after the cut, %d jobs count", got)
	}
	write(t, filepath.Join(r.dir, "go"), "", 0o600)
	for _, j := range jobs {
		must(t, j.stdin.Close())
		if got := j.wait(); got.code != 0 {
			t.Errorf("got %#v", got)
		}
	}
}
