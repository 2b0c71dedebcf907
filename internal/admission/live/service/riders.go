package service

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A request has one shape, so a gang of several shapes is a request with riders. That request is judged
// and waits in line. The riders only need room, and enter the ledger in the commit that admits it.
// While it has room and they have none it is parked outside the line, where it holds nobody up.

const ridersLackRoom = "there is no room for the other shapes of its group"

type rider struct {
	*entry
	decision engine.Decision // from the latest seatsRiders
}

// seatsRiders reports whether all of e's riders have room beside the seats of d. It leaves the nodes as they were.
func (t *term) seatsRiders(e *entry, d *engine.Decision) bool {
	if len(e.riders) == 0 {
		return true
	}
	fleet := t.real.Fleet()
	var taken []*engine.Decision
	take := func(d *engine.Decision) {
		d.Seats = slices.Clone(d.Seats) // the next decision would overwrite them
		fleet.AddAll(d.Seats, d.Request.Demand)
		taken = append(taken, d)
	}
	take(d)
	for i := range e.riders {
		r := &e.riders[i]
		if t.real.line.Decide(t.now, r.request, &r.decision); !hasRoom(&r.decision) {
			break
		}
		r.decision.Verdict = engine.Admitted
		take(&r.decision)
	}
	for _, d := range taken {
		fleet.RemoveAll(d.Seats, d.Request.Demand)
	}
	return len(taken) > len(e.riders)
}

func hasRoom(d *engine.Decision) bool {
	return d.Verdict == engine.Admitted || d.Verdict == engine.Refused
}

// boardRiders starts e's riders on the seats that seatsRiders found, if e has just been admitted.
func (t *term) boardRiders(e *entry) {
	if e.Status != ledger.Admitted {
		return
	}
	for _, r := range e.riders {
		t.dropStranger(r.ID)
		r.Arrival = t.now
		t.fillIn(r.entry, &r.decision, "admitted with the rest of its group")
		t.enter(r.entry, &r.decision)
	}
	e.riders = nil
}

// unpark returns to the line each parked request that lacks more, or less, than room for its riders.
func (t *term) unpark() {
	t.parked = slices.DeleteFunc(t.parked, func(e *entry) bool {
		if e.Status != ledger.Waiting {
			return true
		}
		var d engine.Decision
		if t.real.line.Decide(t.now, e.request, &d); hasRoom(&d) && t.now <= e.Arrival+e.Patience && !t.seatsRiders(e, &d) {
			return false
		}
		t.real.join(e)
		t.real.line.Resized() // unlike an arrival, it may fit
		return true
	})
}

func (t *term) whyWaiting(e *entry) string {
	if t.real.onlyWatches(e) {
		return leftToMirror
	}
	return cmp.Or(t.real.line.WhyWaiting(t.now, e.Position), ridersLackRoom)
}
