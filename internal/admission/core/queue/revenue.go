package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// Revenue serves first those who pay most for what they hold, if the policy admits them.
var Revenue Discipline = revenue{}

type revenue struct{}

func (revenue) String() string { return "revenue" }

func (revenue) Rules() Rules { return Rules{OldestEvery: 8} }

// Rank is rounded, so that equal rates tie.
func (revenue) Rank(_ cluster.Millis, e *Entry, _ *Queue) float64 {
	return float64(float32(e.Request.RevenuePerHour() / e.ClusterShare()))
}

func (r revenue) GapRank(now cluster.Millis, e *Entry, q *Queue) float64 { return r.Rank(now, e, q) }
