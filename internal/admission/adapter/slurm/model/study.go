package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// LeastStudied is how many jobs must have ended before there is a study.
const LeastStudied = 20

// A Study replays a site's recent jobs through a model of its scheduler, with and without usher's factors.
// It is not safe for concurrent use.
type Study struct {
	Settings
	spec      *cluster.Spec
	scheduler queue.Slurm
	jobs      []pastJob // in order of arrival
	ended     int
	typical   order.Typical
}

// Settings is how usher runs.
type Settings struct {
	Cap      int64
	Interval cluster.Millis
	Seed     numeric.Seed
}

// A pastJob arrives when it became eligible, since a replay has no holds or dependencies.
type pastJob struct {
	request                 *cluster.Request
	arrival, wait, lifetime cluster.Millis
	// stillRuns is true where the lifetime is only what it has been so far. Such a job takes room, but is not measured.
	stillRuns bool
}

// NewStudy returns nil where too few of the jobs ran on nodes that the site still has.
func NewStudy(site *Site, history []commands.Job, settings Settings) *Study {
	s := &Study{Settings: settings, spec: site.Spec(inUse(history)), scheduler: *site.Settings.Scheduler()}
	s.spec.Site = site.Settings.Site(s.spec)
	translator := NewTranslator(site)
	for i := range history {
		j := &history[i]
		r := *translator.Request(j)
		if !slices.ContainsFunc(s.spec.Pools, func(p cluster.Pool) bool { return p.Accepts(&r) }) {
			continue
		}
		arrival := min(cmp.Or(max(j.Eligible, j.Submit), j.Start), j.Start)
		s.jobs = append(s.jobs, pastJob{&r, arrival, j.Start - arrival, j.End - j.Start, j.Phase == commands.Running})
	}
	slices.SortStableFunc(s.jobs, func(a, b pastJob) int { return cmp.Compare(a.arrival, b.arrival) })
	capacity := s.spec.Capacity()
	for _, j := range s.jobs {
		if !j.stillRuns {
			s.ended++
			s.typical.Add(j.request.ClusterShare(capacity), max(j.lifetime, cluster.Second))
		}
	}
	if s.ended < LeastStudied {
		return nil
	}
	return s
}

// inUse accepts the nodes that are open, and the closed ones that have run one of the jobs.
func inUse(history []commands.Job) func(*scontrol.Node) bool {
	lists, used := map[string]bool{}, map[string]bool{}
	for i := range history {
		lists[history[i].NodeList] = true
	}
	for list := range lists {
		names, _ := commands.ExpandHosts(list) // a list that cannot be read names none
		for _, name := range names {
			used[name] = true
		}
	}
	return func(n *scontrol.Node) bool { return n.Open || used[n.Name] }
}

// replay returns the waits of some jobs under a model of Slurm. Its predictor learns from the jobs as they run.
func (s *Study) replay(ctx context.Context, jobs []pastJob, slurm *queue.Slurm, o order.Order) *account.Breakdown {
	run := replay.New(scheduler.Config{Cluster: s.spec, Policy: &policy.Ordered{Order: o}, Discipline: slurm}, nil)
	waits := account.NewWaits(s.spec.Capacity())
	run.Observer = func(e *scheduler.Event, job *replay.Job) {
		if e.Kind == scheduler.Started && !jobs[job.Row].stillRuns {
			waits.Start(e.Request, e.At-e.Arrival, job.Lifetime)
		}
	}
	for i := 0; i < len(jobs) && ctx.Err() == nil; i++ {
		run.PassTo(jobs[i].arrival)
		run.Arrive(jobs[i].arrival, jobs[i].request, replay.Job{Lifetime: max(jobs[i].lifetime, 1), Row: i}, false)
	}
	for run.Waiting() > 0 && run.NextAt() < cluster.Forever && ctx.Err() == nil {
		run.Step()
	}
	return waits.Breakdown()
}

// versions returns the history several times over, since a queue is chaotic and one replay says little. Each arrival and
// each end is moved by under a second. Slurm records whole seconds, so each version is as true as the history itself.
func (s *Study) versions() [][]pastJob {
	random := s.Seed.Named("prediction").Random()
	fraction := func() cluster.Millis { return cluster.Millis(random.Int64N(int64(cluster.Second))) }
	const enoughJobs, fewest, most = 6000, 3, 8
	versions := make([][]pastJob, min(max(enoughJobs/len(s.jobs), fewest), most))
	for v := range versions {
		jobs := slices.Clone(s.jobs)
		for i := range jobs {
			jobs[i].arrival += fraction()
			jobs[i].lifetime += fraction() - cluster.Second/2
		}
		slices.SortStableFunc(jobs, func(a, b pastJob) int { return cmp.Compare(a.arrival, b.arrival) })
		versions[v] = jobs
	}
	return versions
}

// meanWaits returns the mean over the versions.
func (s *Study) meanWaits(ctx context.Context, versions [][]pastJob, slurm *queue.Slurm, o order.Order) (mean view.SlurmWaits) {
	for _, jobs := range versions {
		w, n := summary(s.replay(ctx, jobs, slurm, o)), float64(len(versions))
		mean.MeanSlowdown += w.MeanSlowdown / n
		mean.MeanSec += w.MeanSec / n
		mean.WideP99Sec += w.WideP99Sec / n
	}
	return mean
}

func summary(b *account.Breakdown) view.SlurmWaits {
	return view.SlurmWaits{MeanSlowdown: max(b.MeanSlowdown, 1), MeanSec: b.MeanSec, WideP99Sec: b.Widest.P99Sec}
}

// Predict fits an order's due time and its bound of width to this site, and returns it with what it would change.
func (s *Study) Predict(ctx context.Context, o order.Order) (order.Order, *view.SlurmPrediction) {
	versions := s.versions()
	p := &view.SlurmPrediction{Jobs: s.ended, From: view.Time(s.jobs[0].arrival), Alone: s.meanWaits(ctx, versions, &s.scheduler, o)}
	o.WideShare = s.wideShare()
	o.DueMillis = o.DueFor(s.typical.Lifetime(), cluster.Millis(p.Alone.WideP99Sec*float64(cluster.Second)))
	p.WithUsher = s.meanWaits(ctx, versions, s.steered(), o)
	p.SlowdownChange = p.WithUsher.MeanSlowdown/p.Alone.MeanSlowdown - 1
	recorded := account.NewWaits(s.spec.Capacity())
	for _, j := range s.jobs {
		if !j.stillRuns {
			recorded.Start(j.request, j.wait, j.lifetime)
		}
	}
	p.Recorded = summary(recorded.Breakdown())
	return o, p
}

// wideShare counts a little more than the widest tenth as wide, since where that tenth begins drifts.
func (s *Study) wideShare() float64 {
	widths, capacity := make([]float64, len(s.jobs)), s.spec.Capacity()
	for i, j := range s.jobs {
		widths[i] = widthOf(j.request, capacity)
	}
	slices.Sort(widths)
	return min(widths[len(widths)*88/100], 1)
}
