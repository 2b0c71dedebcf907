// Package launch starts a command as a shell would: with the job's own PATH, and 126 or 127 on failure.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The exit codes of a command that never ran.
const (
	CannotRun = 126
	NotFound  = 127
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// Failure says why a command did not start.
type Failure struct {
	Program string
	Cause   error
	Path    string // that was searched
}

func (f *Failure) Error() string {
	switch {
	case f.Code() != NotFound:
		return fmt.Sprintf("%q: %v", f.Program, f.Cause)
	case strings.Contains(f.Program, " "):
		return fmt.Sprintf("%q: command not found; no shell splits it, so leave out the quotes, or put sh -c before it", f.Program)
	case strings.Contains(f.Program, "/"):
		return fmt.Sprintf("%q: command not found", f.Program)
	}
	return fmt.Sprintf("%q: command not found in %s", f.Program, f.Path)
}

// Code is the exit code that a shell would give.
func (f *Failure) Code() int {
	if errors.Is(f.Cause, fs.ErrNotExist) {
		return NotFound
	}
	return CannotRun
}

// With finds the command's program as seen from directory, which must be absolute, and calls start.
// The standard library's search would use this process's PATH and directory instead.
func With(command, env []string, directory string, start func(path string, argv []string) error) *Failure {
	path, err := find(command[0], env, directory)
	if err == nil {
		err = start(path, command)
	}
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		err = start("/bin/sh", slices.Concat([]string{"sh", path}, command[1:]))
	}
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &Failure{Program: command[0], Cause: err, Path: Path(env)}
}

func find(program string, env []string, directory string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	cause := syscall.ENOENT
	for folder := range strings.SplitSeq(Path(env), ":") {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(directory, folder)
		}
		path := filepath.Join(folder, program)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
		cause = syscall.EACCES
	}
	return "", cause
}

// Path returns the folders in which a command with that environment is looked for.
func Path(env []string) string {
	search := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	return search
}

// Env joins lists of NAME=VALUE. A name's last value wins.
func Env(lists ...[]string) []string {
	var env []string
	position := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(entry, "=")
		if i, ok := position[name]; ok {
			env[i] = entry
			continue
		}
		position[name] = len(env)
		env = append(env, entry)
	}
	return env
}

// Quote writes a word so that a POSIX shell reads it back as it is.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

var controls = strings.NewReplacer("\n", `'$'\n''`, "\r", `'$'\r''`, "\t", `'$'\t''`)

// Line writes a command on one line, as bash would take it.
func Line(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = controls.Replace(Quote(word))
	}
	return strings.Join(words, " ")
}
