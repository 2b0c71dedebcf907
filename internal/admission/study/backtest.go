package study

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/eventfile"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
)

// Backtest replays a trace under a policy and under admit-all.
type Backtest struct {
	Settings
	Policy choice.Policy
	// Trace must have been read for the Policy's scenario.
	Trace        *workload.Trace
	ArrivalScale float64
	// Events and TrainingDelay steer a policy that learns.
	Events        []workload.Event
	TrainingDelay time.Duration

	// Slurm is nil unless the site's settings are known.
	Slurm *scontrol.Settings
	// Estimates has each request told when it will start.
	Estimates bool

	Explain   []string  // the ids of the requests whose decisions to put into words
	Decisions io.Writer // may be nil
	// SavedPolicy, if set, receives the file of the policy that was live when a learner reached the end.
	SavedPolicy io.Writer

	learner *auto.Learner    // of the latest replay
	site    queue.Discipline // the site's own scheduler, where that is known
}

// Prepare adjusts the trace, checks that the policy fits it, and tells the user what may surprise them.
// The name is the one that the policy was chosen by.
func (b *Backtest) Prepare(name string) error {
	adjustments := backtest.Adjustments{Patience: b.Patience, ArrivalScale: b.ArrivalScale, KnownLifetimes: b.KnownLifetimes}
	if err := adjustments.Apply(b.Trace); err != nil {
		return err
	}
	if file := b.Policy.File; file != nil {
		if err := file.FitTrace(b.Trace); err != nil {
			return err
		}
		b.notify(file.TraceNotices(b.Trace, b.Policy.Scenario)...)
	}
	if !backtest.HasPatience(b.Trace) && (b.Estimates || b.Slurm != nil) {
		return fault.Usage("--estimates, --slurm-config and --sshare are about a queue, and no request has patience", "add --patience forever --objective slowdown")
	}
	if b.Slurm != nil {
		b.adoptSlurm()
	}
	b.assumeSlurmsDefaults()
	b.noteIfNobodyWaits(backtest.HasPatience(b.Trace), name)
	b.notify(EvictionNotices(b.Policy.Scenario, b.Trace)...)
	b.notify(TermsWarnings(b.Policy.Scenario)...)
	b.notify(SpellingNotices(b.Policy.Scenario.Cluster.Site, &b.Trace.Customers)...)
	eventfile.Spell(b.Events, b.Trace)
	b.notify(eventfile.Notices(b.Events, b.Trace, 7*cluster.Day)...)
	return nil
}

// adoptSlurm holds every policy to the site's shares and tiers, and makes fair-share the model of its scheduler.
func (b *Backtest) adoptSlurm() {
	scenario, spec := *b.Policy.Scenario, *b.Policy.Scenario.Cluster
	spec.Site = b.Slurm.Site(&spec)
	scenario.Cluster = &spec
	b.Policy.Scenario = &scenario
	b.Slurm.SetTiers(b.Trace)
	if model := b.Slurm.Scheduler(); model != nil {
		b.site = model
		if _, asked := b.Policy.Discipline.(*queue.Slurm); asked {
			b.Policy.Discipline = model
		}
	}
	b.notify(b.Slurm.Notices(b.Trace)...)
}

// assumeSlurmsDefaults keeps fair-share from inventing weights for a real site that gave neither settings nor shares.
func (b *Backtest) assumeSlurmsDefaults() {
	site := b.Policy.Scenario.Cluster.Site
	if b.Policy.Discipline == queue.FairShare && b.Trace.RecordsWaits && (site == nil || !site.Shared) {
		b.Policy.Discipline = queue.SlurmByArrival()
		b.notify("fair-share knows neither this site's settings nor its shares, so it goes by arrival, as Slurm does by default; " +
			"give --slurm-config and --sshare, or shares in the cluster file")
	}
}

// rivals returns the usual ones, and fair share where there are shares to heed, and no scheduler of the site's own that heeds them.
func (b *Backtest) rivals() []queue.Discipline {
	rivals := []queue.Discipline{queue.EASYSJBF, queue.WFP3}
	if site := b.Policy.Scenario.Cluster.Site; b.site == nil && site != nil && site.Shared {
		rivals = append(rivals, queue.FairShare)
	}
	return rivals
}

// Run replays the trace, and then again under variants of the promises for what they cost.
func (b *Backtest) Run(ctx context.Context, costing Costing) (report.Backtest, error) {
	promised := b.Policy.Scenario.Terms
	result, err := b.replay(ctx, "replaying", backtest.Options{
		Terms: promised, Explain: b.Explain, Decisions: b.Decisions, Site: b.site, Rivals: b.rivals(), Estimates: b.Estimates,
		Split: b.Trace.Priced || !backtest.HasPatience(b.Trace), // a queue without prices is judged by its waits
	})
	if err == nil && b.SavedPolicy != nil {
		err = b.savePolicy()
	}
	if err != nil || result.Requests == 0 || !b.wantsCosts(costing, &b.Policy) {
		return report.Backtest{Result: result}, err
	}
	result.PromiseCosts, err = terms.MeasureCosts(promised, result.Outcome.Outcome, func(variants []workload.Terms) (runs []terms.Run, err error) {
		for i, variant := range variants {
			replayed := result
			if i > 0 {
				label := fmt.Sprintf("costing the promises, replay %d of %d", i, len(variants)-1)
				if replayed, err = b.replay(ctx, label, backtest.Options{Terms: variant}); err != nil {
					return nil, err
				}
			}
			runs = append(runs, terms.Run{Revenue: replayed.Revenue - replayed.Penalties, Outcome: replayed.Outcome.Outcome})
		}
		return runs, nil
	})
	return report.Backtest{Result: result}, err
}

func (b *Backtest) savePolicy() error {
	file := policyfile.File{
		Training: policyfile.Training{Method: choice.Auto, Seed: b.Seed, Options: policyfile.Options{Placement: b.Policy.Placement}},
		Scenario: b.Policy.Scenario, Rule: b.learner.Live(),
	}
	data, err := file.Encode()
	if err != nil {
		return err
	}
	_, err = b.SavedPolicy.Write(data)
	return err
}

// replay completes the options with a fresh start for the policy, and runs it.
func (b *Backtest) replay(ctx context.Context, label string, o backtest.Options) (*backtest.Result, error) {
	p, line := &b.Policy, progress.New(b.Log, label)
	defer line.Done()
	o.Name, o.Discipline, o.Plain, o.Types = p.Name, p.Discipline, p.IsBaseline, p.Scenario.Types
	o.Seed, o.Progress = b.Seed, line.Share
	if p.Learns {
		learner := auto.NewLearner(backtest.AssumedTypes(p.Scenario, b.Trace.Dated), p.Placement, b.Seed)
		learner.Serving(p.Discipline, b.site)
		learner.SetEvents(b.Events)
		b.learner, o.Learner = learner, learner.Rehearse(cluster.Millis(b.TrainingDelay.Milliseconds()))
	} else {
		o.Policy = p.Rule.New
	}
	return backtest.Run(ctx, b.Trace, p.Scenario.Cluster, o)
}
