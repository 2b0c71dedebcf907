package queue

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Slowdown serves first those who are expected to be brief. The policy only seats those who can wait.
var Slowdown Discipline = slowdown{}

// SlowdownBound is the least lifetime that a slowdown is measured against.
const SlowdownBound = 10 * cluster.Second

type slowdown struct{}

func (slowdown) String() string { return "slowdown" }

func (slowdown) Rules() Rules { return Rules{OldestEvery: 64, Predicts: true, OverrulesPolicy: true} }

// Rank returns
//
//	wait [ms] / ranked lifetime [ms] × √(share of the cluster)
//
// where the root favours the wide, who find few gaps and leave few. Beyond wideShare all rank as equally wide,
// or the widest would keep the wide waiting.
func (slowdown) Rank(now cluster.Millis, e *Entry, q *Queue) float64 {
	// These are multiples of the recent mean lifetime, so that they suit jobs of minutes and of days.
	// A lifetime counts in full up to briefMeans, by its root from there, and no further than longMeans.
	// Long ones add little to the mean slowdown, and ranking them in full would make the longest wait far longer.
	const briefMeans, longMeans, bound = 0.25, 4, float64(SlowdownBound)
	mean := q.MeanLifetimeMillis()
	lifetime := max(min(q.ExpectedMillis(now, e), longMeans*mean), bound)
	if brief := max(briefMeans*mean, bound); lifetime > brief {
		lifetime = math.Sqrt(lifetime * brief)
	}
	return float64(now-e.Arrival+1) * math.Sqrt(min(e.ClusterShare(), wideShare)) / lifetime
}

func (s slowdown) GapRank(now cluster.Millis, e *Entry, q *Queue) float64 { return s.Rank(now, e, q) }
