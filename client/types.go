package client

import (
	"net/http"
	"time"

	"github.com/usher/usher/internal/httpcall"
)

// Amounts holds an amount for each resource, by name. Memory and disk are in GiB.
type Amounts map[string]float64

// Order is what a request asks for. A type that the service knows supplies what is left out.
type Order struct {
	Type string
	// Demand and PricePerHour are for each of Count copies, which run all or none.
	Demand       Amounts
	PricePerHour *float64
	Count        int
	Customer     string
	// Selector lists the labels that a node must have, or lack: "zone!=a,model=V100|A100".
	Selector string
	// Spread is "node", or a label: no two copies share a value of it.
	Spread string
	// SpreadGroup extends Spread to all the requests that name the same group.
	SpreadGroup string
	// Evictable lets it be ended early, to make room for a request that is not evictable.
	// A higher PriorityTier starts before a lower one. Where either is nil, the type's holds.
	Evictable    *bool
	PriorityTier *int32
	// User and JobName help to predict its lifetime.
	User, JobName string
	// Refused tells a service in shadow mode that the caller has turned the request away.
	Refused bool

	DeclaredLifetime time.Duration // how long it says that it will run
	Patience         time.Duration // how long it would wait for room
	ExpiresAfter     time.Duration // it releases itself once it has run this long; 0 is never
	// Fastest seats it on the node with room that reports the lowest load index.
	Fastest bool
	// Nodes, if set, has the node of each copy. It is recorded there whatever the policy would say, even if it does not fit.
	Nodes []string
}

type sentOrder struct {
	Type                string   `json:"type,omitempty"`
	Demand              Amounts  `json:"demand,omitempty"`
	PricePerHour        *float64 `json:"price_per_hour,omitempty"`
	Count               int      `json:"count,omitempty"`
	Customer            string   `json:"customer,omitempty"`
	Selector            string   `json:"selector,omitempty"`
	Spread              string   `json:"spread,omitempty"`
	DeclaredLifetimeSec float64  `json:"declared_lifetime,omitempty"`
	PatienceSec         float64  `json:"patience,omitempty"`
	ExpiresAfterSec     float64  `json:"expires_after,omitempty"`
	Nodes               []string `json:"nodes,omitempty"`
	Placement           string   `json:"placement,omitempty"`
	SpreadGroup         string   `json:"spread_group,omitempty"`
	Evictable           *bool    `json:"evictable,omitempty"`
	PriorityTier        *int32   `json:"priority_tier,omitempty"`
	User                string   `json:"user,omitempty"`
	JobName             string   `json:"job_name,omitempty"`
	Refused             bool     `json:"refused,omitempty"`
}

func (o Order) call(id string) httpcall.Call {
	return httpcall.WithJSON(httpcall.To(http.MethodPut, "requests", id), o.sent())
}

func (o Order) sent() sentOrder {
	body := sentOrder{
		Type: o.Type, Demand: o.Demand, PricePerHour: o.PricePerHour, Count: o.Count, Customer: o.Customer, Selector: o.Selector, Spread: o.Spread,
		DeclaredLifetimeSec: o.DeclaredLifetime.Seconds(), PatienceSec: o.Patience.Seconds(), ExpiresAfterSec: o.ExpiresAfter.Seconds(),
		SpreadGroup: o.SpreadGroup, Evictable: o.Evictable, PriorityTier: o.PriorityTier, User: o.User, JobName: o.JobName,
		Refused: o.Refused,
	}
	if o.Fastest {
		body.Placement = "fastest"
	}
	body.Nodes = o.Nodes
	return body
}

// RequestStatus is where a request stands.
type RequestStatus string

// The statuses of a request.
const (
	Admitted RequestStatus = "admitted"
	Rejected RequestStatus = "rejected"
	Waiting  RequestStatus = "waiting"
	Released RequestStatus = "released"
	Evicted  RequestStatus = "evicted"
)

// Request is an order and what became of it.
type Request struct {
	ID     string        `json:"id"`
	Status RequestStatus `json:"status"`
	// Nodes has a node for each copy, and Devices the devices that each uses there.
	Nodes   []string `json:"nodes"`
	Devices [][]int  `json:"devices,omitempty"`
	Reasons []string `json:"reasons"`

	Type         string  `json:"type"`
	Customer     string  `json:"customer,omitempty"`
	Demand       Amounts `json:"demand"`
	PricePerHour float64 `json:"price_per_hour"`
	Count        int     `json:"count"`
	SpreadGroup  string  `json:"spread_group,omitempty"`
	Evictable    bool    `json:"evictable,omitempty"`
	PriorityTier int32   `json:"priority_tier,omitempty"`
	User         string  `json:"user,omitempty"`
	JobName      string  `json:"job_name,omitempty"`

	ArrivedAt time.Time `json:"arrived_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// While it waits, ExpectedStart is the median of when it will start, and nine in ten of its like start by LatestStart.
	ExpectedStart time.Time `json:"expected_start,omitzero"`
	LatestStart   time.Time `json:"latest_start,omitzero"`
	WaitsFor      string    `json:"waits_for,omitempty"`
	// GivesUpAt is when a waiting request's patience ends, if ever. An estimate after that means only that it may not start.
	GivesUpAt time.Time `json:"gives_up_at,omitzero"`

	// Evicts has the ids of the requests that were evicted for it. The caller must stop them.
	Evicts []string `json:"evicts,omitempty"`
	// ReadyAt is set where its room is free only once a notice has ended.
	ReadyAt time.Time `json:"ready_at,omitzero"`
	// These are set once it is Evicted. StopBy is the end of its notice, if it has one.
	EvictedBy      string    `json:"evicted_by,omitempty"`
	EvictionNumber int64     `json:"eviction_number,omitempty"`
	StopBy         time.Time `json:"stop_by,omitzero"`

	PolicyVersion int64 `json:"policy_version"`
	// Shadow is what the policy would have done, where the service runs in shadow mode.
	Shadow string `json:"shadow,omitempty"`
}

// RequestQuery selects requests. A field that is zero selects all.
type RequestQuery struct {
	Status               RequestStatus
	Type, Customer, Node string
	Since, Until         time.Time // bound the arrival; Until is left out
	Limit                int       // 100 unless set, and 10,000 at most
	After                string    // the Next of the page before
}

// RequestPage is a page of requests. Next is empty on the last.
type RequestPage struct {
	Requests []Request `json:"requests"`
	Next     string    `json:"next,omitempty"`
}

// NodeState says whether a node takes requests.
type NodeState string

// The states of a node.
const (
	Open     NodeState = "open"
	Cordoned NodeState = "cordoned" // it takes nothing new
	Draining NodeState = "draining" // likewise, and it is removed once it is empty
	Dead     NodeState = "dead"     // it has failed
)

// Node is a machine of the cluster.
type Node struct {
	Name      string            `json:"name"`
	Pool      string            `json:"pool"`
	State     NodeState         `json:"state"`
	Capacity  Amounts           `json:"capacity"`
	Used      Amounts           `json:"used"`
	Physical  Amounts           `json:"physical,omitempty"` // what the host really has, where Capacity is overcommitted
	Overfull  bool              `json:"overfull"`           // more is recorded on it than it holds
	Labels    map[string]string `json:"labels,omitempty"`
	Copies    int               `json:"copies"`               // of requests, that run on it
	LoadIndex float64           `json:"load_index,omitempty"` // 0 without a fresh report
}

// NodeQuery selects nodes. A field that is zero selects all.
type NodeQuery struct {
	Pool  string
	State NodeState
	Limit int    // 1,000 unless set, and 10,000 at most
	After string // the Next of the page before
}

// NodePage is a page of nodes. Next is empty on the last.
type NodePage struct {
	Nodes []Node `json:"nodes"`
	Next  string `json:"next,omitempty"`
}

// Status is the state of the service at a glance.
type Status struct {
	ObservedAt time.Time `json:"observed_at"`
	Shadow     bool      `json:"shadow"`

	Nodes         int     `json:"nodes"`
	OpenNodes     int     `json:"open_nodes"`
	OverfullNodes int     `json:"overfull_nodes"`
	DeadNodes     int     `json:"dead_nodes"`
	Stranded      int     `json:"stranded"` // copies that are still booked on dead nodes
	Capacity      Amounts `json:"capacity"` // of the open nodes
	Used          Amounts `json:"used"`     // on the open nodes
	Running       int     `json:"running"`
	Waiting       int     `json:"waiting"`

	RevenuePerHour float64 `json:"revenue_per_hour"`
	Evictions      int64   `json:"evictions"`       // the number of the latest
	BrokenPromises int     `json:"broken_promises"` // over their share in the present window
	PolicyVersion  int64   `json:"policy_version"`
}
