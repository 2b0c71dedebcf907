package spelling

import (
	"fmt"
	"slices"
	"strings"
)

// Names finds names whatever their letter case. Unlike Fold, it keeps hyphens and spaces, since rack1-11 is not rack11-1.
// Its zero value is empty.
type Names struct {
	byLowerCase map[string][]string
}

// Add makes a spelling known.
func (n *Names) Add(name string) {
	if n.byLowerCase == nil {
		n.byLowerCase = map[string][]string{}
	}
	if key := strings.ToLower(name); !slices.Contains(n.byLowerCase[key], name) {
		n.byLowerCase[key] = append(n.byLowerCase[key], name)
	}
}

// Has reports whether a name is known in any letter case.
func (n *Names) Has(name string) bool { return n.byLowerCase[strings.ToLower(name)] != nil }

// Resolve returns the known spelling of a name, or the name itself if there is none. It fails where several known names
// differ only in case, and the name is none of them. kind says what it is a name of, such as "customer".
func (n *Names) Resolve(kind, name string) (string, error) {
	switch known := n.byLowerCase[strings.ToLower(name)]; {
	case len(known) == 1:
		return known[0], nil
	case len(known) == 0 || slices.Contains(known, name):
		return name, nil
	default:
		return name, fmt.Errorf("the %s %s could be any of %s, which differ only in letter case; write it as one of those",
			kind, Quote(name), List(known))
	}
}
