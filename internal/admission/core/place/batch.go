package place

import (
	"iter"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Batch is like copies on one seat, so that a wide gang costs no more than its nodes.
type Batch struct {
	Seat
	Demand cluster.Vector // of each copy
	Copies int
	// member is the request whose copies they are, if they count towards its spread group.
	member *cluster.Request
}

// Batches yields the seats of r's copies, set by set. It joins neighbours that are the same and use no devices.
func Batches(r *cluster.Request, seats []Seat) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		demand, end, set := r.Demand, len(seats), 0
		if r.Sets != nil {
			end = 0
		}
		var member *cluster.Request
		if r.SpreadGroup != nil {
			member = r
		}
		for first := 0; first < len(seats); {
			if first == end {
				demand, end, set = r.Sets[set].Demand, end+r.Sets[set].Count, set+1
			}
			copies := runLength(seats[first:end])
			if !yield(Batch{seats[first], demand, copies, member}) {
				return
			}
			first += copies
		}
	}
}

// runLength returns how many of the first seats make one batch.
func runLength(seats []Seat) int {
	copies := 1
	for copies < len(seats) && seats[copies] == seats[0] && seats[0].Devices == 0 {
		copies++
	}
	return copies
}

// Occupy puts r on those seats, to ask "what if". The caller must Vacate them afterwards.
func (f *Fleet) Occupy(r *cluster.Request, seats []Seat) {
	for b := range Batches(r, seats) {
		f.changeBatch(b, 1)
	}
}

// Vacate undoes an Occupy. It can also take an allocation off its seats, until Occupy puts it back.
func (f *Fleet) Vacate(r *cluster.Request, seats []Seat) {
	for b := range Batches(r, seats) {
		f.changeBatch(b, -1)
	}
}

func (f *Fleet) changeAll(seats []Seat, demand cluster.Vector, sign cluster.Amount) {
	if len(seats) == 1 {
		f.change(seats[0], demand, sign)
		return
	}
	for len(seats) > 0 {
		copies := runLength(seats)
		f.changeBatch(Batch{Seat: seats[0], Demand: demand, Copies: copies}, sign)
		seats = seats[copies:]
	}
}

// changeBatch adds or removes all the copies at once. Only a single copy can have devices.
func (f *Fleet) changeBatch(b Batch, sign cluster.Amount) {
	f.change(b.Seat, b.Demand, sign*cluster.Amount(b.Copies))
	if b.member != nil {
		f.countInGroup(b.member, b.Node, int(sign)*b.Copies)
	}
}
