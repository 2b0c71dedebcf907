package service

import (
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// An entry is a request that the loop keeps in memory: its row, and its place in the engines.
type entry struct {
	ledger.Request
	request          *cluster.Request
	lease, twinLease engine.Lease

	// ghost stands for it in the twin, where it started there at another time than it really did.
	ghost    *entry
	answered chan struct{} // for long polls; closed once it no longer waits

	riders []rider

	dueAt   cluster.Millis
	timer   int // 1 more than its index in the timers; 0 if it is not there
	inBatch bool
}

func newEntry(row ledger.Request) *entry {
	return &entry{Request: row, lease: engine.NoLease, twinLease: engine.NoLease}
}

func timeOf(at cluster.Millis) time.Time {
	if at == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(at)).UTC()
}

// view returns what callers are told of a row.
func view(row *ledger.Request) Request {
	r := Request{
		ID: row.ID, Status: row.Status, Nodes: make([]string, len(row.Seats)), Reasons: []string{row.Reason},
		Type: row.Type, Customer: row.Customer, Demand: row.Demand, PricePerHour: row.PricePerHour, Count: row.Count,
		ArrivedAt: timeOf(row.Arrival), StartedAt: timeOf(row.Start), EndedAt: timeOf(row.End),
		Position: row.Position, PolicyVersion: row.Policy,
	}
	for i, seat := range row.Seats {
		r.Nodes[i] = seat.Node
		if seat.Devices != 0 {
			r.Devices = append(r.Devices, place.Seat{Devices: seat.Devices}.DeviceNumbers())
		}
	}
	if row.Status == ledger.Admitted && row.ExpiresAfter > 0 {
		r.ExpiresAt = timeOf(row.Start + row.ExpiresAfter)
	}
	if row.Shadow {
		r.Shadow = string(row.Counterfactual)
	}
	if row.CounterfactualReason != "" {
		r.Reasons[0] += "; the policy would have rejected it: " + row.CounterfactualReason
	}
	return r
}
