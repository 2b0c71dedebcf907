package plan

import (
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/numeric"
)

// Goal is what the best plan is best at.
type Goal string

// The goals.
const (
	MostProfit Goal = "profit"
	// LeastCost is for demand that has no prices, but promises or penalties.
	LeastCost Goal = "cost"
	// NoGoal is where nodes have no cost, or nothing speaks for having any.
	NoGoal Goal = "none"
)

// Result is a plan. Its JSON is what `usher plan --json` prints. Money is for an hour of the whole cluster.
type Result struct {
	Goal   Goal    `json:"goal"`
	Priced bool    `json:"priced"` // if not, revenue means use, in nodes
	Load   float64 `json:"load"`
	// Scale is how many nodes each simulated one stands for.
	Scale float64    `json:"scale"`
	Trace *TraceUsed `json:"trace,omitempty"`

	Present         Plan `json:"present"`
	PresentAdmitAll Plan `json:"present_admit_all"`
	// These three are nil with NoGoal.
	Best         *Plan `json:"best"`
	BestAdmitAll *Plan `json:"best_admit_all"`
	Gain         *Gain `json:"gain_per_hour"`

	OneMore []Worth `json:"one_more_node"`
	// Fewer is nil where usher earns as much, and keeps the promises, on no cluster near the present one.
	Fewer *Fewer  `json:"fewer_nodes"`
	Curve []Point `json:"curve"`
}

// TraceUsed is the part of a trace that was replayed: all, or the latest that the budget allows.
type TraceUsed struct {
	Hours      float64 `json:"hours"`
	WholeHours float64 `json:"whole_hours"`
}

// Estimate is a mean with its 95% interval, which is nil where the data cannot give one.
type Estimate struct {
	Mean float64  `json:"mean"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

func estimateOf(i numeric.Interval) Estimate { return Estimate{i.Mean, &i.Low, &i.High} }

// Plan is a cluster under a policy.
type Plan struct {
	Nodes int     `json:"nodes"`
	Pools []Count `json:"pools"`
	// AdmitsAll is true also of usher's plan, where no rule did better than the terms alone.
	AdmitsAll bool     `json:"admits_all"`
	Revenue   Estimate `json:"revenue_per_hour"`
	Penalties float64  `json:"penalties_per_hour"`
	// Cost is nil where none is given, and Profit also where there are no prices.
	Cost   *float64  `json:"cost_per_hour"`
	Profit *Estimate `json:"profit_per_hour"`

	RejectedShare float64 `json:"rejected_share"`
	Evicted       float64 `json:"evicted_per_hour"`
	// MeanWaitSeconds is of those that started, and LeftWaitingShare of all. They are nil where none has patience.
	MeanWaitSeconds  *float64       `json:"mean_wait_seconds,omitempty"`
	LeftWaitingShare *float64       `json:"left_waiting_share,omitempty"`
	KeepsPromises    bool           `json:"keeps_promises"`
	Promises         []terms.Result `json:"promises"`
}

// Count is the nodes of one shape.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Gain is how much better the best plan is at the goal than others are, on the same requests.
type Gain struct {
	OverPresent         Estimate `json:"over_present"`
	OverPresentAdmitAll Estimate `json:"over_present_admit_all"`
	OverBestAdmitAll    Estimate `json:"over_best_admit_all"`
}

// Worth is what one more node of a shape would add to the present cluster's revenue less penalties.
type Worth struct {
	Name  string   `json:"name"`
	Worth Estimate `json:"worth_per_hour"`
	Cost  *float64 `json:"cost_per_hour"`
}

// Fewer says on how few nodes, in the present proportions, usher keeps the promises and earns what
// admit-all earns on the present cluster. Saved is negative where the promises take more nodes.
type Fewer struct {
	Nodes int      `json:"nodes"`
	Saved Estimate `json:"saved"`
}

// Point is one size of cluster.
type Point struct {
	Nodes    int    `json:"nodes"`
	Usher    Height `json:"usher"`
	AdmitAll Height `json:"admit_all"`
}

// Height is profit where that is the goal, and otherwise revenue less penalties.
type Height struct {
	PerHour       float64 `json:"per_hour"`
	KeepsPromises bool    `json:"keeps_promises"`
}
