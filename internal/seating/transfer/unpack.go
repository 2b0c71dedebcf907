package transfer

import (
	"archive/tar"
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Unpack writes an archive's files under directory, and nowhere else, whatever links it holds.
// It refuses a file that the patterns did not ask for; "." asks for all. Each file appears whole
// or not at all. It reads r to its end even on failure, so that the sender is never left waiting.
func Unpack(r io.Reader, directory string, patterns []string) error {
	return unpack(r, directory, patterns, func(string) {}, func(root *os.Root, temporary, name string, _ *tar.Header) error {
		return root.Rename(temporary, name)
	})
}

// A Placer gives a file that has arrived its name.
type Placer func(root *os.Root, temporary, name string, header *tar.Header) error

// UnpackWith is Unpack for all files. It calls prepare before it makes or uses a folder.
func UnpackWith(r io.Reader, directory string, prepare func(folder string), place Placer) error {
	return unpack(r, directory, []string{"."}, prepare, place)
}

// TagOf returns the Tag of the File that a header was made from.
func TagOf(header *tar.Header) string { return header.PAXRecords[tagRecord] }

func unpack(r io.Reader, directory string, patterns []string, prepare func(folder string), place Placer) error {
	defer func() { _, _ = io.Copy(io.Discard, r) }()
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	made := map[string]bool{}
	makeFolder := func(name string, mode fs.FileMode) error {
		if made[name] {
			return nil
		}
		made[name] = true
		prepare(name)
		return root.MkdirAll(name, mode)
	}
	for archive := tar.NewReader(bufio.NewReaderSize(r, 64<<10)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := filepath.Clean(header.Name)
		if !filepath.IsLocal(name) || !isAskedFor(name, patterns) {
			return fmt.Errorf("%q was not asked for", header.Name)
		}
		if err := extract(root, name, header, archive, makeFolder, place); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
}

func isAskedFor(name string, patterns []string) bool {
	for _, pattern := range patterns {
		if matches, _ := filepath.Match(pattern, name); matches || pattern == name {
			return true
		}
	}
	return name != "." && isAskedFor(filepath.Dir(name), patterns)
}

func extract(root *os.Root, name string, header *tar.Header, contents io.Reader, makeFolder func(string, fs.FileMode) error, place Placer) error {
	if header.Typeflag == tar.TypeDir {
		return makeFolder(name, fs.FileMode(header.Mode).Perm()|0o700)
	}
	if err := makeFolder(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".usher-"+rand.Text()+".tmp")
	err := create(root, temporary, header, contents)
	if err == nil {
		err = place(root, temporary, name, header)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

func create(root *os.Root, name string, header *tar.Header, contents io.Reader) error {
	if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	if header.Typeflag != tar.TypeReg {
		return errors.New("is not a file, folder or symbolic link")
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, contents, header.Size) // which takes no larger a buffer than the file needs
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode).Perm()), file.Close(),
		root.Chtimes(name, header.ModTime, header.ModTime))
}
