package study

import (
	"context"
	"time"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/progress"
	"github.com/usher/usher/internal/spelling"
)

// A user who is out of time gets a rough measurement, or none where even that takes too long.
const (
	briefEvents = 2_000_000
	briefTime   = 2 * time.Second
)

// Train learns a policy for the file of that name and, as far as time allows, measures it.
func (m *Simulator) Train(ctx context.Context, s *workload.Scenario, job train.Job, name string) (report.Training, error) {
	started := time.Now()
	trained, err := m.train(ctx, s, job)
	if err != nil {
		return report.Training{}, err
	}
	result := report.Training{File: &policyfile.File{Name: name, Scenario: s, Rule: trained.Rule, Training: policyfile.Training{
		Method: trained.Method, Seed: m.Seed, CutShort: trained.CutShort, Terms: policyfile.TermsOf(s),
		Options: policyfile.Options{
			Placement: trained.Placement, Budget: trained.Budget, Variant: trained.Variant,
			Features: trained.Features, Discount: trained.Discount, Rank: trained.Rank,
		},
	}}}
	if job.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, started.Add(job.TimeLimit))
		defer cancel()
	}
	if c := m.measureInTime(ctx, job.Method, choice.Baseline(s), choice.Policy{Rule: trained.Rule, Scenario: s}); c != nil {
		outcome := &c.Policies[1]
		result.File.Measured = &policyfile.Measured{
			Revenue: outcome.Revenue, AdmitAll: c.Policies[0].Revenue, OverAdmitAll: outcome.OverFirst, UpperBound: c.UpperBound,
			Evicted: outcome.Evicted, AdmitAllEvicted: c.Policies[0].Evicted,
		}
		result.Simulation = &report.Simulation{Comparison: c, Name: trained.Method}
	}
	return result, nil
}

// train runs a job with the seed and the placement of the settings.
func (m *Simulator) train(ctx context.Context, s *workload.Scenario, job train.Job) (*train.Result, error) {
	job.Placement, job.Seed = m.Placement, m.Seed
	if spelling.Fold(job.Method) == choice.Auto {
		job.Placement = m.AutoPlacement(s.Cluster)
	}
	m.notify(train.Notices(job.Method, s)...)
	line := progress.New(m.Log, "training "+job.Method)
	defer line.Done()
	job.Progress = line.Share
	return train.Run(ctx, s, job)
}

// measureInTime measures in full unless ctx ends first, and then briefly.
// It returns nil where there is no time for that either.
func (m *Simulator) measureInTime(ctx context.Context, method string, policies ...choice.Policy) *sim.Comparison {
	options := m.options()
	if c, err := m.measure(ctx, policies, options); err == nil {
		m.notify(report.Simulation{Comparison: c, Name: method}.Warnings()...)
		return c
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefTime)
	defer cancel()
	options.MaxEvents = min(options.MaxEvents, briefEvents)
	c, err := m.measure(ctx, policies, options)
	if err != nil {
		return nil
	}
	m.notify("There was time only for a rough measurement; usher simulate --policy FILE makes a full one.")
	return c
}
