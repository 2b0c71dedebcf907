package policy

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Measure names one number that can be read off a cluster, as "kind:subject".
type Measure string

// MeasureKind is the part of a Measure before its colon.
type MeasureKind string

// The kinds of Measure.
const (
	Running   MeasureKind = "running"    // requests of a type
	Free      MeasureKind = "free"       // units of a resource
	Booked    MeasureKind = "booked"     // unit-hours of a resource that what runs is expected still to use
	Slots     MeasureKind = "slots"      // copies of a type that would still fit
	NodeUsage MeasureKind = "node-usage" // utilisation of the n-th least utilised node
	Fullness  MeasureKind = "fullness"   // of the whole cluster; it has no subject
)

const mostMeasures, mostMeasuredNodes = 1000, 100

// Of returns the measure of this kind for a type, a resource or a rank.
func (k MeasureKind) Of(subject string) Measure { return Measure(string(k) + ":" + subject) }

// Parts returns what Of put together.
func (m Measure) Parts() (MeasureKind, string) {
	kind, subject, _ := strings.Cut(string(m), ":")
	return MeasureKind(kind), subject
}

func (m Measure) words() string {
	switch kind, subject := m.Parts(); kind {
	case Running:
		return "the number of " + subject + " running"
	case Free:
		return "free " + subject
	case Booked:
		return "booked " + subject + "-hours"
	case Slots:
		return "the number of slots for " + subject
	case NodeUsage:
		return "the utilisation of least utilised node no. " + subject
	default:
		return "the cluster's fullness"
	}
}

func (m Measure) format(value float64) string {
	if kind, _ := m.Parts(); kind == NodeUsage || kind == Fullness {
		return fmt.Sprintf("%.4g%%", 100*value)
	}
	return strconv.FormatFloat(value, 'g', 6, 64)
}

// Frame is what the rules that read Measures have in common.
type Frame struct {
	Placement place.Rule `json:"placement"`
	// LifetimeHours is how long a request of each type is taken to run. Other types are admitted.
	LifetimeHours map[string]float64 `json:"lifetime_hours"`
	// Shapes has the demand of each type whose slots are counted.
	Shapes map[string]cluster.Vector `json:"shapes,omitempty"`
}

func (f *Frame) check(s Subject, measures []Measure) error {
	if len(measures) > mostMeasures {
		return fmt.Errorf("it reads %d measures, and %d is the most", len(measures), mostMeasures)
	}
	for _, name := range slices.Sorted(maps.Keys(f.LifetimeHours)) {
		if hours := f.LifetimeHours[name]; !(hours > 0) || math.IsInf(hours, 0) {
			return fmt.Errorf("the lifetime of %q must be above 0", name)
		}
	}
	for _, m := range measures {
		known := false
		switch kind, subject := m.Parts(); kind {
		case Running:
			known = f.LifetimeHours[subject] > 0
		case Free, Booked:
			known = slices.Contains(s.Cluster.Resources, subject)
		case Slots:
			shape := f.Shapes[subject]
			known = len(shape) == len(s.Cluster.Resources) &&
				!slices.ContainsFunc(shape, func(a cluster.Amount) bool { return a < 0 || a > cluster.MaxAmount })
		case NodeUsage:
			rank, _ := strconv.Atoi(subject)
			known = rank >= 1 && rank <= mostMeasuredNodes
		case Fullness:
			known = true
		}
		if !known {
			return fmt.Errorf("%q is not something that can be measured on this cluster", m)
		}
	}
	return nil
}
