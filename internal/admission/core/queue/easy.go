package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// EASY is backfilling on declared lifetimes: the first to come has the reservation,
// and the others fill gaps in order of arrival.
var EASY Discipline = easy{}

type easy struct{}

func (easy) String() string { return "easy" }

func (easy) Rules() Rules { return Rules{Baseline: true, OldestEvery: 1} }

func (easy) Rank(cluster.Millis, *Entry, *Queue) float64 { return 0 }

func (easy) GapRank(cluster.Millis, *Entry, *Queue) float64 { return 0 }
