package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// EASYSJBF is EASY in which the shortest declared lifetime fills a gap first.
// Source: Tsafrir, Etsion and Feitelson, IEEE TPDS 18(6), 2007.
var EASYSJBF Discipline = sjbf{}

type sjbf struct{}

func (sjbf) String() string { return "easy-sjbf" }

func (sjbf) Rules() Rules { return Rules{Baseline: true, OldestEvery: 1, RanksByDeclared: true} }

func (sjbf) Rank(cluster.Millis, *Entry, *Queue) float64 { return 0 }

func (sjbf) GapRank(_ cluster.Millis, e *Entry, q *Queue) float64 {
	return -float64(q.declaredLifetime(e.Request))
}
