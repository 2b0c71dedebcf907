// Package dispatcher is the helper on the user's machine, and its client. The helper holds the
// sessions with the agents, counts the jobs in flight, chooses hosts and owns the model file.
package dispatcher

import (
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

// Pool is the hosts that a client may use, and how it reaches them.
type Pool struct {
	Hosts        []remote.Host
	SSH          remote.SSH
	ConfigDigest string // of the ssh config: when it changes, a name may mean another machine
}

// Need is what a job asks of a host.
type Need struct {
	Requirements
	Workspace      string // as in wire.Offer
	WorkspaceBytes int64
	Files          Files
	Tries          map[string]int    // that it has failed on each host
	Command        string            // from balance.CommandKey
	Directory      string            // as in wire.Offer
	Shared         wire.Folder       // the directory here, if the job must run in that very folder
	RealPath       string            // of that, without links
	Refusals       map[string]string // why each of these hosts could not start it
	Batch          string            // shared by the jobs of one batch
	OnePerCPU      bool              // a host runs no more of the batch than it has cores
}

// Files says whose files a job runs on, and so which systems and processors may run it unless the user says.
type Files int

// The kinds of files.
const (
	NativeFiles Files = iota // the user's own folder, or compiled programs: only a host like this machine
	SourceFiles              // such a host if the pool has one, and otherwise any
	HostsFiles               // any host
)

// HostStatus is how the helper sees a host.
type HostStatus struct {
	Name    string
	Labels  []string
	Health  Health
	Problem string
	Jobs    int
	Index   float64     // of a host that is up
	Report  wire.Report // likewise
}

// Health says whether a host is offered jobs.
type Health string

// The states of health.
const (
	Up          Health = "up"
	Silent      Health = "silent" // connected or connecting, but not heard from lately
	Unreachable Health = "unreachable"
)

type verb int

const (
	seatVerb verb = iota
	statusVerb
	stopVerb
	attachVerb
)

// A request opens each connection. Helpers and clients of different builds meet, so its fields
// and a reply's may be added to but not changed.
type request struct {
	Verb    verb
	Program stamp
	Pool    Pool
	Need    Need
	Offer   wire.Offer // to attach with
}

// A stamp tells one program file from another without reading it.
type stamp struct {
	Path         string
	Bytes        int64
	ModifiedNano int64
}

// A reply that is pending, or has a notice, is followed by another. After one with a host, the job's session begins.
type reply struct {
	Pending bool // only a sign of life
	Notice  string
	Failure string
	Host    string
	Why     string
	Ticket  wire.Ticket
	IsGone  bool // the failure is ErrGone
	Env     []string
	Slots   int
	Hosts   []HostStatus
	Jobs    int // that a stopping helper still attends
}
