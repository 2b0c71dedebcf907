package client

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/usher/usher/internal/httpcall"
)

// Move records where a request runs now, with a node for each copy, whether or not it fits there.
// It also reports the nodes of one that was placed otherwise than usher answered, or in spite of a rejection.
func (c *Client) Move(ctx context.Context, id string, nodes ...string) (Request, error) {
	return do[Request](ctx, c, httpcall.WithJSON(httpcall.To(http.MethodPatch, "requests", id), map[string][]string{"nodes": nodes}))
}

// VM is one entry of a Fleet. One that the service knows needs only its ID and its Nodes.
type VM struct {
	ID           string   `json:"id"`
	Nodes        []string `json:"nodes,omitempty"` // with none, it is left as it is
	Type         string   `json:"type,omitempty"`
	Demand       Amounts  `json:"demand,omitempty"`
	PricePerHour *float64 `json:"price_per_hour,omitempty"`
	Customer     string   `json:"customer,omitempty"`
	Evictable    *bool    `json:"evictable,omitempty"`
	PriorityTier *int32   `json:"priority_tier,omitempty"`
	Selector     string   `json:"selector,omitempty"`
	Spread       string   `json:"spread,omitempty"`
	SpreadGroup  string   `json:"spread_group,omitempty"`
}

// Fleet is all the VMs that a control plane has.
type Fleet struct {
	// AsOf is when the listing began. What was ordered, changed or ended since is left alone.
	AsOf time.Time `json:"as_of,omitzero"`
	VMs  []VM      `json:"vms"`
	// MaxReleased is how many running requests the list may lack; more are a conflict. If it is nil, 5% may.
	MaxReleased *int `json:"max_released,omitempty"`
	// DryRun reports the drift, and changes nothing.
	DryRun bool `json:"-"`
}

// Drift is how the service differed from a Fleet.
type Drift struct {
	Matched  int `json:"matched"`
	Added    int `json:"added"`
	Moved    int `json:"moved"`
	Resized  int `json:"resized"`
	Released int `json:"released"`
	Newer    int `json:"newer"` // than the list, and so left alone
	// OnDeadNodes are left alone, since the list has them on nodes that have been declared dead.
	OnDeadNodes int `json:"on_dead_nodes"`

	Changes       []Change `json:"changes"`
	OverfullNodes []string `json:"overfull_nodes"`
	Refusal       string   `json:"refusal,omitempty"` // in a dry run, why the same call would be refused
}

// Change is one request of a Drift.
type Change struct {
	ID   string   `json:"id"`
	Kind string   `json:"change"` // added, moved, resized, released or newer
	From []string `json:"from,omitempty"`
	To   []string `json:"to,omitempty"`
}

// Reconcile makes the service agree with a list of VMs, wholly or not at all.
func (c *Client) Reconcile(ctx context.Context, fleet Fleet) (Drift, error) {
	if fleet.VMs == nil {
		fleet.VMs = []VM{}
	}
	call := httpcall.WithJSON(httpcall.To(http.MethodPut, "fleet"), fleet)
	call.Query = map[string]string{"dry_run": strconv.FormatBool(fleet.DryRun)}
	call.Hold = time.Duration(len(fleet.VMs)) * time.Millisecond // for a long list to be stored
	return do[Drift](ctx, c, call)
}

// Evacuation says what has become of the requests that ran on a dead node.
type Evacuation struct {
	Moved    []Request `json:"moved"`    // each is booked on its Nodes, and should be started there
	Stranded []Request `json:"stranded"` // these fit nowhere, and stay booked on the dead node
}

// DeclareDead closes a node that has failed, and books what ran there on other nodes.
// A repeat lists the same moves, and tries again for what was stranded.
func (c *Client) DeclareDead(ctx context.Context, node string) (Evacuation, error) {
	return do[Evacuation](ctx, c, httpcall.To(http.MethodPut, "nodes", node, "dead"))
}

// Quote is what an order would meet now.
type Quote struct {
	LowestPricePerHour *float64 `json:"lowest_price_per_hour"` // nil where no price would get it admitted
	Admitted           bool     `json:"admitted"`              // at its own price
	Fits               int      `json:"fits"`                  // how many such orders there is room for
	Reasons            []string `json:"reasons"`
}

// Quote returns the lowest price at which an order would be admitted now. It changes nothing, and is not sent twice.
func (c *Client) Quote(ctx context.Context, order Order) (Quote, error) {
	return do[Quote](ctx, c, httpcall.WithJSON(httpcall.To(http.MethodPost, "quote"), order.sent()))
}
