package stash

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestASweepTakesOnlyWhatIsOldAndUnused(t *testing.T) {
	folder, old := t.TempDir(), time.Now().Add(-2*time.Hour)
	for _, name := range []string{"x-busy", "x-fresh", "x-old", "other"} {
		entry, err := Lock(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(entry.Path); !errors.Is(err, ErrInUse) {
			t.Errorf("a second lock: %v", err)
		}
		if name == "x-busy" {
			defer entry.Unlock()
		} else {
			entry.Unlock()
		}
		if name != "x-fresh" {
			_ = os.Chtimes(entry.Path, old, old)
		}
	}
	Sweep(folder, "x-", time.Hour)
	var left []string
	for _, entry := range List(folder, "") {
		left = append(left, filepath.Base(entry.Path))
	}
	if strings.Join(left, " ") != "other x-busy x-fresh" {
		t.Errorf("left %s", left)
	}
}

func TestANewerVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := (Format[string]{"note", 2}).Save(path, "\xff"); err != nil {
		t.Fatal(err)
	}
	if _, err := (Format[string]{"note", 1}).Load(path); err == nil || !strings.Contains(err.Error(), "newer usher") {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte("usher note 1\n\x04\x0c\x00\x01a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := (Format[string]{"note", 1}).Load(path); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
