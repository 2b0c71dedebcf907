package queue

import (
	"iter"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A batch is copies of a demand on one seat, so that a wide gang costs no more than its nodes.
type batch struct {
	seat   place.Seat
	demand cluster.Vector
	copies int
}

// batchesOf joins neighbouring seats that are the same and use no devices.
func batchesOf(seats []place.Seat, demand cluster.Vector) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		for first := 0; first < len(seats); {
			next := first + 1
			for next < len(seats) && seats[next] == seats[first] && seats[first].Devices == 0 {
				next++
			}
			if !yield(batch{seats[first], demand, next - first}) {
				return
			}
			first = next
		}
	}
}

// A finder asks the fleet "what if", and puts everything back.
type finder struct {
	fleet    *place.Fleet
	headroom cluster.Vector
	taken    []batch
	// Scratch space.
	shut    []place.NodeID
	sum     cluster.Vector
	seatsOf []place.Seat
}

func (f *finder) total(b batch) cluster.Vector {
	if b.copies == 1 {
		return b.demand
	}
	f.sum = f.sum[:0]
	for _, amount := range b.demand {
		f.sum = append(f.sum, amount*cluster.Amount(b.copies))
	}
	return f.sum
}

func (f *finder) add(b batch)    { f.fleet.Add(b.seat, f.total(b)) }
func (f *finder) remove(b batch) { f.fleet.Remove(b.seat, f.total(b)) }

// fits reports whether all of r has room now, and beside a reservation if one is given.
func (f *finder) fits(r *cluster.Request, beside *reservation) bool {
	if !f.fitsInSum(r) || beside != nil && !beside.sparesInAll(r) {
		return false
	}
	if r.Count == 1 && beside == nil {
		return f.fleet.Find(r.Demand, r.Selector, place.None) != place.None
	}
	missing := f.takeFree(r, beside)
	f.giveBack()
	return missing == 0
}

// takeFree seats as many copies of r as it can, and returns how many are left.
func (f *finder) takeFree(r *cluster.Request, beside *reservation) (missing int) {
	f.taken, f.shut = f.taken[:0], f.shut[:0]
	for missing = r.Count; missing > 0; {
		id := f.fleet.Find(r.Demand, r.Selector, place.None)
		if id == place.None {
			break
		}
		most := missing
		if beside != nil {
			most = beside.copiesSpared(f.fleet, id, r.Demand, missing)
		}
		if missing -= f.takeOn(id, r, most); missing > 0 && f.fleet.Fits(id, r) {
			f.fleet.SetOpen(id, false)
			f.shut = append(f.shut, id)
		}
	}
	for _, id := range f.shut {
		f.fleet.SetOpen(id, true)
	}
	return missing
}

// takeOn seats up to most copies of r on one node, and returns how many.
func (f *finder) takeOn(id place.NodeID, r *cluster.Request, most int) (copies int) {
	for copies < most && f.fleet.Fits(id, r) {
		b := batch{f.fleet.SeatOn(id, r.Demand), r.Demand, 1}
		if b.seat.Devices == 0 {
			b.copies = most - copies
			for j, amount := range r.Demand {
				if amount > 0 {
					b.copies = min(b.copies, int(f.fleet.Room(id)[j]/amount))
				}
			}
		}
		f.add(b)
		f.taken, copies = append(f.taken, b), copies+b.copies
	}
	return copies
}

func (f *finder) giveBack() {
	for _, b := range f.taken {
		f.remove(b)
	}
}

// seats returns those that fits last found beside a reservation.
func (f *finder) seats() []place.Seat {
	f.seatsOf = f.seatsOf[:0]
	for _, b := range f.taken {
		for range b.copies {
			f.seatsOf = append(f.seatsOf, b.seat)
		}
	}
	return f.seatsOf
}

// leavesAlone reports whether r on those seats would take nothing that is reserved.
func (f *finder) leavesAlone(res *reservation, r *cluster.Request, seats []place.Seat) bool {
	alone := res.sparesInAll(r)
	alone = res.charge(f.fleet, seats, r.Demand, 1) && alone
	res.charge(f.fleet, seats, r.Demand, -1)
	return alone
}

// A nodeWatch notices when nodes join, close or open.
type nodeWatch struct {
	epoch    int // counts the changes
	capacity cluster.Vector
}

func (w *nodeWatch) changed(fleet *place.Fleet) bool {
	if slices.Equal(w.capacity, fleet.TotalCapacity()) {
		return false
	}
	w.epoch, w.capacity = w.epoch+1, append(w.capacity[:0], fleet.TotalCapacity()...)
	return true
}
