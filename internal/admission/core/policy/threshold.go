package policy

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// MaxRank bounds a Threshold's Rank, as each decision reads that many nodes.
const MaxRank = 1000

// Threshold is the Rule of Feldman et al., §3.5: a request is admitted while the utilisation
// of the n-th least utilised node is below its type's threshold.
type Threshold struct {
	Placement place.Rule `json:"placement"`
	// Rank is n, from 1.
	Rank int `json:"rank"`
	// Types lists those that have a threshold. Any other is admitted whenever it fits.
	Types []TypeThreshold `json:"types"`
}

// TypeThreshold is one type's part of a Threshold.
type TypeThreshold struct {
	Name string `json:"name"`
	// Below is a utilisation from 0, which refuses all, to 1.
	Below float64 `json:"admit_below_share"`
}

// New implements Rule.
func (t *Threshold) New() Policy {
	p := &thresholding{rule: t, below: map[string]float64{}, usages: make([]float64, t.Rank)}
	for _, row := range t.Types {
		p.below[row.Name] = row.Below
	}
	return p
}

type thresholding struct {
	rule   *Threshold
	below  map[string]float64
	usages []float64
}

func (p *thresholding) Needs() Needs { return Needs{Placement: p.rule.Placement} }

func (p *thresholding) usage(s *State) float64 {
	s.Fleet.LowestUsages(p.usages)
	return p.usages[len(p.usages)-1]
}

func (p *thresholding) Admit(s *State, r *cluster.Request, _ []place.Seat) bool {
	below, limited := p.below[r.Type.Text]
	return !limited || below > 0 && p.usage(s) < below
}

func (p *thresholding) WhyNot(s *State, r *cluster.Request, _ []place.Seat) string {
	if below := p.below[r.Type.Text]; below > 0 {
		return fmt.Sprintf("refused to keep room: %s is %.4g%% full, and %s is admitted only below %.4g%%",
			p.rule.watched(), 100*p.usage(s), r.Type.Text, 100*below)
	}
	return fmt.Sprintf("refused to keep room: %s is never admitted", r.Type.Text)
}

// watched names the node that the rule reads.
func (t *Threshold) watched() string {
	if t.Rank == 1 {
		return "the least utilised node"
	}
	suffix := "th"
	if last := t.Rank % 10; last >= 1 && last <= 3 && t.Rank/10%10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return fmt.Sprintf("the %d%s least utilised node", t.Rank, suffix)
}

// Check implements Rule.
func (t *Threshold) Check(s Subject) error {
	if most := min(s.Cluster.Nodes(), MaxRank); t.Rank < 1 || t.Rank > most {
		return fmt.Errorf("the rank is %d, and must be from 1 to %d", t.Rank, most)
	}
	names := make([]string, len(t.Types))
	for i, row := range t.Types {
		if names[i] = row.Name; !(row.Below >= 0 && row.Below <= 1) {
			return fmt.Errorf("the threshold of type %q is %g, and must be from 0 to 1", row.Name, row.Below)
		}
	}
	return s.checkListed(names)
}

// Describe implements Rule.
func (t *Threshold) Describe(s Subject) string {
	answers := map[string]string{}
	for _, row := range t.Types {
		if answers[row.Name] = "always refused"; row.Below > 0 {
			answers[row.Name] = fmt.Sprintf("admitted while that node is less than %.4g%% full", 100*row.Below)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Each decision looks at %s. A node is as full as its fullest resource. Placement is %s.\n", t.watched(), t.Placement)
	for i := range s.Types {
		name := s.Types[i].Type.Text
		answer, limited := answers[name]
		if !limited {
			answer = "admitted whenever it fits"
		}
		fmt.Fprintf(&text, "  %s: %s.\n", name, answer)
	}
	return text.String()
}
