package transfer

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestATreeArrivesAsItWas(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "a[b]*"), t.TempDir()
	const name = "src/odd \xff\nname"
	modified := time.Unix(1_700_000_000, 123_456_000)
	err := errors.Join(os.MkdirAll(filepath.Join(from, "src/empty"), 0o755), os.WriteFile(filepath.Join(from, name), []byte("text"), 0o700),
		os.Chtimes(filepath.Join(from, name), modified, modified), os.Symlink("../nowhere", filepath.Join(from, "src/link")))
	if err != nil {
		t.Fatal(err)
	}
	names, missing := Find(from, []string{"s?c", "*.o"})
	if !slices.Equal(names, []string{"src"}) || !slices.Equal(missing, []string{"*.o"}) {
		t.Fatalf("found %q, and not %q", names, missing)
	}
	var archive bytes.Buffer
	files, err := Gather(from, names)
	if err := errors.Join(err, Pack(&archive, files), Unpack(&archive, to, []string{"s?c"})); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(to, name)); err != nil || info.Size() != 4 || info.Mode() != 0o700 || !info.ModTime().Equal(modified) {
		t.Errorf("the file: %v, %v", info, err)
	}
	if target, err := os.Readlink(filepath.Join(to, "src/link")); target != "../nowhere" {
		t.Errorf("the link: %q, %v", target, err)
	}
	if _, err := os.ReadDir(filepath.Join(to, "src/empty")); err != nil {
		t.Error(err)
	}
}

// archiveOf holds a link, and then a file of 2,000 bytes.
func archiveOf(link, target, file string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target})
	_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: file, Size: 2000, Mode: 0o600})
	_, _ = w.Write(make([]byte, 2000))
	_ = w.Close()
	return archive.Bytes()
}

func TestOnlyWholeFilesThatWereAskedForAreWritten(t *testing.T) {
	for name, archive := range map[string][]byte{
		"cut short":     archiveOf("out", "x", "kept")[:1500],
		"not asked for": archiveOf("out", "x", "other"),
	} {
		to := t.TempDir()
		if err := os.WriteFile(filepath.Join(to, "kept"), []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		err := Unpack(bytes.NewReader(archive), to, []string{"out", "kept"})
		entries, _ := os.ReadDir(to)
		if kept, _ := os.ReadFile(filepath.Join(to, "kept")); err == nil || string(kept) != "old" || len(entries) != 2 {
			t.Errorf("%s: %v, leaving %v", name, err, entries)
		}
	}
}

func FuzzUnpackStaysInside(f *testing.F) {
	f.Add(archiveOf("link", "..", "link/escaped"))
	f.Add(archiveOf("link", "../escaped", "link"))
	f.Add(archiveOf("link", ".", "../escaped"))
	f.Fuzz(func(t *testing.T, archive []byte) {
		outside := t.TempDir()
		inside := filepath.Join(outside, "inside")
		if err := os.Mkdir(inside, 0o700); err != nil {
			t.Fatal(err)
		}
		_ = Unpack(bytes.NewReader(archive), inside, []string{"."})
		if entries, _ := os.ReadDir(outside); len(entries) != 1 {
			t.Fatalf("wrote %v", entries)
		}
	})
}
