package plan

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Lever is how usher can keep a waiting workload from starting.
type Lever uint8

// The levers.
const (
	NoLever Lever = iota // Kueue admits it as soon as it fits
	Gate                 // it has usher's admission gate
	Check                // it will come to usher's AdmissionCheck once Kueue has reserved its quota
	AtCheck              // it has, and waits for the answer
)

// Verdict is what should happen to a waiting workload now.
type Verdict uint8

// The verdicts. Those from ForLarge on hold a workload that fits.
const (
	NoRoom      Verdict = iota
	Start               // it fits, and its turn has come
	Behind              // one of higher priority, or the head of a StrictFIFO queue, goes first
	ForLarge            // it would delay the workload that has the reservation
	ForBrief            // it would take the last of the room, which is kept for brief workloads
	ForValuable         // the admission policy keeps the room for those that pay more
)

// IsHeld reports whether usher keeps room by not starting the workload.
func (v Verdict) IsHeld() bool { return v >= ForLarge }

// A Workload waits or runs.
type Workload struct {
	ID       string
	Queue    *Queue
	Priority int64
	Boost    int64 // as it has now
	Arrival  cluster.Millis
	Needs    []Need
	*Outlook
	// Declares is true if it has said when it will end. Endless is true for a service, which is not meant to.
	Declares, Endless bool

	Lever Lever
	// Refused is true while the admission policy would keep it out.
	Refused bool
	// HeldSince is when usher began to hold it although it fits, or 0. Decide keeps it.
	HeldSince cluster.Millis
	Verdict   Verdict // of the latest Decide

	// These are set while it runs. Decide sets them for those that it starts.
	Start cluster.Millis
	Uses  []Use

	gapRank float64
}

// endAt returns by when that share of those like it end, given that it still runs.
func (w *Workload) endAt(now cluster.Millis, share float64) cluster.Millis {
	if w.Endless {
		return cluster.Forever
	}
	d := w.lifetime.Given(now - w.Start)
	return max(now, w.Start+d.Quantile(share))
}

// byKueuesOrder is the order of one of Kueue's queues.
func byKueuesOrder(a, b *Workload) int {
	return cmp.Or(cmp.Compare(b.Priority+b.Boost, a.Priority+a.Boost), byArrival(a, b))
}

// byGapRank is usher's order, once gapRank has been set.
func byGapRank(a, b *Workload) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.gapRank, a.gapRank), byArrival(a, b))
}

func byArrival(a, b *Workload) int {
	if a.Arrival != b.Arrival {
		return cmp.Compare(a.Arrival, b.Arrival)
	}
	return cmp.Compare(a.ID, b.ID)
}
