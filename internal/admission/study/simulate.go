package study

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/learn/tuning"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/progress"
)

// Simulator measures policies on a model of the demand.
type Simulator struct {
	Settings
	Load     float64 // multiplies the arrival rates
	Accuracy float64 // as in sim.Options
	// MaxEvents caps each policy's events. Prepare fills in the default for 0.
	MaxEvents int64
}

// Prepare returns the scenario as the settings change it, fit to be simulated. The name is for errors.
func (m *Simulator) Prepare(name string, s *workload.Scenario) (*workload.Scenario, error) {
	s, err := m.Resize(s, false)
	if err != nil {
		return nil, err
	}
	s = s.WithLoad(m.Load)
	m.adjustTypes(s)
	m.notify(EvictionNotices(s, nil)...)
	if sim.HasPatience(s.Types) {
		m.MaxEvents = cmp.Or(m.MaxEvents, sim.DefaultMaxWaitingEvents)
	}
	m.MaxEvents = cmp.Or(m.MaxEvents, sim.DefaultMaxEvents)
	if err := sim.Check(s, m.options()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if conflict := terms.Check(s); conflict != nil {
		return nil, fmt.Errorf("%s: %w", name, fault.Usage(page.Inert(conflict.Cause()), conflict.Fix()))
	}
	return s, nil
}

func (m *Simulator) options() sim.Options {
	return sim.Options{Seed: m.Seed, Accuracy: m.Accuracy, MaxEvents: m.MaxEvents}
}

// LineUp returns admit-all and then the other policies named, each once. It trains none of them,
// so that a file that does not fit is found before the long work.
func (m *Simulator) LineUp(s *workload.Scenario, names ...string) ([]choice.Policy, error) {
	if err := m.CheckPlacement(names...); err != nil {
		return nil, err
	}
	policies := []choice.Policy{choice.Baseline(s)}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		p, err := m.Choose(name, s)
		if err != nil {
			return nil, err
		}
		m.notify(p.Notices()...)
		if p.Name != choice.AdmitAll {
			policies = append(policies, p)
		}
	}
	m.noteIfNobodyWaits(sim.HasPatience(s.Types), names...)
	return policies, nil
}

// Compare measures a line-up.
func (m *Simulator) Compare(ctx context.Context, policies []choice.Policy) (result report.Comparison, err error) {
	for _, p := range policies {
		result.Names = append(result.Names, p.Name)
	}
	if err := m.trainAuto(ctx, policies, auto.DefaultBudget); err != nil {
		return result, err
	}
	result.Comparison, err = m.measure(ctx, policies, m.options())
	return result, err
}

// Simulate measures the last policy of a line-up. Where that aims at slowdown, first come, first served runs beside it.
func (m *Simulator) Simulate(ctx context.Context, policies []choice.Policy, costing Costing) (report.Simulation, error) {
	last := len(policies) - 1
	chosen := policies[last]
	if chosen.Discipline == queue.Slowdown {
		fcfs := policies[0]
		fcfs.Discipline = queue.FCFS
		policies = slices.Insert(policies, last, fcfs)
	}
	compared, err := m.Compare(ctx, policies)
	result := report.Simulation{Comparison: compared.Comparison, Name: chosen.Name}
	if err == nil && m.wantsCosts(costing, &chosen) {
		result.Costs, err = m.costs(ctx, chosen, result.Comparison)
	}
	return result, err
}

// trainAuto gives a rule to each of the policies that learns.
func (m *Simulator) trainAuto(ctx context.Context, policies []choice.Policy, budget float64) error {
	for i, p := range policies {
		switch {
		case p.Learns && p.Discipline.Rules().Predicts:
			tuned, err := tuning.OnScenario(ctx, p.Scenario, tuning.Config{Discipline: p.Discipline, Placement: p.Placement, Seed: m.Seed.Named("order")})
			if err != nil {
				return err
			}
			policies[i].Rule = &policy.Ordered{AdmitAll: policy.AdmitAll{Placement: p.Placement}, Order: tuned}
		case p.Learns:
			trained, err := m.train(ctx, p.Scenario, train.Job{Method: choice.Auto, Options: setup.Options{Budget: budget}})
			if err != nil {
				return err
			}
			policies[i].Rule = trained.Rule
		}
	}
	return ctx.Err()
}

// measure runs the policies on common random numbers, in the scenario of the first.
func (m *Simulator) measure(ctx context.Context, policies []choice.Policy, options sim.Options) (*sim.Comparison, error) {
	line := progress.New(m.Log, "simulating")
	defer line.Done()
	options.Progress = func(p sim.Progress) { line.Status(report.SimulationProgress(p)) }
	entrants := make([]sim.Entrant, len(policies))
	for i, p := range policies {
		entrants[i] = sim.Entrant{Policy: p.Rule.New, Discipline: p.Discipline, View: p.Scenario}
		if p.IsBaseline {
			entrants[i].Enforcement = terms.Observed
		}
	}
	return sim.Compare(ctx, policies[0].Scenario, entrants, options)
}

// costs measures the chosen policy under variants of the promises. A policy file stays as it is.
// auto is trained afresh on a smaller budget for each variant, and for the promises as they are.
func (m *Simulator) costs(ctx context.Context, chosen choice.Policy, measured *sim.Comparison) (*terms.Costs, error) {
	const budget, rougher = auto.DefaultBudget / 12, 2
	outcome := measured.Policies[len(measured.Policies)-1].Terms
	return terms.MeasureCosts(chosen.Scenario.Terms, outcome, func(variants []workload.Terms) ([]terms.Run, error) {
		policies := slices.Repeat([]choice.Policy{chosen}, len(variants))
		for i, variant := range variants {
			policies[i].Scenario = new(*chosen.Scenario)
			policies[i].Scenario.Terms = variant
		}
		if err := m.trainAuto(ctx, policies, budget); err != nil {
			return nil, err
		}
		options := m.options()
		options.Accuracy = rougher * measured.Accuracy
		c, err := m.measure(ctx, policies, options)
		if err != nil {
			return nil, err
		}
		runs := make([]terms.Run, len(policies))
		for i := range runs {
			o := &c.Policies[i]
			runs[i] = terms.Run{Revenue: o.Revenue.Mean - o.Terms.Penalties, Outcome: o.Terms, HalfWidth: new(c.NetDifference(i, 0).HalfWidth())}
			if bound := lp.NetBound(policies[i].Scenario); !bound.Infeasible {
				runs[i].Bound = new(bound.RevenuePerHour / float64(c.Scenario.Cluster.Nodes()))
			}
		}
		return runs, nil
	})
}
