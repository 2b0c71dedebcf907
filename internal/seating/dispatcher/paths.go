package dispatcher

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxSocketPathBytes = 100 // the kernel's limit is 108 on Linux and 104 on macOS

// paths are where the helper keeps its files.
type paths struct {
	state, model, lock, log, socket string
	homeProblem                     error // why they are in the spare folder, if they are
}

// findPaths makes the private folders that the paths need.
func findPaths() (paths, error) {
	state, homeProblem := makeStateFolder()
	if homeProblem != nil {
		state = spareFolder()
	}
	p := pathsIn(state)
	p.homeProblem = homeProblem
	if filepath.Dir(p.socket) == spareFolder() {
		return p, makePrivate(spareFolder(), os.Lstat) // anyone could have put a link there
	}
	return p, nil
}

func makeStateFolder() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".local", "state")
	}
	state, err := filepath.Abs(filepath.Join(base, "usher"))
	if err == nil {
		err = makePrivate(state, os.Stat)
	}
	if err == nil && unix.Access(state, unix.W_OK) != nil {
		err = errors.New(state + " is read-only")
	}
	return state, err
}

func spareFolder() string { return fmt.Sprintf("/tmp/usher-%d", os.Getuid()) }

func pathsIn(state string) paths {
	// Machines that share a home each need a helper of their own.
	machine, _ := os.Hostname()
	digest := sha256.Sum256([]byte(machine + "\x00" + state))
	name := fmt.Sprintf("helper-%x", digest[:6])
	stem := filepath.Join(state, name)
	p := paths{state: state, model: filepath.Join(state, "model.json"), lock: stem + ".lock", log: stem + ".log", socket: stem + ".sock"}
	if len(p.socket) > maxSocketPathBytes {
		p.socket = filepath.Join(spareFolder(), name+".sock")
	}
	return p
}

func makePrivate(folder string, stat func(string) (fs.FileInfo, error)) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	info, err := stat(folder)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(owner.Uid) != os.Getuid() {
		return errors.New(folder + " is not a folder of your own")
	}
	if info.Mode().Perm() != 0o700 {
		return os.Chmod(folder, 0o700) //nolint:gosec // a folder needs its search bit
	}
	return nil
}
