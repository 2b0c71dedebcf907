package dispatcher

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/wire"
)

// A host that fails at once is always free, and would be given most of the jobs. So a host rests from
// a command after more failures in a row than the other hosts' record of that command explains.
const (
	chanceOfStreak = 0.05 // below which the host is blamed
	priorFailures  = 0.3  // added to the other hosts' record, as if in one more run
	recordFade     = 0.95 // at each run
	notFoundWeight = 4    // a command that is missing counts as this many failures
	longestRest    = time.Minute
)

// A record is how one command has fared on one host.
type record struct {
	runs, failures float64
	streak         float64
	endedAt        time.Time
}

func (l *link) noteOutcome(command string, usage wire.Usage) {
	if !usage.Started && usage.Code == 0 {
		return // given up by its client
	}
	r, isKnown := l.records[command]
	if !isKnown {
		maps.DeleteFunc(l.records, func(_ string, old record) bool { return time.Since(old.endedAt) > time.Hour })
	}
	r.runs, r.failures, r.endedAt = r.runs*recordFade+1, r.failures*recordFade, time.Now()
	switch {
	case usage.Code == 0:
		r.streak = 0
	case !usage.Started || usage.Code == launch.NotFound || usage.Code == launch.CannotRun:
		r.failures, r.streak = r.failures+1, r.streak+notFoundWeight
	default:
		r.failures, r.streak = r.failures+1, r.streak+1
	}
	l.records[command] = r
}

// isResting doubles the rest with each failure, from one second after the second.
func (s *search) isResting(l *link) bool {
	own := l.records[s.Need.Command]
	if own.streak < 2 || time.Since(own.endedAt).Seconds() > min(math.Exp2(own.streak-2), longestRest.Seconds()) {
		return false
	}
	runs, failures := 1.0, priorFailures
	for _, other := range s.links {
		if r := other.records[s.Need.Command]; other != l {
			runs, failures = runs+r.runs, failures+r.failures
		}
	}
	return math.Pow(failures/runs, own.streak) < chanceOfStreak
}

// unlessAll leaves out the hosts to be avoided, unless that would leave none.
func unlessAll(links []*link, avoid func(*link) bool) []*link {
	if rest := slices.DeleteFunc(slices.Clone(links), avoid); len(rest) > 0 {
		return rest
	}
	return links
}
