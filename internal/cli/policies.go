package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

// The policies that need no file.
const (
	admitAll   = "admit-all"
	autoPolicy = "auto"
)

// policyFlags steer a policy, for every command that runs one.
type policyFlags struct {
	waitFlags
	placement            place.Rule
	seed                 numeric.Seed
	knownLifetimes, json bool
}

func (f *policyFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.TextVar(&f.placement, "placement", place.MostUtilised, placementUsage)
	flags.Uint64Var((*uint64)(&f.seed), "seed", 1, "the `SEED` of all that is random")
	flags.BoolVar(&f.knownLifetimes, "known-lifetimes", false, "let the policy see each lifetime at arrival")
	jsonFlag(cmd, &f.json)
}

// policyFlag adds --policy to a command.
func policyFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "policy", autoPolicy, "the `POLICY` to run: "+policyChoices())
}

// policyChoices says what a policy can be, for the help and for errors.
func policyChoices() string {
	return autoPolicy + ", " + strings.Join(policy.PresetNames(), ", ") + ", a file from usher train, or for those who wait, " + disciplineNames(true)
}

// A choice is a policy that the user named.
type choice struct {
	name string           // for reports
	rule policy.Rule      // nil for auto, until it is trained
	file *policyfile.File // nil unless it came from one
	// plain is true for admit-all, which as a baseline is not held to the terms.
	plain      bool
	discipline queue.Discipline
	// scenario has its resources in the order that the rule expects.
	scenario *workload.Scenario
}

func baseline(s *workload.Scenario) choice {
	return choice{name: admitAll, rule: &policy.AdmitAll{}, plain: true, discipline: baselineNamed(admitAll), scenario: s}
}

// entrant returns the policy as simulations run it.
func (c choice) entrant() sim.Entrant {
	e := sim.Entrant{Policy: c.rule.New, Discipline: c.discipline, View: c.scenario}
	if c.plain {
		e.Enforcement = terms.Observed
	}
	return e
}

// asFile returns a policy that needs no training in the form that the live service keeps.
func (c choice) asFile() *policyfile.File {
	kind := policy.KindOf(c.rule).Name
	training := policyfile.Training{Method: kind, Options: policyfile.Options{Placement: c.rule.New().Needs().Placement}}
	return &policyfile.File{Name: kind, Training: training, Scenario: c.scenario, Rule: c.rule}
}

func isFile(policyName string) bool {
	return !isBaseline(policyName) && policyName != autoPolicy && !slices.Contains(policy.PresetNames(), policyName)
}

// checkPlacement refuses a --placement that none of the policies would follow.
func checkPlacement(cmd *cobra.Command, names ...string) error {
	if cmd.Flags().Changed("placement") && !slices.ContainsFunc(names, func(name string) bool { return !isFile(name) }) {
		return fault.Usage("a policy file brings its own placement", "drop --placement here, and give it to usher train")
	}
	return nil
}

// named returns the choice of that name, with no scenario. Its rule is nil for a file, and for auto where that must learn.
func (f *policyFlags) named(name string, placement place.Rule) choice {
	c := choice{name: name, plain: isBaseline(name), discipline: f.disciplineOf(name)}
	if f.refusesNothing(name) {
		c.rule = &policy.AdmitAll{Placement: placement}
	} else if kind := policy.KindNamed(name); kind != nil && kind.Preset != nil {
		c.rule = kind.Preset(placement)
	}
	if name == admitAll && placement != place.MostUtilised {
		c.name = placement.String()
	}
	return c
}

// choose finds the policy of that name, and checks that it fits the scenario.
func (f *policyFlags) choose(cmd *cobra.Command, name string, s *workload.Scenario) (choice, error) {
	placement := f.placement
	if name == autoPolicy {
		placement = autoPlacement(cmd, placement, s)
	}
	c := f.named(name, placement)
	if c.scenario = s; !isFile(name) {
		return c, nil
	}
	var err error
	if c.file, err = findPolicyFile(cmd, name); err != nil {
		return c, err
	}
	c.rule = c.file.Rule
	c.scenario, err = c.file.Fit(s)
	return c, err
}
