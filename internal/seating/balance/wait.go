package balance

import (
	"math"

	"github.com/usher/usher/internal/seating/loadindex"
)

// Only a command that is known to keep a core busy for a while gains from waiting for one.
const (
	waitAfterRuns = 3
	waitFromSec   = 0.1
	waitCPUShare  = 0.7
	// A job that has run this many times as long as expected may never end, so none waits for it.
	overdue = 3
	// One that is nearly due, or late, is expected to go on for this share of its usual time.
	lateShare = 0.35
)

// ShouldWait reports whether a job had better wait for one of the user's own jobs to free a core
// than start now. Two jobs that share a core both end late, where in turn the first ends on time;
// and a fast host that is soon free beats a slow one that is free now. waiting counts the runs of
// the command that are in line, this one included.
func (b *Balancer) ShouldWait(nowSec float64, job Job, candidates []string, waiting int) bool {
	command, profile := b.index.Commands[job.Command], b.index.Profile(job.Command)
	// A batch shows only its next job, and ends sooner with every core at work.
	if job.Batch || command == nil || command.Runs < waitAfterRuns || profile.Seconds < waitFromSec || profile.Shares[loadindex.CPU] < waitCPUShare {
		return false
	}
	freeSec, shareSec, turnSec, lineSec := math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)
	for _, name := range candidates {
		o := b.assess(nowSec, b.host(name), job.Origin, &profile)
		if !o.taken {
			freeSec = min(freeSec, o.seconds)
			continue
		}
		next, leftSec := o.host.nextToEnd(nowSec)
		if next == nil {
			shareSec = min(shareSec, o.seconds)
			continue
		}
		view := next.sender.view(o.host)
		view.Known = view.Known.Plus(next.usage, -1)
		situation := loadindex.Situate(&view, &profile)
		runSec := b.index.Index(&situation, &profile)*profile.Seconds + o.sendSec
		// Sharing delays the jobs already there by as much as it does this one, for as long as they overlap.
		shareSec = min(shareSec, o.seconds+(o.seconds-runSec)*min(leftSec/runSec, 1))
		turnSec = min(turnSec, leftSec+runSec)
		// Leaving a free host unused also holds up those behind.
		lineSec = min(lineSec, leftSec+runSec*(1+float64(waiting-1)/float64(o.jobs)))
	}
	return turnSec < shareSec && lineSec < freeSec
}

// nextToEnd returns the running job that is expected to end first, or nil if no end can be foreseen.
func (h *host) nextToEnd(nowSec float64) (next *decision, leftSec float64) {
	for _, d := range h.critic.decisions {
		ageSec := nowSec - d.startSec
		if !math.IsInf(d.endSec, 1) || !d.familiar || ageSec > overdue*d.typicalSec {
			continue
		}
		if left := max(d.typicalSec-ageSec, lateShare*d.typicalSec); next == nil || left < leftSec {
			next, leftSec = d, left
		}
	}
	return next, leftSec
}
