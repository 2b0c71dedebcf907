package view

import (
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
)

// ForecastHours is how far an Overview looks ahead unless it is asked otherwise, and MaxForecastHours how far it can.
const (
	ForecastHours    = 24
	MaxForecastHours = 31 * 24
)

// Status is the state of the service at a glance.
type Status struct {
	Now      time.Time `json:"observed_at" doc:"By the service's clock."`
	Position int64     `json:"position"`
	Shadow   bool      `json:"shadow"`
	Mirrored bool      `json:"mirrored" doc:"True under usher kube and usher slurm, where requests and nodes come from the cluster alone."`
	Demo     bool      `json:"demo,omitempty" doc:"True under usher serve --demo, whose traffic and clock are generated."`

	Nodes         int            `json:"nodes"`
	OpenNodes     int            `json:"open_nodes"`
	OverfullNodes int            `json:"overfull_nodes" doc:"Those on which more is recorded than they hold."`
	DeadNodes     int            `json:"dead_nodes"`
	Stranded      int            `json:"stranded" doc:"Copies of requests that are still booked on dead nodes."`
	Capacity      ledger.Amounts `json:"capacity" doc:"Of the open nodes."`
	Used          ledger.Amounts `json:"used" doc:"On the open nodes."`
	Running       int            `json:"running"`
	Waiting       int            `json:"waiting"`

	RevenuePerHour float64 `json:"revenue_per_hour" doc:"What the running requests pay."`
	Evictions      int64   `json:"evictions" doc:"How many requests have been evicted since the ledger began."`

	BrokenPromises int `json:"broken_promises" doc:"How many promises are over their share in the present window."`

	PolicyVersion int64    `json:"policy_version"`
	Pinned        bool     `json:"pinned"`
	Learning      bool     `json:"learning" doc:"False under a fixed policy."`
	Training      Training `json:"training"`

	Slurm *Slurm `json:"slurm,omitempty" doc:"Only under usher slurm."`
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
// what the policy would have done, and "admit-all" figures are what really happened.
// Otherwise they are what admit-all would have done.
type Overview struct {
	Status Status `json:"status"`
	// Hours are the starts of the hours, up to the present one and then those of the forecast.
	// Series of the past stop at the present hour, which is not yet complete.
	Hours           []time.Time    `json:"hour_starts_at"`
	PolicyRevenue   []float64      `json:"policy_revenue"`
	AdmitAllRevenue []float64      `json:"admit_all_revenue"`
	PolicyEvicted   []int64        `json:"policy_evicted"`
	AdmitAllEvicted []int64        `json:"admit_all_evicted"`
	Comparison      Comparison     `json:"comparison"`
	Types           []TypeOverview `json:"types" doc:"The busiest first; the last may sum up the rest."`

	Promises         []Promise         `json:"promises" doc:"Each in its present window."`
	EvictionPromises []EvictionPromise `json:"eviction_promises" doc:"Since this replica began to lead, and from the start of the window that was then open."`
	Penalties        float64           `json:"penalties" doc:"What the policy's rejections and evictions have cost, in all."`
	HeadroomNodes    int               `json:"headroom_nodes"`
	Waits            []Waits           `json:"waits" doc:"Of the busiest types and customers, since four weeks before this replica began to lead."`
	ShadowWaits      []Waits           `json:"shadow_waits" doc:"In shadow mode, the waits under the policy, since this replica began to lead."`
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

// EvictionPromise is how a max_evicted_share stands. One that names no type and no customer is to all.
type EvictionPromise struct {
	Type            string  `json:"type,omitempty"`
	Customer        string  `json:"customer,omitempty"`
	Window          string  `json:"window" enum:"long_run,day,week,month,year"`
	MaxEvictedShare float64 `json:"max_evicted_share"`
	Admitted        int64   `json:"admitted" doc:"Of the evictable requests."`
	Evicted         int64   `json:"evicted"`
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
	PolicyEvicted    int64   `json:"policy_evicted"`
	AdmitAllEvicted  int64   `json:"admit_all_evicted"`
	LastReason       string  `json:"last_reason,omitempty" doc:"Of the latest rejection; in shadow mode, the policy's."`
	MeanLifetimeSec  float64 `json:"mean_lifetime_seconds,omitempty" doc:"Allowing for those still running. It is left out until enough have ended to tell."`
}
