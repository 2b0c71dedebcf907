package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/transfer"
)

// update brings a workspace up to date with a checkout, and returns its folder and the size of the archive that it took.
func update(t *testing.T, top string, names ...string) (directory string, sentBytes int) {
	t.Helper()
	r, err := FindRepository(top)
	if err != nil {
		t.Fatal(err)
	}
	w, takeErr := Take(r.Key)
	files, err := r.Files(names)
	if err := errors.Join(takeErr, err); err != nil {
		t.Fatal(err)
	}
	defer w.Release()
	near, far := net.Pipe()
	reader, writer := io.Pipe()
	var archive bytes.Buffer
	sent := make(chan error, 1)
	go func() {
		sent <- errors.Join(r.Update(near, io.MultiWriter(writer, &archive), files), writer.Close(), near.Close())
	}()
	if err := errors.Join(w.Receive(far, reader), <-sent); err != nil {
		t.Fatal(err)
	}
	return w.Directory, archive.Len()
}

func shell(t *testing.T, directory, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = directory, []string{"PATH=" + os.Getenv("PATH"), "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// describe lists a tree's files with their modes and contents, less its history and what it ignores.
func describe(top string) (text string) {
	for _, file := range transfer.Matching(top, []string{"."}) {
		if !strings.HasPrefix(file.Name, ".git/") && !strings.Contains(file.Name, ".o") {
			contents, _ := os.ReadFile(file.Path)
			if target, err := os.Readlink(file.Path); err == nil {
				contents = []byte(target)
			}
			text += fmt.Sprintf("%s %o %q\n", file.Name, file.Mode, contents)
		}
	}
	return text
}

func TestAWorkspaceIsAsAFreshCopyWhateverEitherSideDid(t *testing.T) {
	top := checkout(t, "echo '*.o' >.gitignore")
	directory, _ := update(t, top)
	random := numeric.Seed(1).Random()
	names := []string{"a", "b", "a/b", "a/c", "a/b/c", "b/:c d", "b/x.o", "a/b/x.o"}
	for step := range 30 {
		for range 4 {
			side := []string{top, directory}[random.IntN(2)]
			name := names[random.IntN(len(names))]
			(&Workspace{Directory: side}).clearWay(filepath.Dir(name), map[string]bool{".": true})
			path := filepath.Join(side, name)
			_ = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path))
			switch old := time.Unix(1e9, 0); random.IntN(4) {
			case 0:
				_ = os.Symlink("nowhere", path)
			case 1, 2: // every version has the same size and time
				_ = errors.Join(os.WriteFile(path, fmt.Appendf(nil, "%02d", step), 0o600|os.FileMode(random.IntN(2))<<6), os.Chtimes(path, old, old))
			}
		}
		update(t, top)
		if got, want := describe(directory), describe(top); got != want {
			t.Fatalf("step %d: got\n%swant\n%s", step, got, want)
		}
	}
	if _, sentBytes := update(t, top); sentBytes > 1024 {
		t.Errorf("with no change, %d bytes were sent", sentBytes)
	}
}

func TestGitWorksInAWorkspaceAndSecretsStayHere(t *testing.T) {
	top := checkout(t, "echo .env >.gitignore; echo hunter2 >.env; git remote add origin https://me:hunter2@example.com/x")
	const ask = "git describe --tags --dirty --always || true; git status --short --branch; git log --format='%h %s' -- file || true; git diff HEAD || true"
	for _, script := range []string{
		"true",
		"echo hunter2 >key; echo 1 >file; git add .; git commit -qm one; git rm -q key; git commit -qm two; git tag -am v1 v1",
		"echo 2 >>file; git commit -qam three; echo 3 >>file; touch new; git add new",
		"git commit -qam four; git tag v2; git checkout -q --detach v1",
		"git checkout -q -; git tag -d v2; git gc -q",
	} {
		shell(t, top, script)
		directory, _ := update(t, top, ".env")
		shell(t, directory, "test -e .env; git commit -q --allow-empty -m job; git tag job")
		update(t, top)
		if got, want := shell(t, directory, ask), shell(t, top, ask); got != want {
			t.Errorf("after %s: got\n%swant\n%s", script, got, want)
		}
		if found := shell(t, directory, "grep -r hunter2 . || true; git cat-file --batch-all-objects --batch | grep -a hunter2 || true"); found != "" {
			t.Errorf("after %s, the workspace has %s", script, found)
		}
	}
	shell(t, top, "git worktree add -q ../tree v1; git clone -q --depth 1 file://$PWD ../shallow")
	for _, other := range []string{top + "/../tree", top + "/../shallow"} {
		directory, _ := update(t, other)
		const ask = "git describe --dirty --always; git log --oneline --no-decorate"
		if got, want := shell(t, directory, ask), shell(t, other, ask); got != want {
			t.Errorf("%s: got\n%swant\n%s", other, got, want)
		}
	}
}

func TestAManifestOfVersion1Opens(t *testing.T) {
	files, err := manifestFormat.Load("testdata/manifest-v1")
	at := slices.IndexFunc(files, func(f *sentFile) bool { return f.Name == "src/main.c" })
	if err != nil || at < 0 || files[at].Key == 0 || files[at].Stamp.Bytes != 5 || files[at].Stamp.ChangedNano == 0 {
		t.Errorf("got %+v, %v", files, err)
	}
}
