package view

import (
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
)

// ChangeKind is how the ledger differed from a list of VMs.
type ChangeKind string

// The kinds of Change.
const (
	Added    ChangeKind = "added"
	Moved    ChangeKind = "moved"
	Resized  ChangeKind = "resized"
	Released ChangeKind = "released"
	// Newer is a difference that is left alone, since the ledger has a later word on that request.
	Newer ChangeKind = "newer"
	// OnDeadNode is a VM that is left alone, since the list still has it on a node that has been declared dead.
	OnDeadNode ChangeKind = "on_dead_node"
)

// Change is one request on which the ledger differed from a list of VMs.
type Change struct {
	ID   string     `json:"id"`
	Kind ChangeKind `json:"change" enum:"added,moved,resized,released,newer,on_dead_node" doc:"One that has moved may have been resized too. A change of type counts as a resize. The last two are left alone."`
	From []string   `json:"from,omitempty" doc:"Its nodes in the ledger."`
	To   []string   `json:"to,omitempty" doc:"Its nodes in the list."`

	DemandWas ledger.Amounts `json:"demand_was,omitempty" doc:"Given where the demand differs."`
	Demand    ledger.Amounts `json:"demand,omitempty"`
	TypeWas   string         `json:"type_was,omitempty" doc:"Given where the type differs."`
	Type      string         `json:"type,omitempty"`
}

// Drift is how the ledger differed from a list of VMs.
type Drift struct {
	AsOf   time.Time `json:"as_of"`
	DryRun bool      `json:"dry_run"`

	Listed   int `json:"listed"`
	Matched  int `json:"matched"`
	Unplaced int `json:"unplaced" doc:"Listed with no node, and so left as they are."`
	Added    int `json:"added"`
	Moved    int `json:"moved"`
	Resized  int `json:"resized"`
	Released int `json:"released"`
	Newer    int `json:"newer" doc:"Left alone, since they were ordered, changed or ended after as_of."`

	OnDeadNodes int `json:"on_dead_nodes" doc:"Left alone, since the list has them on nodes that have been declared dead."`

	Changes  []Change `json:"changes"`
	Overfull []string `json:"overfull_nodes" doc:"Afterwards, or in a dry run as they would be."`
	Refusal  string   `json:"refusal,omitempty" doc:"In a dry run, why the same call would be refused."`
}

// Evacuation says what has become of the requests that ran on a dead node.
type Evacuation struct {
	Node     Node      `json:"node"`
	Moved    []Request `json:"moved" doc:"Each with the nodes on which it is now booked, and should be started."`
	Stranded []Request `json:"stranded" doc:"These fit nowhere, and stay booked on the dead node. The same call tries them again."`
}

// Quote is what an order would meet now.
type Quote struct {
	LowestPrice *float64 `json:"lowest_price_per_hour,omitempty" doc:"Of each copy. It is left out where no price would get it admitted."`
	Admitted    bool     `json:"admitted" doc:"Whether it would be, at price_per_hour."`
	Price       float64  `json:"price_per_hour" doc:"The order's own, or else its type's."`
	Fits        int      `json:"fits" doc:"How many such orders there is room for, outside the headroom, within the customer's quotas and with no eviction; of a million copies at most."`
	Reasons     []string `json:"reasons" doc:"Of the answer at the lowest price, or of why there is none."`
}
