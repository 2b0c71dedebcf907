package queue

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Discipline is the order in which a Line serves.
type Discipline uint8

const (
	// Revenue serves first those who pay most for what they hold, if the policy admits them.
	Revenue Discipline = iota
	// Slowdown serves first those who are expected to be brief. The policy only seats those who can wait.
	Slowdown
	// EASY is backfilling on declared lifetimes: the first to come has the reservation,
	// and the others fill gaps in order of arrival.
	EASY
	// FCFS is first come, first served: nothing passes the first in line.
	FCFS
)

func (d Discipline) String() string { return [...]string{"revenue", "slowdown", "easy", "fcfs"}[d] }

func (d Discipline) isBaseline() bool { return d == EASY || d == FCFS }

// The longest that a request that waits for ever may be kept out: by the policy, and for the sake of a promise.
const (
	HoldBack        = cluster.Hour
	PromiseHoldBack = cluster.Day
)

// Beyond wideShare of the cluster all rank as equally wide, or the widest would keep the wide waiting.
const wideShare = 0.25

// turnOfTheOldest says which reservations, every how many, go to whoever has waited longest.
func (d Discipline) turnOfTheOldest() int {
	return [...]int{Revenue: 8, Slowdown: 64, EASY: 1, FCFS: 1}[d]
}

// claim says how strongly e calls for the reservation or a gap. For Slowdown it is
//
//	wait [ms] / ranked lifetime [ms] × √(share of the cluster)
//
// where the root favours the wide, who find few gaps and leave few.
func (l *Line) claim(now cluster.Millis, e *entry) float64 {
	switch l.discipline {
	case Revenue:
		return e.group.worth
	case Slowdown:
		return float64(now-e.arrival+1) * math.Sqrt(min(e.group.share, wideShare)) / l.habits.rankedMillis(e, l.stretch(now, e.request, half))
	default:
		return 0
	}
}

// isJudged reports whether a refusal by the policy binds a request that has waited so long.
func (l *Line) isJudged(r *cluster.Request, waited cluster.Millis, forAPromise bool) bool {
	switch {
	case forAPromise:
		return r.Patience < cluster.Forever || waited < PromiseHoldBack
	case l.discipline == Slowdown:
		return r.Patience == 0
	default:
		return r.Patience < cluster.Forever || waited < HoldBack
	}
}

// A ranked entry goes before those of lower rank, and of equals the first to come does.
type ranked struct {
	*entry
	rank float64
}

func (a ranked) precedes(b ranked) bool {
	return b.entry == nil || a.rank > b.rank || a.rank == b.rank && a.number < b.number
}
