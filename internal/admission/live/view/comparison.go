package view

import "time"

// What the policy is compared with.
const (
	AdmitAllBaseline = "admit-all"
	RecordedBaseline = "recorded" // what really happened, in shadow mode
)

// The facts that shadow mode may lack.
const (
	LacksPlacements = "placements"
	LacksRefusals   = "refusals"
)

// Comparison sums up the policy and its baseline over the same requests.
type Comparison struct {
	Baseline string    `json:"baseline" enum:"admit-all,recorded" doc:"In shadow mode it is what the control plane really did."`
	Since    time.Time `json:"since" doc:"No earlier than when shadow mode last began or ended. In shadow mode, the control plane has reported what it did from then on."`
	Requests int64     `json:"requests"`
	Policy   Outcome   `json:"under_policy"`
	Compared Outcome   `json:"under_baseline"`

	AfterShadow bool `json:"after_shadow,omitempty" doc:"True where the period begins as shadow mode ended."`

	GainShare *float64   `json:"gain_share,omitempty" doc:"The policy's revenue over the baseline's, less 1. It is left out where facts are lacking, and below 100 requests."`
	GainSplit *GainSplit `json:"gain_split,omitempty" doc:"It is left out where another scheduler runs the cluster."`
	Caveat    string     `json:"caveat,omitempty" doc:"Why the gain should not be trusted yet."`
	Lacks     string     `json:"lacks,omitempty" enum:"placements,refusals" doc:"The facts that shadow mode has not been told."`
	WhyNoGain string     `json:"why_no_gain,omitempty" doc:"Why gain_share is left out, with the fix."`
}

// Outcome is how one rule did.
type Outcome struct {
	Revenue  float64 `json:"revenue"`
	Rejected int64   `json:"rejected"`
	Evicted  int64   `json:"evicted"`
}

// GainSplit has the two parts of a gain, as shares of the baseline's revenue.
type GainSplit struct {
	PlacementShare float64 `json:"placement_share" doc:"What admitting all that fits, with the policy's placement, gains."`
	AdmissionShare float64 `json:"admission_share" doc:"The rest, which comes of whom the policy admits and evicts."`
}
