// Package view has what the service tells its callers. The API publishes these types under their own names.
package view

import (
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Request is what callers are told of a request.
type Request struct {
	ID      string        `json:"id"`
	Status  ledger.Status `json:"status" enum:"admitted,rejected,waiting,released,evicted"`
	Nodes   []string      `json:"nodes" doc:"One for each copy; empty unless it was admitted."`
	Devices [][]int       `json:"devices,omitempty" doc:"For each copy, the devices that it uses on its node."`
	Reasons []string      `json:"reasons"`

	Type         string         `json:"type"`
	Customer     string         `json:"customer,omitempty"`
	Demand       ledger.Amounts `json:"demand"`
	PricePerHour float64        `json:"price_per_hour"`
	Count        int            `json:"count"`
	Spread       string         `json:"spread,omitempty"`
	SpreadGroup  string         `json:"spread_group,omitempty"`
	Evictable    bool           `json:"evictable,omitempty"`
	PriorityTier int32          `json:"priority_tier,omitempty"`
	User         string         `json:"user,omitempty"`
	JobName      string         `json:"job_name,omitempty"`

	ArrivedAt time.Time `json:"arrived_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	GivesUpAt time.Time `json:"gives_up_at,omitzero" doc:"While it waits: when its patience ends, if ever. An estimate after that means only that it may not start."`
	Start

	Evicts         []string  `json:"evicts,omitempty" doc:"The ids of the requests that were evicted for it. The caller must stop them."`
	ReadyAt        time.Time `json:"ready_at,omitzero" doc:"Where its room is free only once a notice has ended: when that is."`
	EvictedBy      string    `json:"evicted_by,omitempty" doc:"The id of the request that took its place."`
	EvictionNumber int64     `json:"eviction_number,omitempty" doc:"Its place among the ledger's evictions, counted from 1."`
	StopBy         time.Time `json:"stop_by,omitzero" doc:"When its notice of eviction ends."`

	Slurm *SlurmJob `json:"slurm,omitempty" doc:"Under usher slurm, for a single job that waits."`

	Position      int64  `json:"position" doc:"Of its arrival in the ledger; 0 in a dry run."`
	PolicyVersion int64  `json:"policy_version"`
	Shadow        string `json:"shadow,omitempty" enum:"admitted,waiting,refused,no room,too large,evicted" doc:"In shadow mode, what the policy would have done."`
}

// RequestPage is a page of requests, newest first.
type RequestPage struct {
	Requests []Request `json:"requests"`
	Next     string    `json:"next,omitempty" doc:"Pass it as after to get the next page."`
}

// EvictionPage is a page of evicted requests, oldest first.
type EvictionPage struct {
	Evictions []Request `json:"evictions"`
	Cursor    int64     `json:"cursor" doc:"Pass it as after to get those that follow. It is the number of the last one here."`
	Latest    int64     `json:"latest" doc:"The number of the latest eviction. While the cursor is below it, there is more."`
}

// Time returns an instant of the ledger, in which 0 stands for none.
func Time(at cluster.Millis) time.Time {
	if at == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(at)).UTC()
}

// RequestOf returns what callers are told of a row.
func RequestOf(row *ledger.Request) Request {
	r := Request{
		ID: row.ID, Status: row.Status, Nodes: make([]string, len(row.Seats)), Reasons: []string{row.Reason},
		Type: row.Type, Customer: row.Customer, Demand: row.Demand, PricePerHour: row.PricePerHour, Count: row.Count, Spread: row.Spread,
		SpreadGroup: row.SpreadGroup, Evictable: row.Evictable, PriorityTier: row.PriorityTier, User: row.User, JobName: row.JobName,
		ArrivedAt: Time(row.Arrival), StartedAt: Time(row.Start), EndedAt: Time(row.End),
		Position: row.Position, PolicyVersion: row.Policy,
		Evicts: row.Evicts, EvictedBy: row.EvictedBy, EvictionNumber: row.EvictionNumber,
	}
	if row.Status == ledger.Evicted {
		r.StopBy = Time(row.NoticeUntil)
	} else {
		r.ReadyAt = Time(row.NoticeUntil)
	}
	for i, seat := range row.Seats {
		r.Nodes[i] = seat.Node
		if seat.Devices != 0 {
			r.Devices = append(r.Devices, place.Seat{Devices: seat.Devices}.DeviceNumbers())
		}
	}
	if row.Status == ledger.Admitted && row.ExpiresAfter > 0 {
		r.ExpiresAt = Time(row.Start + row.ExpiresAfter)
	}
	if row.Status == ledger.Waiting && row.Patience < cluster.Forever {
		r.GivesUpAt = Time(row.Arrival + row.Patience)
	}
	if !row.Shadow {
		return r
	}
	r.Shadow = string(row.Counterfactual)
	if row.Start > 0 && row.CounterfactualReason != "" {
		r.Reasons[0] += "; the policy would have rejected it: " + row.CounterfactualReason
	}
	return r
}
