package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// project makes the rig's folder a checkout, whose make says what it builds.
func (r *rig) project() {
	for _, program := range []string{"git", "make"} {
		if _, err := exec.LookPath(program); err != nil {
			r.t.Skip(err)
		}
	}
	write(r.t, filepath.Join(r.dir, "Makefile"), "app: $(sort $(patsubst %.c,%.o,$(wildcard *.c))) ; @cat $^ >$@\n%.o: %.c ; @cp $< $@; echo $<\n", 0o600)
	r.shell("git init -q; printf '*.o\napp\nout/\n' >.gitignore; echo a >a.c; echo b >b.c; echo c >c.c; git add .; git commit -qm one; git tag -am v1 v1")
	r.warm()
}

func (r *rig) shell(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, r.command().Env
	cmd.Env = append(cmd.Env, "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a")
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%v: %s", err, output)
	}
}

func (r *rig) workspaces() int {
	paths, _ := filepath.Glob(filepath.Join(r.Hosts[0].Home, ".cache/usher/workspaces/*"))
	return len(paths)
}

func TestWarmBuilds(t *testing.T) {
	r := newRig(t, 1)
	r.project()
	for _, step := range []struct{ edit, built, app string }{
		{"true", "a.c\nb.c\nc.c\nv1\n", "a\nb\nc"},
		{"rm app", "v1\n", "a\nb\nc"}, // it is up to date there, and still comes back
		{"cp -p b.c time; echo B >b.c; touch -r time b.c; rm time", "b.c\nv1-dirty\n", "a\nB\nc"},
		{"echo A >a.c; touch -d 2001-01-01 a.c; rm c.c", "a.c\nv1-dirty\n", "A\nB"},
	} {
		r.shell(step.edit)
		r.want(r.run("--send-repo", "--fetch", "app", "sh", "-c", "test ! -e stray && touch stray && make -s && git describe --dirty"), result{stdout: step.built})
		if got := r.contents("app"); got != step.app {
			t.Errorf("after %s, the program is %q", step.edit, got)
		}
	}
	r.want(r.run("--send-repo", "--fresh", "make", "-s"), result{stdout: "a.c\nb.c\n"})

	// What an earlier job left is not the result of one that failed, nor of a job of a batch.
	r.shell("rm app")
	r.wantNotice(r.run("--send-repo", "--fetch", "app", "sh", "-c", "exit 3"), 3, `were not fetched, such as "app"`)
	r.run("--send-repo", "sh", "-c", "mkdir out; echo stale >out/old")
	if got := r.batch("--send-repo --fetch out", "echo $1 >out/$1", "x y"); got.code != 0 || r.contents("out/*")+r.contents("app") != "x y" {
		t.Errorf("got %#v, and %q", got, r.contents("out/*")+r.contents("app"))
	}
}

func TestWorkspacesAreNotSharedAndAreCleanedUp(t *testing.T) {
	r := newRig(t, 1)
	r.project()
	first := r.start("pwd; exec cat", "--send-repo")
	busy := first.line()
	if got := r.run("--send-repo", "pwd"); got.code != 0 || got.stdout == busy+"\n" || r.workspaces() != 2 {
		t.Errorf("beside a job in %s: %#v", busy, got)
	}
	r.want(r.usher(r.on("hosts clean")...), result{stdout: "host0: cleaned\n"})
	if r.workspaces() != 1 || read(t, filepath.Join(busy, "a.c")) != "a\n" {
		t.Errorf("%d workspaces are left", r.workspaces())
	}
	must(t, first.stdin.Close())
	first.wait()

	r.run("--send-repo", "true")
	r.usher("hosts", "stop")
	longAgo := time.Now().Add(-15 * 24 * time.Hour)
	must(t, os.Chtimes(filepath.Dir(busy), longAgo, longAgo))
	r.warm()
	eventually(t, "the old workspace is removed", func() bool { return r.workspaces() == 0 })

	r.want(r.run("--send-repo", "--workspace-limit", "1Mi", "sh", "-c", "head -c 2000000 /dev/urandom >app"), result{})
	eventually(t, "the large workspace is removed", func() bool { return r.workspaces() == 0 })
}

func TestTheLearnerKnowsWhichHostIsWarm(t *testing.T) {
	r := newRig(t, 2)
	r.project()
	const build = "test -e app || { sleep 1; touch app; }; " + sayHost
	first := r.run("--send-repo", "sh", "-c", build)
	r.usher("hosts", "stop")
	r.warm()
	got := r.run("--send-repo", "--explain", "sh", "-c", build)
	warm := regexp.MustCompile(`(host\d): .*in a warm workspace`).FindAllStringSubmatch(got.stderr, -1)
	if len(warm) != 1 || warm[0][1]+"\n" != first.stdout || !strings.Contains(got.stderr, "from a fresh copy") {
		t.Errorf("after a build on %s: %#v", first.stdout, got)
	}
}

func TestWhatAJobLeavesRunningCannotWriteAmongTheNextJobsFiles(t *testing.T) {
	r := newRig(t, 1)
	r.project()
	gate := filepath.Join(t.TempDir(), "gate")
	const leave = `mkfifo "$0"; (read line <"$0"; echo late >a.c; echo >"$0.done") >/dev/null 2>&1 &`
	r.want(r.run("--send-repo", "sh", "-c", leave, gate), result{})
	const next = `echo >"$0"; until test -e "$0.done"; do sleep 0.01; done; cat a.c`
	r.want(r.run("--send-repo", "sh", "-c", next, gate), result{stdout: "a\n"})
}
