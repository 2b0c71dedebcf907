package kubelist

import "slices"

// NodeTerms is a required node affinity: a node must meet all the expressions of any one term.
type NodeTerms struct {
	Terms []struct {
		Expressions []Expression `json:"matchExpressions"`
		Fields      []struct{}   `json:"matchFields"`
	} `json:"nodeSelectorTerms"`
}

// An Expression is a condition on one label.
type Expression struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

// Conjunction returns the affinity as expressions with In or NotIn that must all hold, if it can be put so.
func (n *NodeTerms) Conjunction() (all []Expression, ok bool) {
	for i, term := range n.Terms {
		if len(term.Fields) > 0 || slices.ContainsFunc(term.Expressions, func(e Expression) bool { return e.Operator != "In" && e.Operator != "NotIn" }) {
			return nil, false
		}
		switch own := term.Expressions; {
		case i == 0:
			all = slices.Clone(own)
		case len(all) == 1 && len(own) == 1 && own[0].Key == all[0].Key && own[0].Operator == "In" && all[0].Operator == "In":
			all[0].Values = slices.Concat(all[0].Values, own[0].Values)
		default:
			return nil, false
		}
	}
	return all, len(all) > 0
}
