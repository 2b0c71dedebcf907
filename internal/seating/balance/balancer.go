// Package balance chooses the host for a job, and learns from how the job went (Mehra and Wah, §III.B).
package balance

import (
	"math/rand/v2"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

// Report is what a host says of itself.
type Report struct {
	Cores       float64
	MemoryBytes int64
	Speed       float64 // of one thread, in any unit that all hosts share; 0 if unknown
	Window      loadindex.Window
	Extras      []loadindex.ExtraWindow
}

// Job is a command that needs a host.
type Job struct {
	Origin  string // the host that it was submitted on, whose policy decides
	Command string // from CommandKey
	// Batch marks one of many jobs, as from --each, where what counts is when the last one ends.
	// It goes to a host whose cores the other jobs have not all taken, if there is one.
	Batch bool
	// Cold is set for a job that can use a workspace, and is true of the hosts that have no warm one free.
	Cold map[string]bool
}

// Outcome is how a job went on its host.
type Outcome struct {
	Seconds, CPUSeconds        float64
	DiskBytes, PeakMemoryBytes int64
	Failed                     bool // nothing is learned from a job that failed: it may have stopped early
}

// Options are for experiments. The zero value is what the tool uses.
type Options struct {
	// Distributed makes each origin decide as a machine of its own would: it counts only the jobs
	// that it sent, and learns of the others' from reports and from the broadcast feedback.
	Distributed  bool
	FreezeIndex  bool // the comparator does not train
	FreezePolicy bool // the critic's credit is not applied
	Greedy       bool // no policy: the least expected time, sending included, always wins
}

// Balancer chooses hosts. It is not safe for concurrent use. All times are seconds on one clock.
type Balancer struct {
	Options Options // set before the first Choose

	index          *loadindex.Model
	policies       map[string]policy // by origin
	referenceSpeed float64           // the first that was reported

	random              *rand.Rand
	hosts               map[string]*host
	inFlight            map[ID]*decision
	lastID              ID
	endedJobs, endedSec rate
	options             []option // Choose's scratch space
}

// New returns a balancer that knows only its prior.
func New(seed numeric.Seed) *Balancer {
	return &Balancer{
		index: loadindex.NewModel(seed.Named("index")), policies: map[string]policy{},
		random: seed.Random(), hosts: map[string]*host{}, inFlight: map[ID]*decision{},
	}
}

// Report notes a host's load as it was at nowSec.
func (b *Balancer) Report(nowSec float64, host string, r Report) {
	h := b.host(host)
	h.reported, h.reportSec, h.Extras = true, nowSec, r.Extras
	h.Cores, h.MemoryBytes, h.Speed = 1, unknownMemoryBytes, 1
	if r.Cores > 0 {
		h.Cores = numeric.Clamp(r.Cores, 0.01, 1e5)
	}
	if r.MemoryBytes > 0 {
		h.MemoryBytes = float64(r.MemoryBytes)
	}
	if r.Speed > 0 && r.Speed <= maxSpeed {
		if b.referenceSpeed == 0 {
			b.referenceSpeed = r.Speed
		}
		h.Speed = numeric.Clamp(r.Speed/b.referenceSpeed, 0.01, 100)
	}
	for tap := range r.Window {
		for i, x := range &r.Window[tap] {
			h.Window[tap][i] = numeric.Clamp(x, 0, 1000)
		}
	}
}

// NoteSendCost notes how long it took to get a job started on a host. A job that stays on its origin costs nothing to send.
func (b *Balancer) NoteSendCost(host string, seconds float64) {
	h := b.host(host)
	h.sends++
	h.sendSec += (numeric.Clamp(seconds, 0, maxSeconds) - h.sendSec) / float64(min(h.sends, 5))
}

// Index returns a host's load index for a typical job, counting the jobs in flight:
// 1 on the idle reference host, and 2 where the job would take twice as long.
func (b *Balancer) Index(nowSec float64, host string) float64 {
	profile := loadindex.Typical()
	return b.assess(nowSec, b.host(host), "", &profile).index
}

// IndexFor returns the index that Choose would see for a job on a host.
func (b *Balancer) IndexFor(nowSec float64, job Job, host string) float64 {
	profile := b.index.Profile(job.Command)
	return b.assess(nowSec, b.host(host), job.Origin, &profile).index
}

// Finished ends a job, and learns from it. An ID that is not in flight is ignored.
func (b *Balancer) Finished(nowSec float64, id ID, outcome Outcome) {
	d := b.inFlight[id]
	if d == nil {
		return
	}
	delete(b.inFlight, id)
	d.sender.remove(nowSec, d)
	d.endSec = nowSec
	d.host.noteStay(d)
	b.endedJobs.add(nowSec, 1)
	b.endedSec.add(nowSec, numeric.Clamp(nowSec-d.startSec, 0, maxSeconds))
	if !outcome.Failed && outcome.Seconds > 0 && outcome.Seconds < maxSeconds {
		b.learn(d, outcome)
	}
	d.host.critic.forget()
}

// Abandoned drops a job that never started or was lost. It teaches nothing.
func (b *Balancer) Abandoned(id ID) {
	d := b.inFlight[id]
	if d == nil {
		return
	}
	delete(b.inFlight, id)
	d.sender.remove(d.host.reportSec, d)
	d.host.critic.drop(d)
}

const (
	minSeconds         = 1e-3
	maxSeconds         = 1e9
	maxSpeed           = 1e18
	unknownMemoryBytes = 1 << 40
)
