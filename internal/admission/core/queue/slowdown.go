package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// Slowdown serves by the order that the policy has learned. The policy only seats those who can wait.
var Slowdown Discipline = slowdown{}

type slowdown struct{}

func (slowdown) String() string { return "slowdown" }

func (slowdown) Rules() Rules { return Rules{Reranks: true, Predicts: true, OverrulesPolicy: true} }

func (slowdown) Rank(now cluster.Millis, e *Entry, q *Queue) float64 {
	facts := q.Facts(now, e)
	return q.Order().Rank(&facts)
}

func (slowdown) GapRank(now cluster.Millis, e *Entry, q *Queue) float64 {
	facts := q.Facts(now, e)
	return q.Order().GapRank(&facts)
}
