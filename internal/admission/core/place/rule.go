package place

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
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

// rules defines each Rule, in the order of the constants. A new one takes a file with its finder,
// and a line at the end. A name, once released, is a promise.
var rules = []definition{
	{name: "most-utilised", packs: true},
	{name: "first-fit", packs: true},
	{name: "round-robin", find: (*Fleet).findInTurn},
	{name: "least-utilised"},
	{name: "best-fit", packs: true},
	{name: "least-stranding", find: (*Fleet).findLeastStranding},
}

type definition struct {
	name string
	// find is nil for a rule that takes the first node in the order of the index; see pool.insert.
	find finder
	// packs is true of a rule that goes on picking a node until that is full.
	packs bool
}

func (f *Fleet) packs() bool { return rules[f.rule].packs }

// A finder does the work of Fleet.Find. It must return None only where no node fits.
type finder func(f *Fleet, demand cluster.Vector, selector *cluster.Selector, previous NodeID) NodeID

// RuleNames lists the rules as users spell them.
func RuleNames() []string {
	names := make([]string, len(rules))
	for i := range rules {
		names[i] = rules[i].name
	}
	return names
}

func (r Rule) String() string { return rules[r].name }

// MarshalText writes the rule's name.
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a rule's name, in British or American spelling.
func (r *Rule) UnmarshalText(text []byte) error {
	i := slices.Index(RuleNames(), strings.Replace(strings.ToLower(string(text)), "ized", "ised", 1))
	if i < 0 {
		return fmt.Errorf("no placement rule %q; use %s", text, strings.Join(RuleNames(), ", "))
	}
	*r = Rule(i)
	return nil
}
