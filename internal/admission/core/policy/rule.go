package policy

import (
	"github.com/usher/usher/internal/admission/core/cluster"
)

// Rule is a policy in the form that training gives and a policy file holds. It is plain data
// that encodes as JSON, names types by their text, and is never changed by running it.
type Rule interface {
	// New is the rule's Factory.
	New() Policy
	// Check says what is wrong with a rule that was read from a file, so that running it cannot panic.
	Check(s Subject) error
	// Describe puts the rule into words that an operator can check.
	Describe(s Subject) string
}

// Subject is what a Rule was trained for.
type Subject struct {
	Cluster *cluster.Spec
	// Types has one request of each type, in the scenario's order.
	Types []cluster.Request
}
