package balance

import (
	"math"

	"github.com/usher/usher/internal/seating/loadindex"
)

// Only a command that is known to keep a core busy for a while gains from waiting for one.
const (
	waitAfterRuns = 1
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
	profile := b.index.Profile(job.Command)
	if !b.takesTurns(job, &profile) {
		return false
	}
	freeSec, shareSec, turnSec := math.Inf(1), math.Inf(1), math.Inf(1)
	var turns []turn
	for _, name := range candidates {
		_, profile := b.profileOn(job, name)
		o := b.assess(nowSec, b.host(name), job.Origin, &profile)
		if !o.taken {
			freeSec = min(freeSec, o.seconds)
			continue
		}
		t := b.turnOn(nowSec, &o, &profile)
		shareSec, turnSec, turns = min(shareSec, t.shareSec), min(turnSec, t.endSec), append(turns, t)
	}
	if turnSec >= shareSec {
		return false
	}
	// A free host is left unused only if the whole line would be through the busy ones sooner.
	served := 0.0
	for _, t := range turns {
		served += t.servedBy(freeSec)
	}
	return served >= float64(waiting)
}

// takesTurns reports whether a job is one that may wait. A batch shows only its next job, and ends sooner
// with every core at work; and distributed origins cannot keep a line between them.
func (b *Balancer) takesTurns(job Job, profile *loadindex.Profile) bool {
	command := b.index.Commands[job.Command]
	return !job.Batch && !b.Options.Distributed && command != nil && command.Runs >= waitAfterRuns &&
		profile.Seconds >= waitFromSec && profile.Shares[loadindex.CPU] >= waitCPUShare
}

// A turn is what a job can expect of a host whose cores the user's jobs have taken.
type turn struct {
	leftSec  []float64 // of each job there whose end can be foreseen
	runSec   float64   // in the place of the first of those to end
	endSec   float64   // from now, if it waits for that one
	shareSec float64   // if it starts at once, with the delay to the others
	busy     float64   // the share of the host that the user's jobs have had of late
}

func (b *Balancer) turnOn(nowSec float64, o *option, profile *loadindex.Profile) turn {
	t := turn{endSec: math.Inf(1), shareSec: o.seconds, busy: o.host.busyShare(nowSec)}
	var next *decision
	soonestSec := math.Inf(1)
	for _, d := range o.host.critic.decisions {
		if leftSec, ok := b.timeLeft(nowSec, d); ok {
			if t.leftSec = append(t.leftSec, leftSec); leftSec < soonestSec {
				next, soonestSec = d, leftSec
			}
		}
	}
	if next == nil {
		return t
	}
	view := next.sender.view(o.host)
	view.Known = view.Known.Plus(next.usage, -1)
	situation := loadindex.Situate(&view, profile)
	t.runSec = b.index.Index(&situation, profile)*profile.Seconds + o.sendSec
	// Sharing delays each job on its core by as much as it does this one, for as long as they overlap.
	t.shareSec += (o.seconds - t.runSec) * min(soonestSec/t.runSec, 1) * max(1, float64(o.jobs)/o.host.Cores)
	t.endSec = soonestSec + t.runSec
	return t
}

// timeLeft returns how long a job is expected to go on, if it is running and its end can be foreseen.
func (b *Balancer) timeLeft(nowSec float64, d *decision) (leftSec float64, ok bool) {
	command, usualSec, ageSec := b.index.Commands[d.job.Command], d.typicalSec, nowSec-d.startSec
	if command == nil || !math.IsInf(d.endSec, 1) {
		return 0, false
	}
	if !d.familiar { // another run has ended since it began
		usualSec *= command.Seconds / loadindex.Typical().Seconds
	}
	return max(usualSec-ageSec, lateShare*usualSec), ageSec <= overdue*usualSec
}

// servedBy returns how many jobs could take turns here, each at a cost below limitSec. A job costs its
// own time, and the delay to those that arrive meanwhile, which is that time by the host's busy share.
func (t *turn) servedBy(limitSec float64) (jobs float64) {
	for _, leftSec := range t.leftSec {
		jobs += max(0, math.Floor((limitSec/(1+t.busy)-leftSec)/t.runSec))
	}
	return jobs
}
