package terms

import (
	"fmt"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/spelling"
)

// Label names a promise in JSON.
type Label struct {
	Type     string          `json:"type,omitempty"`
	Customer string          `json:"customer,omitempty"`
	Window   workload.Window `json:"window"`
	Limit    float64         `json:"max_rejected_share"`
}

// LabelOf returns a promise's Label.
func LabelOf(p workload.Promise) Label {
	if p.IsCustomer {
		return Label{Customer: p.Name, Window: p.Window, Limit: p.MaxRejectedShare}
	}
	return Label{Type: p.Name, Window: p.Window, Limit: p.MaxRejectedShare}
}

// Standing is how a promise stands in its present window.
type Standing struct {
	Label
	// From and To bound the window. Both are 0 for the long run.
	From, To cluster.Millis
	Counts
	Share float64
	Kept  bool
	// Protected is true while the policy's refusals of the party are overruled.
	Protected bool
	// KeptNodes is the room that others must leave for it, in largest nodes.
	KeptNodes float64
}

// Standings returns how each promise stands, in the order of the terms.
func (k *Keeper) Standings(now cluster.Millis) []Standing {
	standings := make([]Standing, len(k.accounts))
	for i, a := range k.accounts {
		standings[i] = k.standing(a, now)
	}
	return standings
}

func (k *Keeper) standing(a *account, now cluster.Millis) Standing {
	s := Standing{Label: LabelOf(a.Promise), Protected: a.ease(now) < short, KeptNodes: a.roomNodes()}
	if now < a.ends {
		s.Counts, now = a.Counts, a.Latest
	}
	if a.Window != workload.LongRun {
		s.From, s.To = k.calendar.window(a.Window, now)
	}
	s.Share, s.Kept = s.Counts.Share(), s.within(s.Limit)
	return s
}

// Describe puts a promise into words, as in "type B2 (at most 20% rejected each day)".
func Describe(p workload.Promise) string {
	when := "each " + string(p.Window)
	if p.Window == workload.LongRun {
		when = "in the long run"
	}
	return fmt.Sprintf("%s (at most %s rejected %s)", p.Party, spelling.ExactPercent(p.MaxRejectedShare), when)
}

func nodesInWords(nodes int) string {
	if nodes == 1 {
		return "1 node"
	}
	return strconv.Itoa(nodes) + " nodes"
}
