package view

import "time"

// Slurm is the state of usher slurm.
type Slurm struct {
	Version string `json:"version" doc:"Of Slurm."`
	Order   string `json:"order" doc:"How usher ranks the jobs that wait, in words."`
	Cap     int64  `json:"cap" doc:"The largest site factor that usher sets."`
	Factors int    `json:"factors" doc:"How many waiting jobs have a site factor from usher."`
	// NotEligible counts towards Status.Waiting.
	NotEligible int   `json:"not_eligible" doc:"The waiting jobs that are held, or wait for another job or a date. The ledger has them once they are eligible."`
	Writes      int64 `json:"writes" doc:"The updates sent to Slurm since usher started."`

	Reservations []SlurmReservation `json:"reservations,omitempty" doc:"Those that hold whole nodes, now or later."`
	Accounts     []SlurmAccount     `json:"accounts,omitempty" doc:"As sshare last gave them, each after its parent."`

	ReadAt      time.Time `json:"read_at" doc:"When the queue was last read."`
	Cycles      int64     `json:"cycles"`
	CycleSec    float64   `json:"cycle_seconds" doc:"How long the last cycle took."`
	IntervalSec float64   `json:"interval_seconds" doc:"From its start to that of the next."`
	Trouble     string    `json:"trouble,omitempty" doc:"Why the last cycle failed."`

	HistoryJobs int              `json:"history_jobs" doc:"The ended jobs that usher learns from."`
	StandsAside bool             `json:"stands_aside" doc:"True while usher sets no factors, or would set none, since they are predicted to do harm."`
	Prediction  *SlurmPrediction `json:"prediction,omitempty" doc:"Absent until enough jobs have ended."`
}

// SlurmReservation keeps nodes from other jobs than its own.
type SlurmReservation struct {
	Name  string    `json:"name"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Nodes int       `json:"nodes"`
}

// SlurmAccount is a node of Slurm's tree of shares.
type SlurmAccount struct {
	Name   string  `json:"name"`
	Parent string  `json:"parent,omitempty"`
	Shares float64 `json:"shares" doc:"Its weight among its siblings."`
	Usage  float64 `json:"usage" doc:"The decayed usage of its own users, in Slurm's billing units times seconds."`
}

// SlurmPrediction compares two simulations of Slurm's scheduler on the recent jobs.
type SlurmPrediction struct {
	Jobs int       `json:"jobs"`
	From time.Time `json:"from" doc:"The first job's arrival."`
	To   time.Time `json:"to" doc:"When the simulations were run."`

	SlowdownChange float64    `json:"slowdown_change_share" doc:"The change in the mean bounded slowdown, as a share of that of Slurm alone."`
	Alone          SlurmWaits `json:"slurm_alone"`
	WithUsher      SlurmWaits `json:"with_usher"`
	Recorded       SlurmWaits `json:"recorded" doc:"What really happened to the same jobs."`
}

// SlurmWaits sums up the waits of some jobs.
type SlurmWaits struct {
	MeanSlowdown float64 `json:"mean_bounded_slowdown"`
	MeanSec      float64 `json:"mean_seconds"`
	WideP99Sec   float64 `json:"widest_tenth_p99_seconds"`
}

// SlurmJob is what Slurm itself says of a job that waits.
type SlurmJob struct {
	Reason        string    `json:"reason"`
	ExpectedStart time.Time `json:"expected_start_at,omitzero" doc:"Slurm's own estimate, which takes each job to run for its whole time limit."`
	Priority      int64     `json:"priority"`
	SiteFactor    int64     `json:"site_factor" doc:"The part of the priority that is a site factor; 0 in shadow mode, which does not read it."`
}
