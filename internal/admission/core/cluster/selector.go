package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// Selector says which nodes a request accepts. A nil Selector accepts all.
type Selector struct {
	text    string
	clauses []clause
	accepts func(labels map[string]string) bool // a foreign selector has this in place of clauses
}

// ForeignSelector returns a selector by another scheduler's rules, which ParseSelector could not express.
// Those with the same description must accept the same nodes.
func ForeignSelector(description string, accepts func(labels map[string]string) bool) *Selector {
	return &Selector{text: description, accepts: accepts}
}

// A clause holds where the label has one of the values. A negated one holds everywhere else,
// also where the label is missing, as in Kubernetes.
type clause struct {
	label   string
	values  []string
	negated bool
}

// ParseSelector reads "zone!=a,model=V100|A100": each label must have one of its values, or after != none of them.
// Blank text gives nil.
func ParseSelector(text string) (*Selector, error) {
	var clauses []clause
	for part := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		label, choices, found := strings.Cut(part, "=")
		label, negated := strings.CutSuffix(label, "!")
		label = strings.TrimSpace(label)
		if !found || label == "" || strings.HasSuffix(label, "!") || strings.Contains(choices, "=") {
			return nil, fmt.Errorf("selector clause %q is not LABEL=VALUE, LABEL=VALUE|VALUE or LABEL!=VALUE", part)
		}
		values := strings.Split(choices, "|")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		clauses = append(clauses, clause{label, values, negated})
	}
	if clauses == nil {
		return nil, nil
	}
	return &Selector{text: spell(clauses), clauses: clauses}, nil
}

// Matches reports whether a node with these labels is acceptable.
func (s *Selector) Matches(labels map[string]string) bool {
	return s == nil || s.allHold(labels)
}

func (s *Selector) allHold(labels map[string]string) bool {
	if s.accepts != nil {
		return s.accepts(labels)
	}
	for _, c := range s.clauses {
		value, found := labels[c.label]
		if listed := found && slices.Contains(c.values, value); listed == c.negated {
			return false
		}
	}
	return true
}

// String returns the form that ParseSelector reads, or the description of a foreign selector.
func (s *Selector) String() string {
	if s == nil {
		return ""
	}
	return s.text
}

func spell(clauses []clause) string {
	parts := make([]string, len(clauses))
	for i, c := range clauses {
		operator := "="
		if c.negated {
			operator = "!="
		}
		parts[i] = c.label + operator + strings.Join(c.values, "|")
	}
	return strings.Join(parts, ",")
}
