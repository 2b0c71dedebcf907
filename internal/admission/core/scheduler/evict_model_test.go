package scheduler_test

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
)

// evictables lists those that run, the latest admitted first.
func (h *history) evictables() []place.AllocationID {
	ids := slices.DeleteFunc(slices.Clone(h.running), func(id place.AllocationID) bool {
		return !h.scheduler.Fleet().Lookup(id).Request.Evictable
	})
	slices.Reverse(ids)
	return ids
}

func (h *history) changeModel(ids []place.AllocationID, sign cluster.Amount) {
	for _, id := range ids {
		a := h.scheduler.Fleet().Lookup(id)
		h.model.change(a.Seats, a.Request.Demand, sign)
	}
}

func (h *history) fitsWithout(w *wish, ids []place.AllocationID) bool {
	h.changeModel(ids, -1)
	defer h.changeModel(ids, 1)
	return len(h.model.seats(w)) == w.Count
}

// fewestVictims evicts each node's latest admitted first, and takes the first node where fewest make room for one copy.
func (h *history) fewestVictims(w *wish) (fewest []place.AllocationID) {
	evictables := h.evictables()
	for id, n := range h.model.nodes {
		var gone []place.AllocationID
		fits := false
		for _, victim := range evictables {
			onNode := slices.ContainsFunc(h.scheduler.Fleet().Lookup(victim).Seats, func(s place.Seat) bool { return int(s.Node) == id })
			if onNode && !fits {
				gone = append(gone, victim)
				h.changeModel(gone[len(gone)-1:], -1)
				_, fits = n.seat(w.Demand)
			}
		}
		h.changeModel(gone, 1)
		if fits && !n.closed && n.accepts(w) && (fewest == nil || len(gone) < len(fewest)) {
			fewest = gone
		}
	}
	return fewest
}

// arriveEvicting checks a request that has no room, but would have without those that are evictable.
func (h *history) arriveEvicting(w *wish) {
	tried := h.scheduler.Try(0, &w.Request)
	victims := slices.Clone(tried.Evicts())
	if h.policy.refuse {
		h.check(tried.Verdict == cluster.Refused && victims == nil && tried.Explain() == "not today", "refusal", tried, cluster.Refused)
		return
	}
	h.check(tried.Kind == scheduler.Started, "verdict with evictions", tried.Verdict, cluster.Admitted)
	if w.Count == 1 && !slices.ContainsFunc(h.evictables(), func(id place.AllocationID) bool { return h.scheduler.Fleet().Lookup(id).Request.Count > 1 }) {
		want := h.fewestVictims(w)
		h.check(slices.Equal(victims, want), "victims", victims, want)
	}
	for _, id := range victims {
		a := h.scheduler.Fleet().Lookup(id)
		inTheWay := slices.ContainsFunc(a.Seats, func(was place.Seat) bool {
			return slices.ContainsFunc(tried.Seats, func(is place.Seat) bool { return is.Node == was.Node })
		})
		h.check(a.Request.Evictable && inTheWay, "victim", a, "an evictable request on one of its nodes")
	}
	for _, seat := range tried.Seats {
		n := h.model.nodes[seat.Node]
		h.check(!n.closed && n.accepts(w), "seat", seat, "an open node that it accepts")
	}
	h.audit() // the dry run has left no trace
	h.changeModel(victims, -1)
	answer := h.scheduler.Ask(0, &w.Request)
	h.check(slices.Equal(answer.Evicted, victims), "those evicted", answer.Evicted, victims)
	h.running = slices.DeleteFunc(h.running, func(id place.AllocationID) bool { return slices.Contains(victims, id) })
	h.started(answer.Allocation, answer.Seats, w.Demand)
}
