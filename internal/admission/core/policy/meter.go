package policy

import (
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Meter reads a list of Measures. It is the Needs and the Watcher of a policy that embeds it.
type Meter struct {
	// Measures are in the order of each reading.
	Measures []Measure

	needs   Needs
	dials   []dial
	bound   bool // whether the dials know their resources
	types   map[string]*meteredType
	byIndex []namedType // spares the map on most look-ups
	booked  [cluster.MaxResources]float64
	usages  []float64
	// before and after are the latest readings by whatIf.
	before, after []float64
}

type dial struct {
	kind  dialKind
	index int // of the resource, the gauge or the rank
	of    *meteredType
}

type dialKind uint8

const (
	runningDial dialKind = iota
	freeDial
	bookedDial
	slotsDial
	nodeUsageDial
	fullnessDial
)

type meteredType struct{ lifetimeHours, running float64 }

type namedType struct {
	name *cluster.Name
	*meteredType
}

func (f *Frame) newMeter(measures []Measure) *Meter {
	m := &Meter{
		Measures: measures, needs: Needs{Placement: f.Placement}, types: map[string]*meteredType{},
		before: make([]float64, len(measures)), after: make([]float64, len(measures)),
	}
	for name, hours := range f.LifetimeHours {
		m.types[name] = &meteredType{lifetimeHours: hours}
	}
	for _, measure := range measures {
		var d dial
		switch kind, subject := measure.Parts(); kind {
		case Running:
			d = dial{kind: runningDial, of: m.types[subject]}
		case Free:
			d.kind = freeDial
		case Booked:
			d.kind = bookedDial
		case Slots:
			d = dial{kind: slotsDial, index: len(m.needs.Gauges)}
			m.needs.Gauges = append(m.needs.Gauges, f.Shapes[subject])
		case NodeUsage:
			rank, _ := strconv.Atoi(subject)
			d = dial{kind: nodeUsageDial, index: rank - 1}
			m.usages = make([]float64, max(rank, len(m.usages)))
		case Fullness:
			d.kind = fullnessDial
		}
		m.dials = append(m.dials, d)
	}
	return m
}

func (m *Meter) bind(spec *cluster.Spec) {
	for k, measure := range m.Measures {
		if kind, subject := measure.Parts(); kind == Free || kind == Booked {
			m.dials[k].index = max(slices.Index(spec.Resources, subject), 0)
		}
	}
	m.bound = true
}

// typeOf never returns nil: a type that the rule does not know has a lifetime of 0.
func (m *Meter) typeOf(r *cluster.Request) *meteredType {
	for r.Type.Index >= len(m.byIndex) {
		m.byIndex = append(m.byIndex, namedType{})
	}
	entry := &m.byIndex[r.Type.Index]
	if entry.name != r.Type {
		if *entry = (namedType{r.Type, m.types[r.Type.Text]}); entry.meteredType == nil {
			entry.meteredType = &meteredType{}
		}
	}
	return entry.meteredType
}

// Needs implements Policy.
func (m *Meter) Needs() Needs { return m.needs }

// Started implements Watcher.
func (m *Meter) Started(_ *State, r *cluster.Request, _ []place.Seat, _ cluster.Millis) {
	m.count(r, 1)
}

// Ended implements Watcher.
func (m *Meter) Ended(_ *State, r *cluster.Request, _ []place.Seat, _ cluster.Millis) {
	m.count(r, -1)
}

func (m *Meter) count(r *cluster.Request, sign float64) {
	t := m.typeOf(r)
	t.running += sign
	hours := sign * t.lifetimeHours * float64(r.Count)
	for j, amount := range r.Demand {
		m.booked[j] += hours * amount.Float()
	}
}

// Read fills reading with the Measures as they are.
func (m *Meter) Read(fleet *place.Fleet, reading []float64) {
	if !m.bound {
		m.bind(fleet.Spec())
	}
	fleet.LowestUsages(m.usages)
	for k, d := range m.dials {
		switch d.kind {
		case runningDial:
			reading[k] = d.of.running
		case freeDial:
			reading[k] = (fleet.TotalCapacity()[d.index] - fleet.TotalUsed()[d.index]).Float()
		case bookedDial:
			reading[k] = m.booked[d.index]
		case slotsDial:
			reading[k] = float64(fleet.Slots(d.index))
		case nodeUsageDial:
			reading[k] = m.usages[d.index]
		case fullnessDial:
			reading[k] = fleet.Fullness()
		}
	}
}

// ReadAdmitted fills after with the Measures as they would be were r seated. It needs the
// reading of the present state in before.
func (m *Meter) ReadAdmitted(fleet *place.Fleet, r *cluster.Request, seats []place.Seat, before, after []float64) {
	if len(seats) > 1 || m.amongLeastUtilised(fleet, seats[0].Node, before) {
		m.readChanged(fleet, r, seats, 1, after)
		return
	}
	t := m.typeOf(r)
	for k, d := range m.dials {
		value := before[k]
		switch d.kind {
		case runningDial:
			if d.of == t {
				value++
			}
		case freeDial:
			value -= r.Demand[d.index].Float()
		case bookedDial:
			value += t.lifetimeHours * r.Demand[d.index].Float()
		case slotsDial:
			value -= float64(fleet.SlotsLost(d.index, r, seats))
		case nodeUsageDial:
		case fullnessDial:
			for j, capacity := range fleet.TotalCapacity() {
				if capacity > 0 {
					value = max(value, float64(fleet.TotalUsed()[j]+r.Demand[j])/float64(capacity))
				}
			}
		}
		after[k] = value
	}
}

func (m *Meter) amongLeastUtilised(fleet *place.Fleet, id place.NodeID, reading []float64) bool {
	if len(m.usages) == 0 {
		return false
	}
	usage := fleet.Usage(id)
	for k, d := range m.dials {
		if d.kind == nodeUsageDial && usage <= reading[k] {
			return true
		}
	}
	return false
}

// ReadDeparted fills after with the Measures as they would be were r to leave its seats.
func (m *Meter) ReadDeparted(fleet *place.Fleet, r *cluster.Request, seats []place.Seat, after []float64) {
	m.readChanged(fleet, r, seats, -1, after)
}

func (m *Meter) readChanged(fleet *place.Fleet, r *cluster.Request, seats []place.Seat, sign float64, after []float64) {
	change, undo := fleet.Occupy, fleet.Vacate
	if sign < 0 {
		change, undo = undo, change
	}
	booked := m.booked // restored whole, so that asking leaves no rounding behind
	change(r, seats)
	m.count(r, sign)
	m.Read(fleet, after)
	m.typeOf(r).running -= sign
	m.booked = booked
	undo(r, seats)
}

func (m *Meter) whatIf(s *State, r *cluster.Request, seats []place.Seat) (before, after []float64) {
	m.Read(s.Fleet, m.before)
	m.ReadAdmitted(s.Fleet, r, seats, m.before, m.after)
	return m.before, m.after
}
