package reading

import (
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/notation"
)

// HasDateMarks reports whether text has the punctuation of a date or a time of day.
func HasDateMarks(text string) bool {
	return strings.ContainsAny(text, ":/") || strings.Count(text, "-") > 1
}

// LooksLikeDate reports whether text is more likely a date than a number.
func LooksLikeDate(text string) bool {
	_, err := notation.Number(strings.ReplaceAll(text, ",", ""))
	return HasDateMarks(text) || err != nil && SpellsDate(text)
}

// SpellsDate reports whether text, which is no number, has the parts of a date.
func SpellsDate(text string) bool {
	return strings.Count(text, ".")+strings.Count(text, " ") > 1 || len(text) >= len("31Jan2024") && strings.ContainsAny(text, "TJFMASOND")
}

// IsCompactDate reports whether text could be a date such as 20240131.
func IsCompactDate(text string) bool {
	date, err := time.Parse("20060102", text)
	return err == nil && 1990 <= date.Year() && date.Year() <= 2050
}

// Seconds writes a time that is not negative in seconds, exactly.
func Seconds(span cluster.Millis) string {
	whole := strconv.FormatInt(int64(span/cluster.Second), 10)
	if span%cluster.Second == 0 {
		return whole
	}
	return whole + "." + strings.TrimRight(strconv.FormatInt(int64(cluster.Second+span%cluster.Second), 10)[1:], "0")
}
