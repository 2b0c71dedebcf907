package cluster

import "fmt"

// Millis is an instant or a span, in milliseconds. Time is always an input here.
type Millis int64

// Spans of time.
const (
	Second Millis = 1000
	Minute        = 60 * Second
	Hour          = 60 * Minute
	Day           = 24 * Hour
	// Forever is later than any event, yet two of it still add up without overflow.
	Forever Millis = 1 << 61
)

// Hours returns m in hours.
func (m Millis) Hours() float64 { return float64(m) / float64(Hour) }

// InWords returns a span roughly, as in "40 min" or "3 days".
func (m Millis) InWords() string {
	switch {
	case m < 2*Hour:
		return fmt.Sprintf("%d min", max((m+Minute/2)/Minute, 1))
	case m < 3*Day:
		return fmt.Sprintf("%.0f h", m.Hours())
	default:
		return fmt.Sprintf("%.0f days", m.Hours()/24)
	}
}

// FromHours returns the span nearest to hours, and Forever at most.
func FromHours(hours float64) Millis {
	return Millis(min(hours*float64(Hour)+0.5, float64(Forever)))
}

// Overlap returns how much of [start, end) lies in [from, to).
func Overlap(start, end, from, to Millis) Millis {
	return max(min(end, to)-max(start, from), 0)
}
