package stash

import (
	"bufio"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Format stores a T as a line such as "usher job 1", and then the value in gob, whose strings hold
// any bytes, as file names do. Fields may be added to T; any other change needs a new version.
type Format[T any] struct {
	Name    string
	Version int
}

// Save replaces the file whole.
func (f Format[T]) Save(path string, value T) error {
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "usher", f.Name, f.Version)
	err = errors.Join(gob.NewEncoder(w).Encode(value), w.Flush(), file.Close())
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// Load reads a file that Save wrote.
func (f Format[T]) Load(path string) (value T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	r, version := bufio.NewReader(file), 0
	if _, err = fmt.Fscanf(r, "usher "+f.Name+" %d\n", &version); err == nil && version > f.Version {
		return value, fmt.Errorf("%s was written by a newer usher: it has version %d, and this one reads %d", path, version, f.Version)
	}
	if err == nil {
		err = gob.NewDecoder(r).Decode(&value)
	}
	if err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}
