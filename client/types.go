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
	Type string `json:"type,omitempty"`
	// Demand and PricePerHour are for each of Count copies, which run all or none.
	Demand       Amounts  `json:"demand,omitempty"`
	PricePerHour *float64 `json:"price_per_hour,omitempty"`
	Count        int      `json:"count,omitempty"`
	Customer     string   `json:"customer,omitempty"`
	// Selector lists the labels that a node must have: "zone=a,model=V100|A100".
	Selector string `json:"selector,omitempty"`

	DeclaredLifetime time.Duration `json:"-"` // how long it says that it will run
	Patience         time.Duration `json:"-"` // how long it would wait for room
	ExpiresAfter     time.Duration `json:"-"` // it releases itself once it has run this long
	// Fastest seats it on the node with room that reports the lowest load index.
	Fastest bool `json:"-"`
}

func (o Order) call(id string) httpcall.Call {
	body := struct {
		Order
		DeclaredLifetimeSec float64 `json:"declared_lifetime,omitempty"`
		PatienceSec         float64 `json:"patience,omitempty"`
		ExpiresAfterSec     float64 `json:"expires_after,omitempty"`
		Placement           string  `json:"placement,omitempty"`
	}{o, o.DeclaredLifetime.Seconds(), o.Patience.Seconds(), o.ExpiresAfter.Seconds(), ""}
	if o.Fastest {
		body.Placement = "fastest"
	}
	return httpcall.WithJSON(httpcall.To(http.MethodPut, "requests", id), body)
}

// RequestStatus is where a request stands.
type RequestStatus string

// The statuses of a request.
const (
	Admitted RequestStatus = "admitted"
	Rejected RequestStatus = "rejected"
	Waiting  RequestStatus = "waiting"
	Released RequestStatus = "released"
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

	ArrivedAt time.Time `json:"arrived_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	Position      int64 `json:"position"` // of its arrival in the ledger; 0 in a dry run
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

// Node is a machine of the cluster.
type Node struct {
	Name      string            `json:"name"`
	Pool      string            `json:"pool"`
	State     string            `json:"state"` // open, cordoned, draining or removed
	Capacity  Amounts           `json:"capacity"`
	Used      Amounts           `json:"used"`
	Labels    map[string]string `json:"labels,omitempty"`
	Copies    int               `json:"copies"`               // of requests, that run on it
	LoadIndex float64           `json:"load_index,omitempty"` // 0 without a fresh report
}

// NodeQuery selects nodes. A field that is zero selects all.
type NodeQuery struct {
	Pool, State string
	Limit       int    // 1,000 unless set, and 10,000 at most
	After       string // the Next of the page before
}

// NodePage is a page of nodes. Next is empty on the last.
type NodePage struct {
	Nodes []Node `json:"nodes"`
	Next  string `json:"next,omitempty"`
}

// Status is the state of the service at a glance.
type Status struct {
	Now      time.Time `json:"now"`
	Position int64     `json:"position"` // of the ledger's latest change
	Shadow   bool      `json:"shadow"`

	Nodes     int     `json:"nodes"`
	OpenNodes int     `json:"open_nodes"`
	Capacity  Amounts `json:"capacity"` // of the open nodes
	Used      Amounts `json:"used"`     // on the open nodes
	Running   int     `json:"running"`
	Waiting   int     `json:"waiting"`

	RevenuePerHour float64 `json:"revenue_per_hour"`
	PolicyVersion  int64   `json:"policy_version"`
	Pinned         bool    `json:"pinned"`
	Learning       bool    `json:"learning"`
}
