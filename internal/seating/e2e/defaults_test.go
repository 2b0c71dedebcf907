package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// inNamespaces restarts a host as another machine: with its own name and mounts, after a script.
func (r *rig) inNamespaces(host int, script string) {
	r.t.Helper()
	if output, err := exec.Command("unshare", "-mu", "true").CombinedOutput(); err != nil {
		r.t.Skipf("no namespaces: %v: %s", err, output)
	}
	r.relogin(r.Hosts[host], `exec unshare -mu sh -ec 'echo other >/proc/sys/kernel/hostname; `+script+`; eval "$SSH_ORIGINAL_COMMAND"'`)
}

func TestAJobRunsOnTheUsersOwnFilesOrNotOnThatHost(t *testing.T) {
	r := newRig(t, 2)
	write(t, filepath.Join(r.dir, "code"), "stale\n", 0o600)
	clone := filepath.Join(r.Hosts[0].Home, "clone")
	must(t, exec.Command("cp", "-a", r.dir, clone).Run()) // with the folder's time, which an edit in place keeps
	write(t, filepath.Join(r.dir, "code"), "edited\n", 0o600)
	r.inNamespaces(0, "mount --bind "+clone+" "+r.dir)
	r.inNamespaces(1, "true") // as on a shared disk
	r.warm()

	got := r.run("--each", "sh", "-c", "sleep 0.1; cat code; ls -A", ":::", "1", "2", "3", "4")
	if r.wantNotice(got, 0, "passing over host0: has its own"); got.stdout != strings.Repeat("edited\ncode\n", 4) {
		t.Errorf("got %q", got.stdout)
	}
	write(t, r.HostsFile, "host0\n", 0o600)
	r.wantNotice(r.run("cat", "code"), 1, "--send-repo")
	r.want(r.run("--workdir", r.dir, "cat", "code"), result{stdout: "stale\n"})
}

// contents returns the texts of the files that match, in order.
func (r *rig) contents(pattern string) string {
	paths, _ := filepath.Glob(filepath.Join(r.dir, pattern))
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = strings.TrimSpace(read(r.t, path))
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

func TestFetchingLosesNoVersion(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	for _, name := range []string{"edited", "untouched"} {
		write(t, filepath.Join(r.dir, "out", name), "old", 0o600)
	}
	j := r.start("echo started; read go; mkdir out; cd out; for f in edited untouched new same; do echo job >$f; done", "--fetch", "out")
	j.line()
	for name, text := range map[string]string{"edited": "own", "new": "own", "same": "job\n"} {
		write(t, filepath.Join(r.dir, "out", name), text, 0o600)
	}
	must(t, j.stdin.Close())
	r.wantNotice(j.wait(), 1, `this job's is "out/edited.usher"`)
	for pattern, want := range map[string]string{"edited": "own", "edited*": "job own", "new*": "job own", "same*": "job", "untouched*": "job"} {
		if got := r.contents("out/" + pattern); got != want {
			t.Errorf("%s holds %q, want %q", pattern, got, want)
		}
	}

	for _, jobs := range []string{"-j1", "-j3"} {
		write(t, filepath.Join(r.dir, jobs), "from an earlier batch", 0o600)
		got := r.run("--each", jobs, "--fetch", jobs, "sh", "-c", "echo {} >"+jobs, ":::", "a", "b", "c")
		if r.wantNotice(got, 123, "2 of 3"); r.contents(jobs+"*") != "a b c" {
			t.Errorf("%s left %q", jobs, r.contents(jobs+"*"))
		}
	}
}

func TestReplacementStringsAndVariables(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	write(t, filepath.Join(r.dir, "in/a.txt"), "A", 0o600)
	write(t, filepath.Join(r.dir, "in/b c.txt"), "B", 0o600)
	got := r.run("--each", "--send", "{}", "--fetch", "{/.}.{#}", "cp", "{}", "{/.}.{#}", ":::", "in/a.txt", "in/b c.txt")
	if got.code != 0 || r.contents("a.1")+r.contents("b c.2") != "AB" {
		t.Errorf("got %#v", got)
	}
	got = r.feed(strings.Repeat("x\n", 8), r.on("run --each", "sh", "-c", "test {%} -le 2 && mkdir slot{%} && sleep 0.05 && rmdir slot{%}")...)
	if got.code != 0 {
		t.Errorf("two hosts of one core have two slots: %#v", got)
	}
	r.wantNotice(r.run("--each", "echo", "::::", "absent"), 2, "absent: cannot be read")
	r.wantNotice(r.run("echo", ":::", "a"), 0, "add --each")

	r.env = []string{"CFLAGS=-O2", "CFG=x", "A=1", "B=2", "SECRET=s"}
	r.want(r.run("--env", "CF*", "--env", "A,B", "sh", "-c", "echo $CFLAGS $CFG $A $B $SECRET"), result{stdout: "-O2 x 1 2\n"})
	r.wantNotice(r.run("--env", "LD*", "true"), 0, `"LD*" passes nothing`)
}

func TestAHostThatFailsFastDoesNotTakeTheJobs(t *testing.T) {
	r := newRig(t, 2)
	for _, host := range r.Hosts {
		write(t, filepath.Join(host.Home, ".profile"), "PATH=$HOME:$PATH", 0o600)
		r.relogin(host, "export SHELL=/bin/sh")
	}
	write(t, filepath.Join(r.Hosts[1].Home, "tool"), "#!/bin/sh\nsleep 0.05; cat; echo done", 0o700)
	write(t, filepath.Join(r.dir, "script"), "#!/usr/bin/env tool\n", 0o700)
	r.warm()
	batch := func(command ...string) (done int) {
		return strings.Count(r.feed(strings.Repeat("x\n", 20), r.on("run --each", command...)...).stdout, "done")
	}
	for _, command := range [][]string{{"tool"}, {"sh", "-c", "tool {} 2>&1 && true"}, {"./script"}} {
		if done := batch(command...); done != 20 {
			t.Errorf("%q: %d of 20 jobs ran", command, done)
		}
	}
	if done := batch("sh", "-c", "true; tool 2>/dev/null || exit 1"); done < 10 {
		t.Errorf("a host that started the jobs, and failed them, left only %d of 20", done)
	}

	// With host1 busy, a job goes to host0 first. It still gets all of its input.
	busy := r.start("echo started; exec cat", "--hosts", r.only("host1"))
	busy.line()
	if got := r.feed("input\n", r.on("run", "tool", "once")...); got.stdout != "input\ndone\n" || got.code != 0 {
		t.Errorf("got %#v", got)
	}
	must(t, busy.stdin.Close())
	busy.wait()
	must(t, os.Remove(filepath.Join(r.Hosts[1].Home, "tool")))
	if got := r.run("tool"); got.code != 127 || strings.Count(got.stderr, "command not found") < 2 {
		t.Errorf("got %#v", got)
	}
}

// only returns a hosts file with one line.
func (r *rig) only(line string) string {
	path := filepath.Join(r.t.TempDir(), "hosts")
	write(r.t, path, line, 0o600)
	return path
}
