// Package startup is imported for its effect. It depends on so little that it is initialised before the libraries,
// whose tables fill most of the heap that a short-lived or small command ever has.
package startup

import (
	"os"
	"runtime/debug"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case "run": // a collection while it starts would be a tenth of a short job's time
		debug.SetGCPercent(400)
	case "agent": // it stays on every host, and makes little garbage
		debug.SetGCPercent(40)
	}
}
