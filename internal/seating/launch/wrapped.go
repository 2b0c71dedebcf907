package launch

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
)

var (
	shellName = regexp.MustCompile(`^(ba|da|k|z)?sh$`)
	// A script of commands joined by && does nothing if its first program is missing.
	firstProgram   = regexp.MustCompile(`^\s*(?:exec\s+)?(\w[\w.+-]*)(?:[ \t](?:[^;|&()\n` + "`" + `]|&&|>&)*)?$`)
	envInterpreter = regexp.MustCompile(`^#! ?/usr/bin/env[ \t]+(\w[\w.+-]*)\s`)
)

// CheckWrapped finds out beforehand that a command would start only to exit with 127, because it is
// "sh -c PROGRAM..." or a script for "#!/usr/bin/env PROGRAM", and that program is missing.
// Once a command has started, nobody knows what it has done, and it cannot be tried elsewhere.
func CheckWrapped(command, env []string, directory string) *Failure {
	path, err := find(command[0], env, directory)
	if err != nil {
		return nil //nolint:nilerr // starting it will say so
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(directory, path)
	}
	isShell := len(command) > 2 && command[1] == "-c" && shellName.MatchString(filepath.Base(path))
	var match []string
	if isShell {
		match = firstProgram.FindStringSubmatch(command[2])
	} else {
		match = envInterpreter.FindStringSubmatch(startOf(path))
	}
	if match == nil {
		return nil
	}
	if _, err := find(match[1], env, directory); err == nil {
		return nil
	}
	if isShell { // it may be built in, or a function
		ask := exec.Command(path, "-c", "command -v "+match[1]) //nolint:gosec // the job's shell, and a plain word
		ask.Env, ask.Dir = env, directory
		if ask.Run() == nil {
			return nil
		}
	}
	return &Failure{Program: match[1], Cause: syscall.ENOENT, Path: Path(env)}
}

func startOf(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return string(start)
}
