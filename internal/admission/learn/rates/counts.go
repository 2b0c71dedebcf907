// Package rates forecasts how many requests of each type arrive in an hour:
//
//	rate = (level × season × trend + recurring bursts) × known events
//
// It touches no clock, file or random source.
package rates

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	dayHours  = 24
	weekHours = 7 * dayHours
	keptDays  = 36 // five weeks, and the present day

	// Memory is the longest time for which arrivals are remembered.
	Memory = keptDays * cluster.Day

	// Types from this index on are counted together, and share their forecast equally.
	maxTypes = 4096
	// maxArrivals, in one call, keeps every sum and square finite.
	maxArrivals = 1e18
)

// Counts holds the arrivals of the last five weeks, by type and hour. Its zero value is empty.
type Counts struct {
	days  [keptDays]*day // a ring
	names []string       // by index, up to maxTypes
	types int
	first cluster.Millis // the earliest arrival
	// Nobody was counting from blindFrom to blindTo.
	blindFrom, blindTo cluster.Millis
}

type day struct {
	number int64
	byType [][dayHours]float64
	shared bool // with a clone, and so to be copied before a change
}

// Add counts arrivals of a type at a time. Times may come in any order.
func (c *Counts) Add(at cluster.Millis, typ *cluster.Name, arrivals float64) {
	if !(arrivals > 0) {
		return
	}
	hour := hourOf(at)
	number := floorDiv(hour, dayHours)
	slot := &c.days[floorMod(number, keptDays)]
	switch old := *slot; {
	case old == nil || old.number < number:
		*slot = &day{number: number}
	case old.number > number:
		return
	case old.shared:
		*slot = &day{number: number, byType: slices.Clone(old.byType)}
	}
	if c.types == 0 || at < c.first {
		c.first = at
	}
	c.types = max(c.types, typ.Index+1)
	d, i := *slot, min(typ.Index, maxTypes)
	d.byType, c.names = extended(d.byType, i+1), extended(c.names, i+1)
	if i < maxTypes {
		c.names[i] = typ.Text
	}
	d.byType[i][floorMod(hour, dayHours)] += math.Min(arrivals, maxArrivals)
}

// Overlook says that nobody was counting in a span, so that its silence tells nothing of the demand.
// It takes the place of any earlier such span.
func (c *Counts) Overlook(from, to cluster.Millis) { c.blindFrom, c.blindTo = from, max(from, to) }

// Clone returns a copy that another goroutine may use. It counts as a change to c.
func (c *Counts) Clone() *Counts {
	for _, d := range c.days {
		if d != nil && !d.shared {
			d.shared = true
		}
	}
	clone := *c
	clone.names = slices.Clone(c.names)
	return &clone
}

// start returns when the history that is remembered at now begins, if there is any.
func (c *Counts) start(now cluster.Millis) (cluster.Millis, bool) {
	today := floorDiv(hourOf(now), dayHours)
	for number := today - keptDays + 1; number <= today; number++ {
		if c.day(number) != nil {
			start := max(cluster.Millis(number)*cluster.Day, c.first)
			return start, start <= now
		}
	}
	return 0, false
}

func (c *Counts) day(number int64) *day {
	if d := c.days[floorMod(number, keptDays)]; d != nil && d.number == number {
		return d
	}
	return nil
}

// addTo adds a type's arrivals, from the hour first on, to hours.
func (c *Counts) addTo(hours []float64, first int64, typ int) {
	for t := 0; t < len(hours); {
		hour := first + int64(t)
		offset := int(floorMod(hour, dayHours))
		length := min(dayHours-offset, len(hours)-t)
		if d := c.day(floorDiv(hour, dayHours)); d != nil && typ < len(d.byType) {
			for k, count := range d.byType[typ][offset : offset+length] {
				hours[t+k] += count
			}
		}
		t += length
	}
}

func extended[T any](list []T, length int) []T {
	if len(list) >= length {
		return list
	}
	return append(list, make([]T, length-len(list))...)
}

func hourOf(at cluster.Millis) int64 { return floorDiv(int64(at), int64(cluster.Hour)) }

func floorMod(a, b int64) int64 { return (a%b + b) % b }

func floorDiv(a, b int64) int64 { return (a - floorMod(a, b)) / b }
