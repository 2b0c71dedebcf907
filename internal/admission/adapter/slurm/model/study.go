package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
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
	traits    map[*cluster.Request]Traits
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
	ended, capacity := 0, s.spec.Capacity()
	for _, j := range s.jobs {
		if !j.stillRuns {
			ended++
			s.typical.Add(j.request.ClusterShare(capacity), max(j.lifetime, cluster.Second))
		}
	}
	if ended < LeastStudied {
		return nil
	}
	s.predictLifetimes()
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

// predictLifetimes gives each job the traits that usher would have seen at its arrival: from the runs before then, and no others.
func (s *Study) predictLifetimes() {
	type step struct {
		at        cluster.Millis
		job, kind int
	}
	const arrives, starts, ends = 0, 1, 2
	steps := make([]step, 0, 3*len(s.jobs))
	for i, j := range s.jobs {
		steps = append(steps, step{j.arrival, i, arrives}, step{j.arrival + j.wait, i, starts})
		if !j.stillRuns {
			steps = append(steps, step{j.arrival + j.wait + j.lifetime, i, ends})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.at, b.at), a.kind-b.kind) })
	var predictor lifetime.Predictor
	capacity := s.spec.Capacity()
	s.traits = make(map[*cluster.Request]Traits, len(s.jobs))
	for _, step := range steps {
		switch r := s.jobs[step.job].request; step.kind {
		case arrives:
			predicted := predictor.Predict(step.at, r)
			s.traits[r] = traitsOf(r, capacity, &predicted)
		case starts:
			predictor.Started(step.job, r, step.at)
		case ends:
			predictor.Ended(step.job, step.at)
		}
	}
}

// replay returns the waits of some jobs under Slurm with the factors of a ranking, or alone if that is nil.
func (s *Study) replay(ctx context.Context, jobs []pastJob, ranking *Ranking) *account.Breakdown {
	slurm := s.scheduler
	if ranking != nil {
		slurm.SiteFactorPeriod = s.Interval
		slurm.SiteFactor = func(now cluster.Millis, e *queue.Entry, _ *queue.Queue) float64 {
			if now-e.Arrival < s.Interval {
				return 0 // usher has yet to see it
			}
			return float64(factors.Level(ranking.Share(s.traits[e.Request], now-e.Arrival), s.Cap))
		}
	}
	run := replay.New(scheduler.Config{Cluster: s.spec, Policy: policy.AdmitAll{}, Discipline: &slurm}, nil)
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

// versions returns the history several times over, with each job's arrival moved. A queue is chaotic, so one replay says
// little, the less the shorter it is.
func (s *Study) versions(move func(version int, j *pastJob) cluster.Millis) [][]pastJob {
	const enoughJobs, fewest, most = 6000, 3, 8
	versions := make([][]pastJob, min(max(enoughJobs/len(s.jobs), fewest), most))
	for v := range versions {
		jobs := slices.Clone(s.jobs)
		for i := range jobs {
			jobs[i].arrival = move(v, &jobs[i])
		}
		slices.SortStableFunc(jobs, func(a, b pastJob) int { return cmp.Compare(a.arrival, b.arrival) })
		versions[v] = jobs
	}
	return versions
}

// meanWaits returns the mean over the versions.
func (s *Study) meanWaits(ctx context.Context, versions [][]pastJob, ranking *Ranking) (mean view.SlurmWaits) {
	for _, jobs := range versions {
		w, n := summary(s.replay(ctx, jobs, ranking)), float64(len(versions))
		mean.MeanSlowdown += w.MeanSlowdown / n
		mean.MeanSec += w.MeanSec / n
		mean.WideP99Sec += w.WideP99Sec / n
	}
	return mean
}

func summary(b *account.Breakdown) view.SlurmWaits {
	return view.SlurmWaits{MeanSlowdown: max(b.MeanSlowdown, 1), MeanSec: b.MeanSec, WideP99Sec: b.Widest.P99Sec}
}

// Predict returns the ranking that a boost gives on this site, and what that would change.
func (s *Study) Predict(ctx context.Context, boost Boost) (Ranking, *view.SlurmPrediction) {
	random := s.Seed.Named("prediction").Random()
	// Slurm records whole seconds, so each of these versions is as true as the history itself.
	versions := s.versions(func(_ int, j *pastJob) cluster.Millis {
		return j.arrival + cluster.Millis(random.Int64N(int64(cluster.Second)))
	})
	p := &view.SlurmPrediction{From: view.Time(s.jobs[0].arrival), Alone: s.meanWaits(ctx, versions, nil)}
	ranking := s.fit(boost, p.Alone)
	p.WithUsher = s.meanWaits(ctx, versions, &ranking)
	p.SlowdownChange = p.WithUsher.MeanSlowdown/p.Alone.MeanSlowdown - 1
	recorded := account.NewWaits(s.spec.Capacity())
	for _, j := range s.jobs {
		if !j.stillRuns {
			recorded.Start(j.request, j.wait, j.lifetime)
			p.Jobs++
		}
	}
	p.Recorded = summary(recorded.Breakdown())
	return ranking, p
}

func (s *Study) fit(boost Boost, alone view.SlurmWaits) Ranking {
	traits := make([]Traits, len(s.jobs))
	for i, j := range s.jobs {
		traits[i] = s.traits[j.request]
	}
	return boost.Fit(traits, s.typical.Lifetime(), cluster.Millis(alone.WideP99Sec*float64(cluster.Second)))
}
