// Package startup is imported for its effect. It depends on so little that it is initialised before the libraries,
// whose tables would otherwise bring on a garbage collection that is a tenth of a short job's time.
package startup

import (
	"os"
	"runtime/debug"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		debug.SetGCPercent(400)
	}
}
