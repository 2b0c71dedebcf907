package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSendRepo(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	r := newRig(t, 1)
	r.warm()
	r.env = []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(r.dir)}
	r.wantNotice(r.run("--send-repo", "true"), 2, "not a git repository")

	checkout := exec.Command("sh", "-ec", `git init -q; mkdir src build empty; echo '*.o' >.gitignore
		touch deleted build/big.o src/wanted.o; echo old >src/edited; ln -s absent link; git add .; rm deleted
		echo new >src/edited; touch 'src/new file'; git init -q vendor; echo '*.a' >vendor/.gitignore; touch vendor/lib.c vendor/lib.a`)
	checkout.Dir, checkout.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home}
	must(t, checkout.Run())
	r.dir = filepath.Join(r.dir, "src")
	r.want(r.run("--send-repo", "--send", "wanted.o", "--fetch", "out", "sh", "-c", "cp edited out; cd ..; find . -name .git -prune -o ! -type d -print | LC_ALL=C sort"), result{
		stdout: "./.gitignore\n./link\n./src/edited\n./src/new file\n./src/out\n./src/wanted.o\n./vendor/.gitignore\n./vendor/lib.c\n",
	})
	if got := read(t, filepath.Join(r.dir, "out")); got != "new\n" {
		t.Errorf("fetched %q", got)
	}
	r.dir = filepath.Join(r.dir, "../empty")
	r.want(r.feed("a\n", r.on("run --each --send-repo", "sh", "-c", `echo {} "${PWD##*/}"`)...), result{stdout: "a empty\n"})
}

func TestWhatAJobLeftAloneDoesNotUndoAnEdit(t *testing.T) {
	r := newRig(t, 1)
	r.warm()
	for _, name := range []string{"mine", "theirs"} {
		write(t, filepath.Join(r.dir, "src", name), "old", 0o600)
	}
	// The job keeps the size and the time of the file that it edits.
	j := r.start("echo started; read go; cp -p src/theirs time; printf job >src/theirs; touch -r time src/theirs", "--send", "src", "--fetch", "src")
	j.line()
	write(t, filepath.Join(r.dir, "src/mine"), "edit", 0o600)
	must(t, j.stdin.Close())
	r.want(j.wait(), result{})
	if got := read(t, filepath.Join(r.dir, "src/mine")) + " " + read(t, filepath.Join(r.dir, "src/theirs")); got != "edit job" {
		t.Errorf("the files hold %q", got)
	}
}

func TestHostsWithCheckoutsOfTheirOwn(t *testing.T) {
	r := newRig(t, 2)
	for _, host := range r.Hosts {
		r.relogin(host, `cd "$HOME"`)
	}
	theirs := filepath.Join(r.Hosts[1].Home, "project")
	must(t, os.Mkdir(theirs, 0o700))
	r.warm()

	// A path through /proc/self leads each process to its own place.
	must(t, os.Symlink(".", filepath.Join(r.dir, "project")))
	r.env = []string{"PWD=/proc/self/cwd/project"}
	got := r.run("true")
	r.wantNotice(got, 1, "host0: lacks the directory")
	r.wantNotice(got, 1, "host1: has its own /proc/self/cwd/project")

	for _, folder := range []string{"project", "~/project", theirs} {
		if got := r.run("--workdir", folder, "pwd"); got.stdout != theirs+"\n" || strings.Contains(got.stderr, "its own") {
			t.Errorf("%s: got %#v", folder, got)
		}
	}
	if got := r.run("--workdir", "absent", "pwd"); got.code != 1 || strings.Contains(got.stderr, "--workdir") {
		t.Errorf("it advises the flag that was given: %#v", got)
	}
}
