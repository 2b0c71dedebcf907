// Package export writes a policy as an expression in CEL, the Common Expression Language,
// so that another scheduler can decide as usher would.
package export

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/fault"
)

// Rule is a policy for another scheduler.
type Rule struct {
	Kind string `json:"kind"`
	// Expression is true where a request that fits is to be admitted.
	Expression string     `json:"expression"`
	Variables  []Variable `json:"variables"`
	// Placement is the rule that the policy was trained under.
	Placement place.Rule `json:"placement"`
	// Shapes has the demand, by resource, of each shape whose slots are counted.
	Shapes map[string]map[string]float64 `json:"shapes,omitempty"`
	// LifetimeHours is by type, for the variable booked.
	LifetimeHours map[string]float64 `json:"lifetime_hours,omitempty"`
	// StayExponent is for the variable declared_power.
	StayExponent float64 `json:"stay_exponent,omitempty"`
	// Evicts is true of a policy that was trained where requests evict.
	Evicts bool `json:"evicts,omitempty"`
	// Terms are those that the policy was trained under. The expression does not keep them.
	Terms *policyfile.Terms `json:"trained_under,omitempty"`
}

// CEL translates the rule of a policy file.
func CEL(f *policyfile.File) (*Rule, error) {
	w := &writer{resources: f.Scenario.Cluster.Resources, Rule: Rule{Kind: f.Kind(), Variables: []Variable{}, Terms: f.Terms}}
	switch rule := f.Rule.(type) {
	case *policy.AdmitAll, *policy.Ordered:
		w.Expression = "true"
	case *policy.Threshold:
		w.Expression = w.threshold(rule)
	case *policy.Tree:
		w.Expression = w.tree(rule)
	case *policy.Reserve:
		w.Expression, w.Evicts = w.reserve(rule), rule.Eviction != nil
	default:
		return nil, fault.At(f.Name, 0, "holds a policy of the kind "+f.Kind()+", which cannot be written as an expression",
			"train one with --method threshold or --method tree")
	}
	w.Evicts = w.Evicts || workload.Evicts(f.Scenario.Types)
	w.Placement = f.Rule.New().Needs().Placement
	return &w.Rule, nil
}

// Text returns the expression under comments that explain it. The whole is valid CEL.
func (r *Rule) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "// An usher policy of the kind %s: true admits a request that fits, and false refuses it.\n", r.Kind)
	fmt.Fprintf(&text, "// It was trained under %s placement.\n", r.Placement)
	if r.Evicts {
		text.WriteString("// It was trained where requests evict. The expression does not say whether one without room should evict, or whom.\n")
	}
	if r.Terms != nil {
		text.WriteString("// It was trained under promises, penalties or headroom, which this expression does not enforce.\n")
	}
	for _, v := range r.Variables {
		fmt.Fprintf(&text, "//\n// %s: %s", v.Name, v.Type)
		if len(v.Keys) > 0 {
			fmt.Fprintf(&text, ", with the keys %s", strings.Join(each(v.Keys, quote), ", "))
		}
		if v.Length > 0 {
			fmt.Fprintf(&text, ", of length %d or more", v.Length)
		}
		fmt.Fprintf(&text, "\n//   %s\n", v.Meaning)
		if v.Name == pricePerHour.Name && r.Terms != nil && len(r.Terms.PenaltyPerHour) > 0 {
			fmt.Fprintf(&text, "//   Add its type's penalty, as training did: %s\n", inline(entries(r.Terms.PenaltyPerHour, number)))
		}
	}
	if r.Shapes != nil {
		text.WriteString("//\n// Shapes:\n")
		for _, entry := range entries(r.Shapes, func(shape map[string]float64) string { return inline(entries(shape, number)) }) {
			fmt.Fprintf(&text, "//   %s\n", entry)
		}
	}
	if r.LifetimeHours != nil {
		fmt.Fprintf(&text, "//\n// Lifetimes in hours: %s\n", inline(entries(r.LifetimeHours, number)))
	}
	if r.StayExponent != 0 {
		fmt.Fprintf(&text, "//\n// Stay exponent: %s\n", number(r.StayExponent))
	}
	return text.String() + r.Expression + "\n"
}
