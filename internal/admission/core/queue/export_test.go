package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

const GroupsInView, TurnInLull = groupsInView, turnInLull

// Reservation returns where and by when the Holder is to start, if room is reserved.
func (q *Queue) Reservation() (nodes []place.NodeID, startAt cluster.Millis, binds bool) {
	return q.reservation.nodes, q.reservation.startAt, q.reservation.binds()
}
