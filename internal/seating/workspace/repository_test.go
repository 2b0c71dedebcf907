package workspace

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/seating/transfer"
)

// checkout runs a script in a new repository, beside a folder named outside that holds deep/key.
func checkout(t *testing.T, script string) string {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	around := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	cmd := exec.Command("sh", "-ec", "mkdir -p top outside/deep; touch outside/deep/key; cd top; git init -q; "+script)
	cmd.Dir, cmd.Env = around, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + around, "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(around, "top")
}

func TestNothingIsListedThroughALink(t *testing.T) {
	r, err := FindRepository(checkout(t, "mkdir -p conf/deep; touch conf/deep/key; git add .; rm -r conf; ln -s ../outside conf"))
	if err != nil {
		t.Fatal(err)
	}
	if l, err := r.listing(); err != nil || !slices.Equal(l.names, []string{"conf"}) {
		t.Errorf("got %v, %v", l, err)
	}
}

func TestAHomeIsNotACheckout(t *testing.T) {
	home := checkout(t, "mkdir project")
	t.Setenv("HOME", home)
	if _, err := FindRepository(filepath.Join(home, "project")); err == nil || !strings.Contains(err.Error(), "your whole home") {
		t.Errorf("got %v", err)
	}
}

func TestAListGivesWayToNamesAndToWhatHasGone(t *testing.T) {
	r, err := FindRepository(checkout(t, "touch kept swap; ln -s ../outside data"))
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	to := t.TempDir()
	files, err := r.Files([]string{"data/deep/key"})
	err = errors.Join(err, os.Remove(filepath.Join(r.Top, "swap")), transfer.Pack(&archive, files), transfer.Unpack(&archive, to, []string{"."}))
	if _, missing := transfer.Find(to, []string{"kept", "swap", "data/deep/key"}); err != nil || !slices.Equal(missing, []string{"swap"}) {
		t.Errorf("%q did not arrive: %v", missing, err)
	}
}
