// Package choice finds the policy that a user has named: auto, a preset, a baseline or a file.
package choice

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// The policies that every command knows.
const (
	AdmitAll = "admit-all"
	Auto     = "auto"
)

// A Policy is a rule, and how it is to be run.
type Policy struct {
	Name string           // for reports
	Rule policy.Rule      // nil for one that Learns, until it is trained
	File *policyfile.File // nil unless it came from one
	// Learns is true of auto, which places by Placement.
	Learns    bool
	Placement place.Rule
	// IsBaseline is true of one that admits all that fits, and is not held to the terms.
	IsBaseline bool
	Discipline queue.Discipline
	// Scenario has its resources in the order that the rule expects.
	Scenario *workload.Scenario
}

// Baseline returns admit-all, which every policy is compared with.
func Baseline(s *workload.Scenario) Policy {
	return Policy{Name: AdmitAll, Rule: &policy.AdmitAll{}, IsBaseline: true, Discipline: queue.EASY, Scenario: s}
}

// Fixed returns the policy in the form that the live service keeps, or nil for one that learns.
func (p *Policy) Fixed() *policyfile.File {
	if p.Learns || p.File != nil {
		return p.File
	}
	kind := policy.KindOf(p.Rule).Name
	training := policyfile.Training{Method: kind, Options: policyfile.Options{Placement: p.Placement}}
	return &policyfile.File{Name: kind, Training: training, Scenario: p.Scenario, Rule: p.Rule}
}

// Notices says how the scenario differs from the one that the policy's file was trained for.
func (p *Policy) Notices() []string {
	if p.File == nil {
		return nil
	}
	return p.File.ScenarioNotices(p.Scenario)
}

// Settings are what a user has asked of every policy that they name.
type Settings struct {
	Placement      place.Rule
	PlacementGiven bool
	Objective      queue.Discipline // serves those who wait, except under a baseline
}

// AutoPlacement returns the rule that auto places by: the one given, or else the one that suits the cluster.
func (s Settings) AutoPlacement(spec *cluster.Spec) place.Rule {
	if s.PlacementGiven {
		return s.Placement
	}
	return place.Suited(spec)
}

// CheckPlacement refuses a placement that none of the policies would follow.
func (s Settings) CheckPlacement(names ...string) error {
	if s.PlacementGiven && !slices.ContainsFunc(names, func(name string) bool { return !IsFile(name) }) {
		return fault.Usage("a policy file brings its own placement", "drop --placement here, and give it to usher train")
	}
	return nil
}

// Choose finds the policy of that name, and checks that it fits the scenario.
// The scenario is nil where nodes and types come and go, as under Kubernetes.
func (s Settings) Choose(name string, scenario *workload.Scenario) (Policy, error) {
	baseline := baselineNamed(name)
	p := Policy{Name: name, Placement: s.Placement, IsBaseline: baseline != nil, Discipline: cmp.Or(baseline, s.Objective), Scenario: scenario}
	switch {
	case name == Auto && scenario != nil:
		p.Placement = s.AutoPlacement(scenario.Cluster)
	case name == AdmitAll && p.Placement != place.MostUtilised:
		p.Name = p.Placement.String()
	}
	switch {
	case IsFile(name):
		err := p.load()
		return p, err
	case p.IsBaseline:
		p.Rule = &policy.AdmitAll{Placement: p.Placement}
	case name == Auto:
		p.Learns = true
	default:
		p.Rule = policy.KindNamed(name).Preset(p.Placement)
	}
	return p, nil
}

func (p *Policy) load() (err error) {
	if _, err := os.Stat(p.Name); errors.Is(err, os.ErrNotExist) && p.Name != "-" {
		fix := "use " + Names()
		if slices.Contains(train.Names(), p.Name) {
			fix = "write one first: usher train SCENARIO --method " + p.Name + " --out FILE"
		}
		return fault.Usage("there is no policy "+spelling.Quote(p.Name), fix)
	}
	if p.File, err = policyfile.Load(p.Name); err != nil {
		return err
	}
	p.Rule = p.File.Rule
	if p.Scenario != nil {
		p.Scenario, err = p.File.Fit(p.Scenario)
	} else if !p.File.General() {
		err = fault.At(p.Name, 0, "knows only the nodes and types that it was trained for, and a cluster's come and go",
			"use --policy auto, or a file of the kind reserve, which usher train writes for a cluster too large to solve exactly")
	}
	return err
}
