package scheduler_test

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// audit checks that no node or device is overfull, and that all that the fleet says is true.
func (h *history) audit() {
	fleet := h.scheduler.Fleet()
	used, capacity := make(cluster.Vector, len(h.spec.Resources)), make(cluster.Vector, len(h.spec.Resources))
	usages := []float64{1, 1, 1, 1}
	for id, n := range h.model.nodes {
		got := fleet.Used(place.NodeID(id))
		overfull := !n.pool.Capacity.Covers(got) || slices.ContainsFunc(n.devices, func(d modelDevice) bool { return d.used > cluster.Unit })
		if overfull || !slices.Equal(got, n.used) || fleet.Usage(place.NodeID(id)) != n.usage() {
			h.check(false, "use of "+fleet.Name(place.NodeID(id)), got, n)
		}
		if n.closed {
			continue
		}
		usages = append(usages, n.usage())
		for j := range used {
			used[j] += n.used[j]
			capacity[j] += n.pool.Capacity[j]
		}
	}
	h.check(slices.Equal(fleet.TotalUsed(), used), "TotalUsed", fleet.TotalUsed(), used)
	h.check(slices.Equal(fleet.TotalCapacity(), capacity), "TotalCapacity", fleet.TotalCapacity(), capacity)

	slices.Sort(usages)
	lowest := make([]float64, h.lowestWatched)
	fleet.LowestUsages(lowest)
	h.check(slices.Equal(lowest, usages[:len(lowest)]), "LowestUsages", lowest, usages[:len(lowest)])

	for k, shape := range h.policy.gauges {
		want := h.model.slots(shape)
		h.check(fleet.Slots(k) == want, "Slots", fleet.Slots(k), want)
	}
	running := 0
	for range fleet.Allocations() {
		running++
	}
	h.check(running == len(h.running), "requests running", running, len(h.running))
	h.check(h.policy.running == running, "requests that the watcher saw", h.policy.running, running)
}

func (h *history) checkSlotsLost(k int, shape cluster.Vector, seats []place.Seat, demand cluster.Vector) {
	want := 0
	for _, seat := range seats {
		n := h.model.nodes[seat.Node]
		want += n.copies(shape)
		n.change(seat.Devices, demand, 1)
		want -= n.copies(shape)
	}
	h.model.change(seats, demand, -1)
	got := h.scheduler.Fleet().SlotsLost(k, &cluster.Request{Demand: demand, Count: len(seats)}, seats)
	h.check(got == want, "SlotsLost", got, want)
}
