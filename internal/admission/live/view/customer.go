package view

import (
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
)

// Customer is what a customer is entitled to and what it has now. The figures include the customers below it.
type Customer struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`

	EntitledShare *float64 `json:"entitled_share,omitempty" doc:"Its part of the cluster while all customers have work. It is left out where no shares are set."`
	UsageShare    *float64 `json:"usage_share,omitempty" doc:"Its part of all customers' decayed usage, where that is kept."`

	Quota      ledger.Amounts `json:"quota,omitempty"`
	Limit      ledger.Amounts `json:"limit,omitempty"`
	MaxRunning int            `json:"max_running,omitempty"`

	Running      int            `json:"running"`
	Used         ledger.Amounts `json:"used"`
	UsedShare    float64        `json:"used_share" doc:"The largest share that it uses of any resource of the open nodes."`
	Waiting      int            `json:"waiting"`
	WaitingSince time.Time      `json:"waiting_since,omitzero" doc:"Of the request that has waited longest."`
}

// CustomerPage is a page of the customers that run or wait for anything, or have a share, a bound or a promise.
type CustomerPage struct {
	Customers []Customer `json:"customers" doc:"Those that use most come first."`
	Total     int        `json:"total" doc:"How many match, on all pages."`
}

// CustomerReport is all that the service knows of one customer.
type CustomerReport struct {
	Customer
	Children []Customer `json:"children" doc:"The customers just below it; the 100 that use most."`

	Waits            *Waits            `json:"waits,omitempty" doc:"Of its own requests with patience, since four weeks before this replica began to lead."`
	Promises         []Promise         `json:"promises"`
	EvictionPromises []EvictionPromise `json:"eviction_promises"`

	Evicted         int64     `json:"evicted" doc:"How many of the recent evictions were of its own requests."`
	RecentEvictions int64     `json:"recent_evictions" doc:"Of all customers: those that the ledger keeps, and 20,000 at most."`
	LatestEvicted   []Request `json:"latest_evicted" doc:"Ten at most, latest first."`
}
