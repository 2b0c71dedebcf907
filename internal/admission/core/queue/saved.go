package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Saved is what a restart must not lose of the reservations. Which requests are in their way, and what they
// leave spare, follow from the nodes.
type Saved struct {
	// Turns counts the reservations given so far, of which every few go to the oldest.
	Turns        int
	Reservations []SavedReservation
}

// SavedReservation is one of them. It has no nodes while its room is yet to be planned.
type SavedReservation struct {
	Holder                                *Entry
	Nodes                                 []place.NodeID
	StartAt, ReviewAt, FirmFor, HeldSince cluster.Millis
	ByAge, KeptOutPromised                bool

	number int64 // the holder's, since entries are reused
}

// Save returns the reservations as they stand.
func (q *Queue) Save() Saved {
	s := Saved{Turns: q.turns}
	for _, res := range q.reservations {
		saved := res.saved()
		saved.Nodes = slices.Clone(saved.Nodes)
		s.Reservations = append(s.Reservations, saved)
	}
	return s
}

func (res *reservation) saved() SavedReservation {
	e := res.holder
	s := SavedReservation{Holder: e, HeldSince: res.heldSince, ByAge: res.byAge, KeptOutPromised: e.keptOutPromised, number: e.number}
	if res.planned {
		s.Nodes, s.StartAt, s.ReviewAt, s.FirmFor = res.nodes, res.startAt, res.reviewAt, res.firmFor
	}
	return s
}

// IsAsSaved reports whether Save would return the same again.
func (q *Queue) IsAsSaved(s Saved) bool {
	return s.Turns == q.turns && slices.EqualFunc(q.reservations, s.Reservations, func(res *reservation, old SavedReservation) bool {
		now := res.saved()
		return now.number == old.number && now.StartAt == old.StartAt && now.ReviewAt == old.ReviewAt &&
			now.KeptOutPromised == old.KeptOutPromised && slices.Equal(now.Nodes, old.Nodes)
	})
}

// Restore gives each reservation back to its holder, on the same nodes and with the same times. Where those nodes
// can no longer hold it, Next plans its room afresh. All that runs and waits must have been put back first.
func (q *Queue) Restore(now cluster.Millis, s Saved) {
	q.turns, q.nodeChanges = s.Turns, q.Fleet.NodeChanges()
	for _, saved := range s.Reservations {
		e := saved.Holder
		if e == nil || !e.IsQueued() || e.reservation != nil || q.rules.Strict || q.slurm != nil {
			continue
		}
		q.hold(saved.HeldSince, e, saved.ByAge)
		res, nodes := e.reservation, onNodes{}
		res.firmFor, e.keptOutPromised = saved.FirmFor, saved.KeptOutPromised
		for _, id := range saved.Nodes {
			nodes[id] = true
		}
		if len(nodes) > 0 && q.plan(now, res, planning{latest: cluster.Forever, only: nodes}) {
			res.startAt, res.reviewAt, res.firmFor = min(res.startAt, saved.StartAt), saved.ReviewAt, saved.FirmFor
		}
	}
}

// onNodes is the place.Filter that allows those nodes alone.
type onNodes map[place.NodeID]bool

func (nodes onNodes) Allows(id place.NodeID, _ *cluster.Request, most int) int {
	if nodes[id] {
		return most
	}
	return 0
}

func (onNodes) Took(place.Batch)     {}
func (onNodes) Reset()               {}
func (onNodes) Reason() place.Reason { return Reserved }
