package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// Slurm is the settings of a model of Slurm's scheduler: its multifactor priority, its main scheduler and its
// backfill scheduler. Shares, usage and their half-life are those of the cluster's Site.
// Sources: slurm.conf(5), and Slurm's guide to the Multifactor Priority Plugin.
type Slurm struct {
	// The PriorityWeight settings. With all at 0, as under priority/basic, the first to come goes first.
	AgeWeight, FairShareWeight, JobSizeWeight, PartitionWeight, QOSWeight float64
	// ResourceWeights is PriorityWeightTRES, by usher's names for the resources.
	ResourceWeights map[string]float64
	// PartitionFactors and QOSFactors are by name, and already normalised.
	PartitionFactors, QOSFactors map[string]float64
	// FavorSmall is PriorityFavorSmall, and SmallRelativeToTime the flag SMALL_RELATIVE_TO_TIME.
	FavorSmall, SmallRelativeToTime bool
	// MaxAge is PriorityMaxAge, and CalcPeriod is PriorityCalcPeriod.
	MaxAge, CalcPeriod cluster.Millis

	// QueueDepth is default_queue_depth.
	QueueDepth int
	// Backfill is false under sched/builtin. The rest are bf_interval, bf_window and bf_resolution.
	Backfill                                             bool
	BackfillInterval, BackfillWindow, BackfillResolution cluster.Millis
	// These are bf_max_job_test, bf_max_job_user and bf_max_job_part. The last two are 0 where there is no limit.
	MaxJobsTested, MaxJobsPerUser, MaxJobsPerPartition int

	// SiteFactor, if set, returns points to add to a request's priority. It may use predicted lifetimes.
	// It is asked when the request arrives, and then every SiteFactorPeriod, or at every event if that is 0.
	SiteFactor       func(now cluster.Millis, e *Entry, q *Queue) float64 `json:"-"`
	SiteFactorPeriod cluster.Millis
	// SiteFactorDelay is how long a new request goes without a site factor.
	SiteFactorDelay cluster.Millis
}

// SlurmDefaults returns Slurm's own defaults, under which the first to come goes first, with backfill.
func SlurmDefaults() *Slurm {
	return &Slurm{
		MaxAge: 7 * cluster.Day, CalcPeriod: 5 * cluster.Minute, QueueDepth: 100, Backfill: true,
		BackfillInterval: 30 * cluster.Second, BackfillWindow: cluster.Day, BackfillResolution: cluster.Minute, MaxJobsTested: 500,
	}
}

// SlurmByArrival is SlurmDefaults with backfill as frequent and as fine as Slurm allows.
// That makes it the stronger rival where a site's settings are not known, and suits jobs of any length.
func SlurmByArrival() *Slurm {
	s := SlurmDefaults()
	s.BackfillInterval, s.BackfillResolution = cluster.Second, cluster.Second
	return s
}

// FairShare adds the weights of the first example in Slurm's guide to multifactor priority.
var FairShare Discipline = func() *Slurm {
	s := SlurmByArrival()
	s.AgeWeight, s.FairShareWeight, s.JobSizeWeight, s.PartitionWeight, s.MaxAge = 1000, 10000, 1000, 1000, 14*cluster.Day
	return s
}()

// String implements Discipline.
func (*Slurm) String() string { return "fair-share" }

// Rules implements Discipline.
func (s *Slurm) Rules() Rules {
	return Rules{Baseline: true, TracksUsers: true, Predicts: s.SiteFactor != nil}
}

// Rank implements Discipline.
func (*Slurm) Rank(_ cluster.Millis, e *Entry, _ *Queue) float64 { return e.priority + e.siteFactor }

// GapRank implements Discipline.
func (s *Slurm) GapRank(now cluster.Millis, e *Entry, q *Queue) float64 { return s.Rank(now, e, q) }
