package cluster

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

// FromHours returns the span nearest to hours, and Forever at most.
func FromHours(hours float64) Millis {
	return Millis(min(hours*float64(Hour)+0.5, float64(Forever)))
}

// Overlap returns how much of [start, end) lies in [from, to).
func Overlap(start, end, from, to Millis) Millis {
	return max(min(end, to)-max(start, from), 0)
}
