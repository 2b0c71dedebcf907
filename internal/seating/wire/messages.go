package wire

import (
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/loadindex"
)

// Report is an agent's news: its host's load, and the jobs that ended since the last report.
type Report struct {
	Version     string         // of the agent
	Platform    string         // such as linux/amd64
	Workspaces  map[string]int // for each checkout
	GPUs        []string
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

// A Ticket finds a job on its host.
type Ticket struct{ ID, Agent string }

// A Verb is what an Offer asks for.
type Verb int

// The verbs. All but Run and Clean name a job by its Ticket.
const (
	Run     Verb = iota // a new job
	Resume              // take over from the job's client; hanging up then releases the job
	Visit               // a session that leaves the job as it is when it ends
	Release             // end the job, and drop its output
	Await               // keep the stream open until the job exits
	Clean               // remove the workspaces that no job is using
)

// Offer opens each stream. One to run a job starts nothing, so that a host that does not
// answer can be passed over safely.
type Offer struct {
	Verb      Verb
	Ticket    Ticket
	Job       uint64
	Directory string // absolute, or under the home; empty for a scratch directory
	Folder    Folder // that the directory must be, if it is known

	Workspace      string // the key of a checkout whose workspace takes the place of a scratch directory
	WorkspaceBytes int64  // the limit of all workspaces
}

// Answer accepts an Offer, unless it holds a refusal. One that wants a Marker is followed by another.
type Answer struct {
	Ticket      Ticket
	Refusal     string
	IsGone      bool // the refusal is that there is no such job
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
	Terminal    Terminal
	Timeout     time.Duration // 0 for none
	IsOfBatch   bool
	Detach      bool // it has no input, and goes on when its client leaves
}

// The streams that come from a job.
const (
	Stdout = iota
	Stderr
	Files
	Outputs // how many there are
)

// OutputNames are for messages.
var OutputNames = [Outputs]string{"output", "errors", "files"}

// Position opens a session with a job that has started. It says at which offset each stream goes on.
type Position struct {
	Input   int64
	Outputs [Outputs]int64
}

// Unwanted is the offset of a stream that is not to be sent.
const Unwanted = -1

// Order is a client's word to a running job.
type Order struct {
	Signal  string  // by name, since the numbers differ between systems
	Close   [2]bool // its standard output, and error
	Size    Size
	Timeout time.Duration // from its start
	End     bool          // TERM, and then KILL
}

// Status is sent once a job has started or has failed to, and again whenever it changes.
type Status struct {
	Started    bool
	Notice     string // for the user, as it starts
	ReadsInput bool
	Stops      int // from its terminal

	Exited   bool // its first process has
	Code     int
	Signal   string // that killed it, if one did
	TimedOut bool
	Seconds  float64

	Complete bool   // all its output and files are there
	IsLost   bool   // its agent died
	Problem  string // with starting it or with its files

	Starts, Ends [Outputs]int64 // the offsets at which this session's streams start, and which they have reached
}

// NoCommand is the Problem of a job whose Spec never arrived.
const NoCommand = "the connection was lost before the job started"

// Ends reports whether a signal asks a job to end.
func Ends(signal syscall.Signal) bool {
	return signal == syscall.SIGINT || signal == syscall.SIGTERM || signal == syscall.SIGHUP || signal == syscall.SIGQUIT
}
