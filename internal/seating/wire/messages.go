package wire

import (
	"syscall"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/loadindex"
)

// Report is an agent's news: its host's load, and the jobs that ended since the last report.
type Report struct {
	Version     string // of the agent
	Cores       float64
	MemoryBytes int64
	Speed       float64
	Window      loadindex.Window
	Extras      []loadindex.ExtraWindow
	Ended       []Usage
}

// Load is the report as a balancer takes it.
func (r *Report) Load() balance.Report {
	return balance.Report{Cores: r.Cores, MemoryBytes: r.MemoryBytes, Speed: r.Speed, Window: r.Window, Extras: r.Extras}
}

// Usage is what a job took. An agent reports one for every offer that it accepted.
type Usage struct {
	Job             uint64
	Started         bool
	Code            int // as a shell would give it, also where it could not start
	Seconds         float64
	CPUSeconds      float64
	DiskBytes       int64
	PeakMemoryBytes int64
}

// Offer asks an agent whether it can run a job. It starts nothing, so that a host that does not
// answer can be passed over safely.
type Offer struct {
	Job       uint64
	Directory string // absolute, or under the home; empty for a scratch directory
	Folder    Folder // that the directory must be, if it is known
}

// Answer accepts an Offer, unless it holds a refusal. One that wants a Marker is followed by another.
type Answer struct {
	Refusal     string
	WantsMarker bool
}

// Spec starts a job.
type Spec struct {
	Command     []string
	Env         []string // NAME=VALUE, over the agent's own
	OnlyEnv     bool     // instead of the agent's own
	Umask       int
	MergeOutput bool     // standard error goes down standard output's pipe, which keeps their order
	Inside      string   // the folder of a scratch directory in which the job runs
	Fetch       []string // relative to that
}

// Order is a client's word to a running job.
type Order struct {
	Signal      string // by name, since the numbers differ between systems
	CloseStdout bool
	CloseStderr bool
}

// Status is sent when a job starts, when its first process exits, and when all its output and files are sent.
// A job that could not start has only the last.
type Status struct {
	Started  bool
	Complete bool
	Code     int
	Signal   string // that killed it, if one did
	Problem  string // with starting it or with its files
	Notice   string // for the user, as it starts
}

// Ends reports whether a signal asks a job to end.
func Ends(signal syscall.Signal) bool {
	return signal == syscall.SIGINT || signal == syscall.SIGTERM || signal == syscall.SIGHUP || signal == syscall.SIGQUIT
}
