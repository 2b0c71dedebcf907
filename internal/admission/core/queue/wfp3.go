package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// WFP3 is backfilling by the priority of Argonne's Blue Gene/P. Source: Tang, Lan, Desai and Buettner, Cluster 2009.
var WFP3 Discipline = wfp3{}

type wfp3 struct{}

func (wfp3) String() string { return "wfp3" }

func (wfp3) Rules() Rules { return Rules{Baseline: true, Reranks: true, RanksByDeclared: true} }

// Rank returns (wait ÷ declared lifetime)³ × share of the cluster.
func (wfp3) Rank(now cluster.Millis, e *Entry, q *Queue) float64 {
	ratio := float64(now-e.Arrival) / float64(max(q.declaredLifetime(e.Request), cluster.Second))
	return ratio * ratio * ratio * e.ClusterShare()
}

func (w wfp3) GapRank(now cluster.Millis, e *Entry, q *Queue) float64 { return w.Rank(now, e, q) }
