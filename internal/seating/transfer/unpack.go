package transfer

import (
	"archive/tar"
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
	return unpack(r, directory, patterns, (*os.Root).Rename)
}

// A placer gives a file that has arrived its name.
type placer func(root *os.Root, temporary, name string) error

func unpack(r io.Reader, directory string, patterns []string, place placer) error {
	defer func() { _, _ = io.Copy(io.Discard, r) }()
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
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
		if err := extract(root, name, header, archive, place); err != nil {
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

func extract(root *os.Root, name string, header *tar.Header, contents io.Reader, place placer) error {
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, fs.FileMode(header.Mode).Perm()|0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".usher-"+rand.Text()+".tmp")
	err := create(root, temporary, header, contents)
	if err == nil {
		err = place(root, temporary, name)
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
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode).Perm()), file.Close(),
		root.Chtimes(name, header.ModTime, header.ModTime))
}
