package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Basis values a state by a weighted sum of basis functions (Feldman et al., §3.2),
// and decides as a Valuer does.
type Basis struct {
	Frame
	Curves []Curve `json:"curves,omitempty"`
}

// Curve is the basis functions of one measure x, with their weights:
//
//	Linear·x + Square·x² + Σ_k CapWeights_k · min(Caps_k, x)
type Curve struct {
	Measure    Measure   `json:"measure"`
	Linear     float64   `json:"linear,omitempty"`
	Square     float64   `json:"square,omitempty"`
	Caps       []float64 `json:"caps,omitempty"`
	CapWeights []float64 `json:"cap_weights,omitempty"`
}

// At returns the curve's part in the value of a state.
func (c *Curve) At(x float64) float64 {
	sum := (c.Linear + c.Square*x) * x
	for k, limit := range c.Caps {
		if x < limit {
			limit = x
		}
		sum += c.CapWeights[k] * limit
	}
	return sum
}

type curvePart struct {
	*Curve
	at int // its place in a reading
}

func (p curvePart) value(reading []float64) float64 { return p.At(reading[p.at]) }
func (p curvePart) share(float64) float64           { return 1 }
func (p curvePart) words() string                   { return p.Measure.words() }

func (p curvePart) rise(before, after []float64) float64 {
	if before[p.at] == after[p.at] {
		return 0
	}
	return p.At(after[p.at]) - p.At(before[p.at])
}

func curveMeasures(curves []Curve) []Measure {
	measures := make([]Measure, len(curves))
	for k := range curves {
		measures[k] = curves[k].Measure
	}
	return measures
}

// Valuer returns the rule's policy. Its readings are in the order of the Curves.
func (b *Basis) Valuer() *Valuer {
	v := &Valuer{Meter: b.newMeter(curveMeasures(b.Curves))}
	for k := range b.Curves {
		v.parts = append(v.parts, &curvePart{&b.Curves[k], k})
	}
	return v
}

// New implements Rule.
func (b *Basis) New() Policy { return b.Valuer() }

// Check implements Rule.
func (b *Basis) Check(s Subject) error {
	for _, c := range b.Curves {
		if len(c.Caps) != len(c.CapWeights) || !slices.IsSorted(c.Caps) {
			return fmt.Errorf("the curve of %q needs caps in rising order, and one weight for each", c.Measure)
		}
	}
	return b.check(s, curveMeasures(b.Curves))
}

// Describe implements Rule.
func (b *Basis) Describe(s Subject) string {
	var text strings.Builder
	b.describePay(&text, s)
	if len(b.Curves) == 0 {
		return text.String() + "Room is worth nothing, so all that fits is admitted.\n"
	}
	text.WriteString("Its room is worth the sum of the following. The terms overlap, so one alone may be negative.\n")
	for k := range b.Curves {
		text.WriteString("  " + b.Curves[k].describe() + "\n")
	}
	return text.String()
}

func (f *Frame) describePay(text *strings.Builder, s Subject) {
	text.WriteString("A request is admitted if it pays, over its life, what its room is worth to later requests.\n")
	for i := range s.Types {
		r := &s.Types[i]
		if hours := f.LifetimeHours[r.Type.Text]; hours > 0 {
			fmt.Fprintf(text, "  %s pays %.4g in %.4g hours.\n", r.Type.Text, r.RevenuePerHour()*hours, hours)
		} else {
			fmt.Fprintf(text, "  %s did not arrive in training, and is admitted if it fits.\n", r.Type.Text)
		}
	}
}

// describe gives the curve's slope, which is what one unit costs a request.
func (c *Curve) describe() string {
	kind, subject := c.Measure.Parts()
	unit, sign := "Each unit of "+c.Measure.words(), 1.0
	switch kind {
	case Running:
		unit, sign = "One more "+subject, -1
	case Booked:
		unit, sign = "Each "+subject+"-hour that it books", -1
	case Free:
		unit = "Each unit of " + subject + " that it takes"
	case Slots:
		unit = "Each slot for " + subject + " that it takes"
	default:
	}
	// Adding 0 turns −0 into 0.
	slope := func(from int) float64 {
		sum := c.Linear + c.Square
		for _, weight := range c.CapWeights[from:] {
			sum += weight
		}
		return sign*sum + 0
	}
	var slopes []string
	otherwise := ""
	for k, limit := range c.Caps {
		slopes, otherwise = append(slopes, fmt.Sprintf("%.3g for the last %s, ", slope(k), c.Measure.format(limit))), "otherwise "
	}
	text := fmt.Sprintf("%s: %s%s%.3g", unit, strings.Join(slopes, ""), otherwise, slope(len(c.Caps)))
	if c.Square != 0 {
		text += fmt.Sprintf(", and %+.3g for each that runs already", 2*sign*c.Square)
	}
	return text + "."
}
