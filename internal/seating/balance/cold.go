package balance

import "github.com/usher/usher/internal/seating/loadindex"

// A job on a host that has no warm workspace for it must send every file and build from nothing. That is its cost of
// moving (Mehra and Wah, §III.B). Such runs are learned as a command of their own, so the cost is measured, not assumed.
const (
	coldSuffix = " cold"
	// Until both kinds have run, a cold run is taken to be this many times as long.
	priorColdFactor = 2
	// Runs vary, but sending every file is never free.
	leastColdFactor = 1.05
)

// profileOn returns the command under which a job's run on a host is learned, and what to expect of that run.
func (b *Balancer) profileOn(job Job, host string) (command string, profile loadindex.Profile) {
	if job.Cold == nil {
		return job.Command, b.index.Profile(job.Command)
	}
	coldCommand := job.Command + coldSuffix
	warm, cold := b.index.Profile(job.Command), b.index.Profile(coldCommand)
	switch {
	case b.index.Commands[coldCommand] == nil:
		cold = warm
		cold.Seconds *= priorColdFactor
	case b.index.Commands[job.Command] == nil:
		warm = cold
		warm.Seconds /= priorColdFactor
	}
	if !job.Cold[host] {
		return job.Command, warm
	}
	cold.Seconds = max(cold.Seconds, leastColdFactor*warm.Seconds)
	return coldCommand, cold
}
