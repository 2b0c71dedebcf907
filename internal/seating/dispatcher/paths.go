package dispatcher

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/usher/usher/internal/seating/stash"
)

const maxSocketPathBytes = 100 // the kernel's limit is 108 on Linux and 104 on macOS

// paths are where the helper keeps its files.
type paths struct {
	state, model, lock, log, socket string
	homeProblem                     error // why they are in the spare folder, if they are
}

// findPaths makes the private folders that the paths need.
func findPaths() (paths, error) {
	state := stash.State()
	homeProblem := stash.Make(state)
	if homeProblem != nil {
		state = stash.Spare()
	}
	p := pathsIn(state)
	p.homeProblem = homeProblem
	if filepath.Dir(p.socket) == stash.Spare() {
		return p, stash.Make(stash.Spare())
	}
	return p, nil
}

func pathsIn(state string) paths {
	// Machines that share a home each need a helper of their own.
	machine, _ := os.Hostname()
	digest := sha256.Sum256([]byte(machine + "\x00" + state))
	name := fmt.Sprintf("helper-%x", digest[:6])
	stem := filepath.Join(state, name)
	p := paths{state: state, model: filepath.Join(state, "model.json"), lock: stem + ".lock", log: stem + ".log", socket: stem + ".sock"}
	if len(p.socket) > maxSocketPathBytes {
		p.socket = filepath.Join(stash.Spare(), name+".sock")
	}
	return p
}
