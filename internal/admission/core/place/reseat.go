package place

import "github.com/usher/usher/internal/admission/core/cluster"

// reseat returns the seat for demand on the node of one that was just vacated; see InPlace.
func (f *Fleet) reseat(was Seat, demand cluster.Vector) (seat Seat, fits bool) {
	if !f.Room(was.Node).Covers(demand) {
		return Seat{}, false
	}
	n, seat := &f.nodes[was.Node], Seat{Node: was.Node}
	devices := &f.pools[n.pool].devices
	for _, kind := range devices.kinds {
		each, missing := min(demand[kind.resource], cluster.Unit), wholeDevices(demand[kind.resource])
		for _, held := range []uint64{1, 0} {
			for i, free := range devices.of(n.slot, kind) {
				if missing == 0 || was.Devices>>(kind.first+i)&1 != held || held == 0 && free < each {
					continue
				}
				if free < each {
					return Seat{}, false
				}
				seat.Devices |= 1 << (kind.first + i)
				missing--
			}
		}
	}
	return seat, true
}
