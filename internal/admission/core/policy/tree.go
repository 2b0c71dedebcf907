package policy

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Tree decides by a few questions for each type (Feldman et al., §3.4).
type Tree struct {
	Frame
	// Teacher is the method whose decisions the tree was fitted to.
	Teacher string `json:"teacher"`
	// Types has the first question of each type. One that is missing is admitted.
	Types map[string]*Branch `json:"types"`
}

// Branch is a question, or without a Measure a verdict.
type Branch struct {
	Refuse bool `json:"refuse,omitempty"`
	// Measure is read as it would be with the request admitted.
	Measure Measure `json:"measure,omitempty"`
	// Taken asks instead by how much the request would lower it.
	Taken  bool    `json:"taken,omitempty"`
	AtMost float64 `json:"at_most,omitempty"`
	Then   *Branch `json:"then,omitempty"`
	Else   *Branch `json:"else,omitempty"`
}

// Limit returns AtMost, with slack for a measure that is not a count. Readings often equal
// AtMost, and the way in which one was summed must not decide the answer.
func (b *Branch) Limit() float64 {
	if kind, _ := b.Measure.Parts(); kind == Running || kind == Slots {
		return b.AtMost
	}
	return b.AtMost + 1e-9*max(math.Abs(b.AtMost), 1)
}

const deepestTree = 32

// Measures returns what the questions ask about, once each.
func (t *Tree) Measures() []Measure {
	asked := map[Measure]bool{}
	var visit func(b *Branch)
	visit = func(b *Branch) {
		if b.Measure != "" {
			asked[b.Measure] = true
			visit(b.Then)
			visit(b.Else)
		}
	}
	for _, root := range t.Types {
		visit(root)
	}
	return slices.Sorted(maps.Keys(asked))
}

// Check implements Rule.
func (t *Tree) Check(s Subject) error {
	for _, name := range slices.Sorted(maps.Keys(t.Types)) {
		if !t.Types[name].complete(deepestTree) {
			return fmt.Errorf("the tree of %q needs \"then\" and \"else\" at each question, and at most %d questions in a row", name, deepestTree)
		}
	}
	return t.check(s, t.Measures())
}

func (b *Branch) complete(depth int) bool {
	return b != nil && (b.Measure == "" || depth > 0 && b.Then.complete(depth-1) && b.Else.complete(depth-1))
}

// Describe implements Rule.
func (t *Tree) Describe(s Subject) string {
	var text strings.Builder
	fmt.Fprintf(&text, "A decision tree, fitted to the decisions of the %s method. A request that fits is admitted unless a line below refuses it.\n", t.Teacher)
	for i := range s.Types {
		name := s.Types[i].Type.Text
		switch refusals := t.Types[name].refusals(nil); {
		case len(refusals) == 0:
			fmt.Fprintf(&text, "  %s: always admit.\n", name)
		case refusals[0] == "":
			fmt.Fprintf(&text, "  %s: always refuse.\n", name)
		default:
			for _, refusal := range refusals {
				fmt.Fprintf(&text, "  %s: refuse if %s.\n", name, refusal)
			}
		}
	}
	return text.String()
}

// refusals returns the answers that lead to each refusal, given those that led to b.
func (b *Branch) refusals(answers []string) []string {
	switch {
	case b != nil && b.Measure != "":
		answers = slices.Clip(answers)
		return append(b.Then.refusals(append(answers, b.answer(true))), b.Else.refusals(append(answers, b.answer(false)))...)
	case b != nil && b.Refuse:
		return []string{strings.Join(answers, " and ")}
	default:
		return nil
	}
}

func (b *Branch) answer(atMost bool) string {
	if kind, name := b.Measure.Parts(); kind == Slots && b.AtMost == 0 {
		verb, slots := "leave", "a slot"
		if b.Taken {
			verb = "take"
		}
		if atMost {
			slots = "no slot"
		}
		return "it would " + verb + " " + slots + " for " + name
	}
	bound := "over " + b.Measure.format(b.AtMost)
	if atMost {
		bound = "at most " + b.Measure.format(b.AtMost)
	}
	if b.Taken {
		return "it would lower " + b.Measure.words() + " by " + bound
	}
	return b.Measure.words() + " would be " + bound
}

// New implements Rule.
func (t *Tree) New() Policy {
	p := &asking{Meter: t.newMeter(t.Measures()), roots: t.Types, places: map[Measure]int{}}
	for k, m := range p.Measures {
		p.places[m] = k
	}
	return p
}

type asking struct {
	*Meter
	roots  map[string]*Branch
	places map[Measure]int
}

func (p *asking) Admit(s *State, r *cluster.Request, seats []place.Seat) bool {
	return !p.refuses(s, r, seats, func(*Branch, bool) {})
}

func (p *asking) WhyNot(s *State, r *cluster.Request, seats []place.Seat) string {
	var answers []string
	p.refuses(s, r, seats, func(b *Branch, atMost bool) { answers = append(answers, b.answer(atMost)) })
	if len(answers) == 0 {
		return "refused to keep room: the tree refuses every " + r.Type.Text
	}
	return "refused to keep room: " + strings.Join(answers, " and ")
}

func (p *asking) refuses(s *State, r *cluster.Request, seats []place.Seat, answered func(b *Branch, atMost bool)) bool {
	b := p.roots[r.Type.Text]
	if b == nil || b.Measure == "" {
		return b != nil && b.Refuse
	}
	before, after := p.whatIf(s, r, seats)
	for b.Measure != "" {
		k := p.places[b.Measure]
		value := after[k]
		if b.Taken {
			value = before[k] - after[k]
		}
		atMost := value <= b.Limit()
		if answered(b, atMost); atMost {
			b = b.Then
		} else {
			b = b.Else
		}
	}
	return b.Refuse
}
