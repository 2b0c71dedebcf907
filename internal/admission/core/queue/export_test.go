package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

const GroupsInView, TurnInLull = groupsInView, turnInLull

// Reservation returns where and by when the Holder is to start, if room is reserved.
func (q *Queue) Reservation() (nodes []place.NodeID, startAt cluster.Millis, binds bool) {
	if len(q.reservations) == 0 {
		return nil, 0, false
	}
	return q.reservations[0].nodes, q.reservations[0].startAt, q.reservations[0].planned
}
