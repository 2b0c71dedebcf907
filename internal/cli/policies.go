package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/study"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

var placementUsage = "the policy's placement `RULE`: " + strings.Join(place.RuleNames(), ", ") +
	"; on a cluster with devices, auto defaults to " + place.LeastStranding.String()

// policyFlags steer a policy, for every command that runs one. A command registers those that it heeds.
type policyFlags struct {
	settings                    *study.Settings
	policy, patience, objective string
	nodes                       int
	costs                       bool
}

// register adds the flags that all those commands have, and binds them to settings.
func (f *policyFlags) register(cmd *cobra.Command, settings *study.Settings) {
	f.settings = settings
	cmd.Flags().TextVar(&settings.Placement, "placement", place.MostUtilised, placementUsage)
	cmd.Flags().Uint64Var((*uint64)(&settings.Seed), "seed", 1, "the random `SEED`")
	cmd.Flags().StringVar(&f.patience, "patience", "", "queue requests that find no room for up to this `DURATION`, or forever, unless they set their own patience")
}

// registerOffline is register for a command that runs no service.
func (f *policyFlags) registerOffline(cmd *cobra.Command, settings *study.Settings, nodesUsage string) {
	f.register(cmd, settings)
	cmd.Flags().IntVar(&f.nodes, "nodes", 0, nodesUsage)
	cmd.Flags().BoolVar(&settings.KnownLifetimes, "known-lifetimes", false, "let the policy see each lifetime at arrival")
}

func (f *policyFlags) policyFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.policy, "policy", choice.Auto, "the `POLICY` to run: "+choice.Names())
}

func (f *policyFlags) objectiveFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.objective, "objective", "revenue", "the `AIM` of the queue's order: "+choice.Objectives())
}

func (f *policyFlags) costsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.costs, "promise-costs", false, "measure what each promise costs, by running again without it and with other limits (default: with --report)")
}

func (f *policyFlags) costing(cmd *cobra.Command) study.Costing {
	switch {
	case f.costs:
		return study.CostsAsked
	case !cmd.Flags().Changed("promise-costs") && cmd.Flag("report").Value.String() != "":
		return study.CostsIfAny
	}
	return study.NoCosts
}

// parse completes the settings.
func (f *policyFlags) parse(cmd *cobra.Command) (err error) {
	s := f.settings
	s.Log, s.PlacementGiven = cmd.ErrOrStderr(), cmd.Flags().Changed("placement")
	if cmd.Flags().Changed("nodes") {
		s.Nodes = &f.nodes
	}
	if f.patience != "" {
		if s.Patience, err = units.Patience(f.patience); err != nil {
			return fault.Usage("--patience "+spelling.Quote(f.patience)+" is not a duration of 0 or more", "write it as 30m, 2h or forever")
		}
	}
	s.Objective, err = choice.Objective(f.objective)
	return err
}

// onePolicyFile checks the arguments of a command that takes a policy file alone.
func onePolicyFile(trainFlags string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || !choice.IsFile(args[0]) {
			return fault.Usage(cmd.Name()+" takes one policy file", "write one with: usher train SCENARIO "+trainFlags)
		}
		return nil
	}
}

func readPolicyFile(cmd *cobra.Command, path string) (*policyfile.File, error) {
	return await(cmd, func() (*policyfile.File, error) { return policyfile.Load(path) })
}
