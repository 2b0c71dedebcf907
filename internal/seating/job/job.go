// Package job is the client's side of a job: it carries the streams, signals and files.
package job

import (
	"io"
	"path/filepath"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/seating/workspace"
)

// Job is a command, with what surrounds it.
type Job struct {
	Command        []string
	Directory      string   // absolute
	Workdir        string   // where it runs instead, on the host: absolute, or under the home there
	Env            []string // NAME=VALUE
	Umask          int
	Send, Fetch    []string              // relative to Directory
	Repository     *workspace.Repository // that is sent too, or nil
	WorkspaceBytes int64                 // that a host may keep of all checkouts; 0 to send this one afresh and keep nothing
	Fetched        *transfer.Fetched     // shared by the jobs of a batch
	Number         int                   // in its batch, or 0

	Stdin          io.Reader // nil for none
	Stdout, Stderr io.Writer
	MergeOutput    bool // all output goes to Stdout, in the order written
	Notice         func(string)
	terminal       *terminal

	Detach       bool            // Run returns once it has started, and prints its ID
	Kill         <-chan struct{} // closed to have it ended
	Requirements dispatcher.Requirements
	Timeout      *Timeout
	Reconnect    time.Duration // how long to try to get back to it after a lost connection
}

// Exit is how a job ended.
type Exit struct {
	Code        int            // 128 + the signal's number, if one killed it
	Signal      syscall.Signal // that killed it, or 0
	Seconds     float64        // that it ran, by its host's clock
	IsTyped     bool           // it died of a Ctrl-C that its own terminal turned into the signal
	OnlyClashed bool           // it succeeded, but a file that it sent back had to be kept beside another
	Host        string
}

// KilledBy is the exit of a job that a signal killed.
func KilledBy(signal syscall.Signal) Exit { return Exit{Code: 128 + int(signal), Signal: signal} }

// Needs fills in what the job asks of a host.
func (j *Job) Needs(need dispatcher.Need) dispatcher.Need {
	need.Requirements = j.Requirements
	switch {
	case j.UsesScratch():
		if j.Repository != nil && j.WorkspaceBytes > 0 {
			need.Workspace, need.WorkspaceBytes = j.Repository.Key, j.WorkspaceBytes
		}
		if !j.sendsPrograms() {
			need.Files = dispatcher.SourceFiles
		}
	case j.Workdir != "":
		need.Directory, need.Files = j.Workdir, dispatcher.HostsFiles
	default:
		need.Directory, need.Shared = j.Directory, wire.IdentifyFolder(j.Directory)
		need.RealPath, _ = filepath.EvalSymlinks(j.Directory)
	}
	return need
}
