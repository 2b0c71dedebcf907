package units

import (
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/notation"
)

// MaxTime bounds durations and instants.
const MaxTime = cluster.Millis(notation.MaxMillis)

// Duration parses seconds or a duration, to the nearest millisecond.
func Duration(text string) (cluster.Millis, error) {
	millis, err := notation.Millis(text)
	return cluster.Millis(millis), err
}

// Patience parses a Duration, or "forever".
func Patience(text string) (cluster.Millis, error) {
	if IsForever(text) {
		return cluster.Forever, nil
	}
	return Duration(text)
}

// IsForever reports whether text is the word for a patience with no end.
func IsForever(text string) bool { return strings.EqualFold(text, "forever") }

// Calendar parses the dates of one file onto the cluster's clock.
type Calendar notation.Calendar

// Instant returns a date, with or without a time, counted from the Unix epoch.
func (c *Calendar) Instant(text string) (cluster.Millis, error) {
	millis, err := (*notation.Calendar)(c).Instant(text)
	return cluster.Millis(millis), err
}
