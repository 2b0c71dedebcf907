package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// FCFS is first come, first served: nothing passes the first in the queue.
var FCFS Discipline = fcfs{}

type fcfs struct{}

func (fcfs) String() string { return "fcfs" }

func (fcfs) Rules() Rules { return Rules{Baseline: true, Strict: true} }

func (fcfs) Rank(cluster.Millis, *Entry, *Queue) float64 { return 0 }

func (fcfs) GapRank(cluster.Millis, *Entry, *Queue) float64 { return 0 }
