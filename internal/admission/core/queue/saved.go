package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Saved is what a restart must not lose of the reservation. Which requests are in its way, and what it
// leaves spare, follow from the nodes.
type Saved struct {
	// Turns counts the reservations given so far, of which every few go to the oldest.
	Turns int
	// Holder is nil if no room is reserved, and then nothing below is set.
	Holder                                *Entry
	Nodes                                 []place.NodeID
	StartAt, ReviewAt, FirmFor, HeldSince cluster.Millis
	KeptOutPromised                       bool
}

// Equal reports whether the two say the same. Entries are reused, but a new holder is also a new turn.
func (s *Saved) Equal(other *Saved) bool {
	return s.Turns == other.Turns && s.Holder == other.Holder && s.StartAt == other.StartAt && s.ReviewAt == other.ReviewAt &&
		s.KeptOutPromised == other.KeptOutPromised && slices.Equal(s.Nodes, other.Nodes)
}

// Save returns the reservation as it stands. Its nodes hold until the queue next changes.
func (q *Queue) Save() Saved {
	res := &q.reservation
	if !res.binds() {
		return Saved{Turns: q.turns}
	}
	return Saved{q.turns, res.holder, res.nodes, res.startAt, res.reviewAt, res.firmFor, q.following.heldSince, res.holder.keptOutPromised}
}

// Restore gives the reservation back to its holder, on the same nodes and with the same times. Where those nodes
// can no longer hold it, Next plans its room afresh. All that runs and waits must have been put back first.
func (q *Queue) Restore(now cluster.Millis, s Saved) {
	q.turns = s.Turns
	if s.Holder == nil || !s.Holder.IsQueued() || q.rules.Strict {
		return
	}
	res, nodes := &q.reservation, onNodes{}
	res.holder, res.firmFor, s.Holder.keptOutPromised = s.Holder, s.FirmFor, s.KeptOutPromised
	q.following.heldSince, q.nodeChanges = s.HeldSince, q.Fleet.NodeChanges()
	for _, id := range s.Nodes {
		nodes[id] = true
	}
	if q.plan(now, cluster.Forever, nodes) {
		res.startAt, res.reviewAt, res.firmFor = min(res.startAt, s.StartAt), s.ReviewAt, s.FirmFor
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
