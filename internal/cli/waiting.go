package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// baselineNamed returns the discipline of a --policy that admits all that fits, or nil.
func baselineNamed(policyName string) queue.Discipline {
	if policyName == admitAll {
		return queue.EASY
	}
	if d := queue.Named(policyName); d != nil && d.Rules().Baseline {
		return d
	}
	return nil
}

func isBaseline(policyName string) bool { return baselineNamed(policyName) != nil }

// disciplineNames lists the baselines, or the objectives, as in "easy or fcfs".
func disciplineNames(baselines bool) string {
	var names []string
	for _, d := range queue.Disciplines {
		if d.Rules().Baseline == baselines {
			names = append(names, d.String())
		}
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// waitFlags say how requests wait. A command registers those that it heeds.
type waitFlags struct {
	patienceText, objectiveText string
	// These are set by parseWaiting.
	patience  cluster.Millis
	objective queue.Discipline
}

func (f *waitFlags) patienceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.patienceText, "patience", "", "let requests that give no patience wait for this `DURATION`, or forever")
}

func (f *waitFlags) objectiveFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.objectiveText, "objective", "revenue", "the `AIM` in serving those who wait: "+disciplineNames(false))
}

func (f *waitFlags) parseWaiting() (err error) {
	if f.patienceText != "" {
		if f.patience, err = units.Patience(f.patienceText); err != nil {
			return fault.Usage("--patience "+spelling.Quote(f.patienceText)+" is not a duration of 0 or more", "write it as 30m, 2h or forever")
		}
	}
	f.objective = queue.Named(cmp.Or(strings.ToLower(f.objectiveText), queue.Revenue.String()))
	if f.objective == nil || f.objective.Rules().Baseline {
		return fault.Usage("there is no objective "+spelling.Quote(f.objectiveText), "use "+disciplineNames(false))
	}
	return nil
}

func (f *waitFlags) disciplineOf(policyName string) queue.Discipline {
	return cmp.Or(baselineNamed(policyName), f.objective, queue.Revenue)
}

// refusesNothing is true also of auto where the aim is slowdown, as no refusal would serve that.
func (f *waitFlags) refusesNothing(policyName string) bool {
	return isBaseline(policyName) || policyName == autoPolicy && f.disciplineOf(policyName).Rules().OverrulesPolicy
}

// lendPatienceToTypes gives that of --patience to those that have none.
func (f *waitFlags) lendPatienceToTypes(types []workload.Type) {
	for i := range types {
		if r := &types[i].Request; r.Patience == 0 {
			r.Patience = f.patience
		}
	}
}

// noteIfNobodyWaits tells a user who has chosen how to serve a line that there will be none.
func (f *waitFlags) noteIfNobodyWaits(cmd *cobra.Command, somebodyWaits bool, policyNames ...string) {
	ordersLine := func(name string) bool { return isBaseline(name) && name != admitAll }
	if !somebodyWaits && (f.objective == queue.Slowdown || slices.ContainsFunc(policyNames, ordersLine)) {
		cmd.PrintErrln("notice: no request has patience, so nothing waits; add --patience forever")
	}
}

// withFCFS puts first come, first served before the last of a line-up that aims at slowdown.
func withFCFS(policies []choice) []choice {
	last := len(policies) - 1
	if policies[last].discipline != queue.Slowdown {
		return policies
	}
	fcfs := policies[0]
	fcfs.name, fcfs.discipline = queue.FCFS.String(), queue.FCFS
	return slices.Insert(policies, last, fcfs)
}
