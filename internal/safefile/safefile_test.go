package safefile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inFolderWithOldFile moves to a folder that holds "old" and "link", which points to it.
func inFolderWithOldFile(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("old", []byte("before"), 0o600))
	must(t, os.Symlink("old", "link"))
}

func start(t *testing.T, path string) *safefile.File {
	t.Helper()
	file, err := safefile.Create(path)
	must(t, err)
	_, err = file.WriteString("after")
	must(t, err)
	must(t, file.Flush())
	return file
}

func expectOld(t *testing.T, want string) {
	t.Helper()
	contents, err := os.ReadFile("old")
	must(t, err)
	names, err := filepath.Glob("*")
	must(t, err)
	if string(contents) != want || len(names) != 2 {
		t.Errorf("the file holds %q, want %q; the folder holds %v", contents, want, names)
	}
}

func TestDiscardLeavesThingsAsTheyWere(t *testing.T) {
	inFolderWithOldFile(t)
	start(t, "old").Discard()
	start(t, "new").Discard()
	expectOld(t, "before")
}

func TestCommitKeepsLinksAndPermissions(t *testing.T) {
	inFolderWithOldFile(t)
	file := start(t, "link")
	must(t, file.Commit())
	file.Discard()
	expectOld(t, "after")
	info, err := os.Stat("old")
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestBadOutputsFailAtOnce(t *testing.T) {
	inFolderWithOldFile(t)
	must(t, os.Symlink("loop", "loop"))
	for _, path := range []string{".", "loop", "missing/new", "missing/", "old/new"} {
		if _, err := safefile.Create(path); !fault.IsInput(err) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	must(t, os.Remove("loop"))
	expectOld(t, "before")
}

func TestResolveFollowsLinksAsTheSystemDoes(t *testing.T) {
	inFolderWithOldFile(t)
	must(t, os.MkdirAll("a/b", 0o700))
	must(t, os.Symlink("a/b", "deep"))
	must(t, os.Symlink("deep/new", "dangling"))
	here := safefile.Resolve(".")
	for path, want := range map[string]string{
		"link": "old", "deep/../old": "a/old", "dangling": "a/b/new", "dangling/x/": "a/b/new/x", "deep/c/d": "a/b/c/d",
	} {
		if got := safefile.Resolve(path); got != filepath.Join(here, want) {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestDevicesAreWrittenInPlace(t *testing.T) {
	file := start(t, os.DevNull)
	defer file.Discard()
	if names, _ := filepath.Glob(filepath.Dir(os.DevNull) + "/.usher-*"); names != nil {
		t.Fatalf("about to replace the device with %v", names)
	}
	must(t, file.Commit())
}
