package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Discipline is the order in which a queue is served. It keeps no state.
type Discipline interface {
	// String is the name that users give.
	String() string
	Rules() Rules
	// Rank says how strongly a request calls for a reservation, and GapRank for a gap. Of equals, the first to come
	// goes first. They are asked only about the oldest of those that are alike, and decide only within a tier.
	Rank(now cluster.Millis, e *Entry, q *Queue) float64
	GapRank(now cluster.Millis, e *Entry, q *Queue) float64
}

// Disciplines lists them all. A new one takes a file of its own and a line here; see docs/guides/extending.md.
// A name, once released, is a promise.
var Disciplines = []Discipline{
	Revenue,
	Slowdown,
	EASY,
	EASYSJBF,
	WFP3,
	FairShare,
	FCFS,
}

// Named returns the discipline of that name, or nil.
func Named(name string) Discipline {
	if i := slices.IndexFunc(Disciplines, func(d Discipline) bool { return d.String() == name }); i >= 0 {
		return Disciplines[i]
	}
	return nil
}

// Rules is how a discipline serves, besides its ranking.
type Rules struct {
	// Baseline marks what other schedulers do. Users choose it with --policy, and it admits all that fits.
	// It takes declared lifetimes at their word, and tells requests apart by their shape alone.
	Baseline bool
	// Strict lets nothing pass the first to come, so there is neither a reservation nor a gap to fill.
	Strict bool
	// OldestEvery gives every so many-th reservation to whoever has waited longest, which bounds every wait.
	// With 0, none does.
	OldestEvery int
	// Reranks gives a reservation to whoever ranks highest at each event. One that was given by age stays put.
	Reranks bool
	// RanksByDeclared tells requests apart by their exact declared lifetimes, and assumes an hour where there is none.
	RanksByDeclared bool
	// TracksUsers has the scheduler keep each user's usage, whatever the site's rules.
	TracksUsers bool
	// Predicts has it go by the learned Order and predicted lifetimes; see Queue.Facts. Unless it is a Baseline,
	// its reservations and gaps go by those too.
	Predicts bool
	// OverrulesPolicy starts a request that has patience even if the policy would refuse it. The terms still bind.
	OverrulesPolicy bool
}
