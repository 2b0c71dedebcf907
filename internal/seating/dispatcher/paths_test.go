package dispatcher

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/usher/usher/internal/seating/stash"
)

func TestWithoutAUsableHomeTheSpareFolderServes(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "")
	for home, isUsable := range map[string]bool{"": false, os.DevNull: false, t.TempDir(): true} {
		t.Setenv("HOME", home)
		p, err := findPaths()
		if err != nil || (p.homeProblem == nil) != isUsable || (p.state == stash.Spare()) == isUsable {
			t.Errorf("HOME=%q: %+v, %v", home, p, err)
		}
	}
}

func TestTheWorkingDirectoryNeverNamesTheHosts(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", "")
	if path, _ := DefaultHostsFile(); !filepath.IsAbs(path) {
		t.Errorf("the hosts file is %s", path)
	}
}
