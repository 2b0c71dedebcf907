package service

import (
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Order is a request as a caller sends it. A known type supplies what is left out.
type Order struct {
	Type, Customer, Selector                 string
	Demand                                   ledger.Amounts // nil where left out
	PricePerHour                             *float64
	Count                                    int // 0 where left out
	DeclaredLifetime, Patience, ExpiresAfter cluster.Millis
	Fastest                                  bool
}

// Request is what callers are told of a request.
type Request struct {
	ID      string        `json:"id"`
	Status  ledger.Status `json:"status" enum:"admitted,rejected,waiting,released"`
	Nodes   []string      `json:"nodes" doc:"One for each copy; empty unless it was admitted."`
	Devices [][]int       `json:"devices,omitempty" doc:"For each copy, the devices that it uses on its node."`
	Reasons []string      `json:"reasons"`

	Type         string         `json:"type"`
	Customer     string         `json:"customer,omitempty"`
	Demand       ledger.Amounts `json:"demand"`
	PricePerHour float64        `json:"price_per_hour"`
	Count        int            `json:"count"`

	ArrivedAt time.Time `json:"arrived_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	Position      int64  `json:"position" doc:"Of its arrival in the ledger; 0 in a dry run."`
	PolicyVersion int64  `json:"policy_version"`
	Shadow        string `json:"shadow,omitempty" enum:"admitted,waiting,refused,no room,too large" doc:"In shadow mode, what the policy would have done."`
}

// RequestPage is a page of requests, newest first.
type RequestPage struct {
	Requests []Request `json:"requests"`
	Next     string    `json:"next,omitempty" doc:"Pass it as after to get the next page."`
}

// Node is what callers are told of a node.
type Node struct {
	Name      string            `json:"name"`
	Pool      string            `json:"pool"`
	State     ledger.NodeState  `json:"state" enum:"open,cordoned,draining,removed"`
	Capacity  ledger.Amounts    `json:"capacity"`
	Used      ledger.Amounts    `json:"used"`
	Labels    map[string]string `json:"labels,omitempty"`
	Copies    int               `json:"copies" doc:"How many copies of requests run on it."`
	LoadIndex float64           `json:"load_index,omitempty" doc:"Its agent's latest report, unless that is stale."`
}

// NodeQuery selects a page of nodes. A field that is zero selects all.
type NodeQuery struct {
	Pool  string
	State ledger.NodeState
	After string // the Next of the page before
	Limit int
}

// NodePage is a page of nodes, in the order in which they joined.
type NodePage struct {
	Nodes []Node `json:"nodes"`
	Next  string `json:"next,omitempty" doc:"Pass it as after to get the next page."`
}

// Policy is one version of the policy.
type Policy struct {
	Version   int64     `json:"version"`
	Origin    string    `json:"origin" enum:"configured,learned,planned" doc:"A planned one is a later step of the same plan as the version before."`
	CreatedAt time.Time `json:"created_at"`
	Why       string    `json:"why"`
	Words     string    `json:"words" doc:"The rule, in words."`
}

// Switch is a moment at which a version went live, or was pinned or unpinned.
type Switch struct {
	Position int64     `json:"position"`
	At       time.Time `json:"switched_at"`
	Version  int64     `json:"version"`
	Pinned   bool      `json:"pinned"`
	Why      string    `json:"why"`
}

// Policies is the live policy and how it came to be.
type Policies struct {
	Live    Policy   `json:"live"`
	Pinned  bool     `json:"pinned"`
	History []Switch `json:"history" doc:"Newest first."`
}

// Event is a change in demand that an operator has announced.
type Event struct {
	ID     string    `json:"id"`
	Type   string    `json:"type,omitempty" doc:"Empty for all types."`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Factor float64   `json:"factor" doc:"How many times the usual arrivals come."`
	Note   string    `json:"note,omitempty"`
}

// Status is the state of the service at a glance.
type Status struct {
	Now      time.Time `json:"observed_at" doc:"By the service's clock."`
	Position int64     `json:"position"`
	Shadow   bool      `json:"shadow"`
	Mirrored bool      `json:"mirrored" doc:"True under usher kube, where requests and nodes come from the cluster alone."`

	Nodes     int            `json:"nodes"`
	OpenNodes int            `json:"open_nodes"`
	Capacity  ledger.Amounts `json:"capacity" doc:"Of the open nodes."`
	Used      ledger.Amounts `json:"used" doc:"On the open nodes."`
	Running   int            `json:"running"`
	Waiting   int            `json:"waiting"`

	RevenuePerHour float64 `json:"revenue_per_hour" doc:"What the running requests pay."`

	BrokenPromises int `json:"broken_promises" doc:"How many promises are over their share in the present window."`

	PolicyVersion int64    `json:"policy_version"`
	Pinned        bool     `json:"pinned"`
	Learning      bool     `json:"learning" doc:"False under a fixed policy."`
	Training      Training `json:"training"`
}

// Training tells of the retraining since this replica began to lead.
type Training struct {
	Running     bool      `json:"running"`
	Adopted     int       `json:"adopted"`
	Discarded   int       `json:"discarded" doc:"Runs that found nothing better than the live policy."`
	Failed      int       `json:"failed"`
	LastAt      time.Time `json:"last_at,omitzero"`
	LastOutcome string    `json:"last_outcome,omitempty"`
}

// Overview is the recent past and the near future, by hour. In shadow mode "policy" figures are
// what the policy would have done; otherwise "admit-all" figures are what that would have done.
type Overview struct {
	Status Status `json:"status"`
	// Hours are the starts of the hours, up to the present one and then ForecastHours more.
	// Series of the past stop at the present hour, which is not yet complete.
	Hours           []time.Time    `json:"hour_starts_at"`
	PolicyRevenue   []float64      `json:"policy_revenue"`
	AdmitAllRevenue []float64      `json:"admit_all_revenue"`
	Types           []TypeOverview `json:"types" doc:"The busiest first; the last may sum up the rest."`

	Promises      []Promise `json:"promises" doc:"Each in its present window."`
	Penalties     float64   `json:"penalties" doc:"What the policy's rejections have cost, in all."`
	HeadroomNodes int       `json:"headroom_nodes"`
	Waits         []Waits   `json:"waits" doc:"Of the busiest types and customers, since four weeks before this replica began to lead."`
	ShadowWaits   []Waits   `json:"shadow_waits" doc:"In shadow mode, the waits under the policy, since this replica began to lead."`
}

// Promise is how a promise to a type or a customer stands in its present window.
type Promise struct {
	Type             string    `json:"type,omitempty"`
	Customer         string    `json:"customer,omitempty"`
	Window           string    `json:"window" enum:"long_run,day,week,month,year"`
	MaxRejectedShare float64   `json:"max_rejected_share"`
	From             time.Time `json:"from,omitzero"`
	To               time.Time `json:"to,omitzero"`
	Requests         int64     `json:"requests"`
	Rejected         int64     `json:"rejected"`
	RejectedShare    float64   `json:"rejected_share"`
	Kept             bool      `json:"kept"`
	Protected        bool      `json:"protected" doc:"True while the policy's refusals of it are overruled."`
	KeptNodes        float64   `json:"kept_nodes" doc:"The room that others must leave for it, in largest nodes."`
}

// Waits sums up how long the patient requests of a type or a customer waited.
type Waits struct {
	Type      string  `json:"type,omitempty"`
	Customer  string  `json:"customer,omitempty"`
	Started   int64   `json:"started"`
	Dropped   int64   `json:"dropped" doc:"Those whose patience ended."`
	MeanSec   float64 `json:"mean_seconds"`
	MedianSec float64 `json:"median_seconds"`
	P99Sec    float64 `json:"p99_seconds"`
}

// TypeOverview is one type's part of an Overview.
type TypeOverview struct {
	Name string `json:"name"`
	// Arrivals and Forecast are by hour. A forecast is the one made when its hour began, or for
	// hours to come the present one; it is below 0 where there was none.
	Arrivals []int64   `json:"arrivals"`
	Forecast []float64 `json:"forecast"`
	// The rest are sums. Refused, NoRoom and TooLarge are what really happened.
	Requests         int64   `json:"requests"`
	Refused          int64   `json:"refused"`
	NoRoom           int64   `json:"no_room"`
	TooLarge         int64   `json:"too_large"`
	PolicyRejected   int64   `json:"policy_rejected"`
	AdmitAllRejected int64   `json:"admit_all_rejected"`
	LastReason       string  `json:"last_reason,omitempty" doc:"Of the latest rejection; in shadow mode, the policy's."`
	MeanLifetimeSec  float64 `json:"mean_lifetime_seconds,omitempty" doc:"As estimated, allowing for those still running."`
}
