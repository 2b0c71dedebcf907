package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// Selector says which nodes a request accepts. A nil Selector accepts all.
type Selector struct {
	terms []term
	// A foreign selector has these in the place of terms.
	description string
	accepts     func(labels map[string]string) bool
}

// ForeignSelector returns a selector by another scheduler's rules, which ParseSelector could not express.
// Those with the same description must accept the same nodes.
func ForeignSelector(description string, accepts func(labels map[string]string) bool) *Selector {
	return &Selector{description: description, accepts: accepts}
}

// A term holds where the label has one of the values.
type term struct {
	label  string
	values []string
}

// ParseSelector reads "zone=a,model=V100|A100": each label must have one of its values.
// Blank text gives nil.
func ParseSelector(text string) (*Selector, error) {
	var terms []term
	for part := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		label, choices, found := strings.Cut(part, "=")
		label = strings.TrimSpace(label)
		if !found || label == "" || strings.HasSuffix(label, "!") || strings.Contains(choices, "=") {
			return nil, fmt.Errorf("selector term %q is not LABEL=VALUE or LABEL=VALUE|VALUE", part)
		}
		values := strings.Split(choices, "|")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		terms = append(terms, term{label, values})
	}
	if terms == nil {
		return nil, nil
	}
	return &Selector{terms: terms}, nil
}

// Matches reports whether a node with these labels is acceptable.
func (s *Selector) Matches(labels map[string]string) bool {
	return s == nil || s.allHold(labels)
}

func (s *Selector) allHold(labels map[string]string) bool {
	if s.accepts != nil {
		return s.accepts(labels)
	}
	for _, t := range s.terms {
		if value, found := labels[t.label]; !found || !slices.Contains(t.values, value) {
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
	if s.accepts != nil {
		return s.description
	}
	parts := make([]string, len(s.terms))
	for i, t := range s.terms {
		parts[i] = t.label + "=" + strings.Join(t.values, "|")
	}
	return strings.Join(parts, ",")
}
