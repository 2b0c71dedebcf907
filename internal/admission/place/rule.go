package place

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
)

// Rule picks among the nodes that have room. Ties go to the lowest node.
type Rule uint8

// The placement rules of Feldman et al., §4, the spreading one that they beat, and two for devices.
const (
	MostUtilised Rule = iota
	FirstFit
	RoundRobin
	LeastUtilised
	// BestFit leaves least free, each resource counted as a share of the largest node's.
	BestFit
	// LeastStranding keeps devices usable; see strand.go. Without devices it is MostUtilised.
	LeastStranding
)

// Suited returns the rule that auto places by, unless it is told another.
func Suited(spec *cluster.Spec) Rule {
	if slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return len(p.Devices) > 0 }) {
		return LeastStranding
	}
	return MostUtilised
}

var ruleNames = []string{"most-utilised", "first-fit", "round-robin", "least-utilised", "best-fit", "least-stranding"}

// RuleNames lists the rules as users spell them.
func RuleNames() []string { return slices.Clone(ruleNames) }

func (r Rule) String() string { return ruleNames[r] }

// MarshalText writes the rule's name.
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a rule's name, in British or American spelling.
func (r *Rule) UnmarshalText(text []byte) error {
	i := slices.Index(ruleNames, strings.Replace(strings.ToLower(string(text)), "ized", "ised", 1))
	if i < 0 {
		return fmt.Errorf("no placement rule %q; use %s", text, strings.Join(ruleNames, ", "))
	}
	*r = Rule(i)
	return nil
}
