package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Aggregation values a state by looking it up in several coarse tables (Feldman et al., §3.3),
// and decides as a Valuer does.
type Aggregation struct {
	Frame
	// Rents price the hours for which resources are booked, which no table can see.
	Rents []Rent `json:"rents,omitempty"`
	// StayHours is the lifetime that the tables assume. A request with a shorter one
	// is charged that share of the fall in their values.
	StayHours float64 `json:"stay_hours"`
	Levels    []Level `json:"levels,omitempty"`
}

// Rent is what a unit of a resource is worth for an hour, on average.
type Rent struct {
	Resource string  `json:"resource"`
	PerHour  float64 `json:"per_hour"`
}

// Level is one way to aggregate states: its Measures, each rounded to a multiple of Step above From.
type Level struct {
	Measures []Measure `json:"measures"`
	From     float64   `json:"from,omitempty"`
	Step     float64   `json:"step"`
	// Top is the highest multiple. Larger readings count as that.
	Top    int     `json:"top"`
	Weight float64 `json:"weight"`
	// Points, for one measure, are the values at multiples 0 to Top. Between them it is linear.
	Points []float64 `json:"points,omitempty"`
	// Cells, for several, are the values by multiples, as in "2 7 10". One that is missing is 0.
	Cells map[string]float64 `json:"cells,omitempty"`
}

// Grid finds readings in a Level's table. It is not safe for concurrent use.
type Grid struct {
	*Level
	at        []int // the places of its measures in a reading
	stayHours float64
	key       []byte
}

func (l *Level) steps(x float64) float64 { return min(max((x-l.From)/l.Step, 0), float64(l.Top)) }

// Point returns the point at or below a reading, and the share of the way to the next.
func (g *Grid) Point(reading []float64) (point int, beyond float64) {
	steps := g.steps(reading[g.at[0]])
	point = min(int(steps), g.Top-1)
	return point, steps - float64(point)
}

// Cell returns the key of a reading's cell, which holds until the next call.
func (g *Grid) Cell(reading []float64) []byte {
	g.key = g.key[:0]
	for _, k := range g.at {
		g.key = append(strconv.AppendInt(g.key, int64(g.steps(reading[k])+0.5), 10), ' ')
	}
	return g.key[:len(g.key)-1]
}

// Lookup returns the table's value for a reading, before its weight.
func (g *Grid) Lookup(reading []float64) float64 {
	if len(g.Points) == 0 {
		return g.Cells[string(g.Cell(reading))]
	}
	point, beyond := g.Point(reading)
	return (1-beyond)*g.Points[point] + beyond*g.Points[point+1]
}

func (g *Grid) value(reading []float64) float64 { return g.Weight * g.Lookup(reading) }
func (g *Grid) share(hours float64) float64     { return min(hours/g.stayHours, 1) }

func (g *Grid) rise(before, after []float64) float64 {
	for _, k := range g.at {
		if before[k] != after[k] {
			return g.value(after) - g.value(before)
		}
	}
	return 0
}

func (l *Level) words() string {
	if kind, _ := l.Measures[0].Parts(); kind == NodeUsage && len(l.Measures) > 1 {
		return fmt.Sprintf("the utilisations of the %d least utilised nodes", len(l.Measures))
	}
	words := make([]string, len(l.Measures))
	for k, m := range l.Measures {
		words[k] = m.words()
	}
	return strings.Join(words, " and ")
}

// Grids returns the Levels' grids, and the measures of the readings that they take:
// first one for each of the Rents, then those of the Levels, once each.
func (a *Aggregation) Grids() ([]Grid, []Measure) {
	var measures []Measure
	for _, rent := range a.Rents {
		measures = append(measures, Booked.Of(rent.Resource))
	}
	grids, places := make([]Grid, len(a.Levels)), map[Measure]int{}
	for g := range grids {
		grids[g] = Grid{Level: &a.Levels[g], stayHours: a.StayHours}
		for _, m := range a.Levels[g].Measures {
			if _, seen := places[m]; !seen {
				places[m], measures = len(measures), append(measures, m)
			}
			grids[g].at = append(grids[g].at, places[m])
		}
	}
	return grids, measures
}

// Valuer returns the rule's policy.
func (a *Aggregation) Valuer() *Valuer {
	grids, measures := a.Grids()
	v := &Valuer{Meter: a.newMeter(measures)}
	for k, rent := range a.Rents {
		v.parts = append(v.parts, &curvePart{&Curve{Measure: measures[k], Linear: -rent.PerHour}, k})
	}
	for g := range grids {
		if grids[g].Weight != 0 {
			v.parts = append(v.parts, &grids[g])
		}
	}
	return v
}

// New implements Rule.
func (a *Aggregation) New() Policy { return a.Valuer() }

// Check implements Rule.
func (a *Aggregation) Check(s Subject) error {
	if !(a.StayHours > 0) {
		return errors.New("stay_hours must be above 0")
	}
	for g, l := range a.Levels {
		if len(l.Measures) == 0 || !(l.Step > 0) || l.Top < 1 {
			return fmt.Errorf("level %d needs measures, and a step and a top above 0", g+1)
		}
		if len(l.Points) > 0 && (len(l.Points)-1 != l.Top || len(l.Measures) > 1) {
			return fmt.Errorf("level %d has points, so it needs one measure and a point for each multiple from 0 to its top", g+1)
		}
	}
	_, measures := a.Grids()
	return a.check(s, measures)
}

// Describe implements Rule.
func (a *Aggregation) Describe(s Subject) string {
	var text strings.Builder
	a.describePay(&text, s)
	if len(a.Rents)+len(a.Levels) == 0 {
		return text.String() + "Room is worth nothing, so all that fits is admitted.\n"
	}
	text.WriteString("Its room is worth a rent on what it books:\n")
	for _, rent := range a.Rents {
		fmt.Fprintf(&text, "  %.3g for each %s-hour\n", rent.PerHour, rent.Resource)
	}
	if len(a.Rents) == 0 {
		text.WriteString("  none\n")
	}
	if len(a.Levels) > 0 {
		fmt.Fprintf(&text, "plus the fall that it causes in these tables, or its share of that if it runs under %.4g hours:\n", a.StayHours)
	}
	for g := range a.Levels {
		l := &a.Levels[g]
		fmt.Fprintf(&text, "  Weight %.2f, by %s in steps of %s: %s.\n", l.Weight, l.words(), l.Measures[0].format(l.Step), l.describeValues())
	}
	return text.String()
}

func (l *Level) describeValues() string {
	if len(l.Points) > 0 {
		// Runs of equal values are left out: most are where the cluster never was.
		var points []string
		for k, value := range l.Points {
			if k > 0 && l.Points[k-1] != value || k < l.Top && l.Points[k+1] != value {
				points = append(points, fmt.Sprintf("%.3g at %s", value, l.Measures[0].format(l.From+float64(k)*l.Step)))
			}
		}
		if len(points) > 0 {
			return strings.Join(points, ", ")
		}
	}
	if len(l.Cells) == 0 {
		return "the same everywhere"
	}
	keys := slices.Sorted(maps.Keys(l.Cells))
	worst, best := keys[0], keys[0]
	for _, key := range keys {
		if l.Cells[key] < l.Cells[worst] {
			worst = key
		} else if l.Cells[key] > l.Cells[best] {
			best = key
		}
	}
	return fmt.Sprintf("%d cells, from %.3g at steps (%s) to %.3g at (%s)", len(keys), l.Cells[worst], worst, l.Cells[best], best)
}
