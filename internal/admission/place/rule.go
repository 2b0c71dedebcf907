package place

import (
	"fmt"
	"slices"
	"strings"
)

// Rule picks among the nodes that have room. Ties go to the lowest node.
type Rule uint8

// The placement rules of Feldman et al., §4, and the spreading one that they beat.
const (
	MostUtilised Rule = iota
	FirstFit
	RoundRobin
	LeastUtilised
)

var ruleNames = []string{"most-utilised", "first-fit", "round-robin", "least-utilised"}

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
