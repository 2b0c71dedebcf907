package console

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// The groups are a day's name, the hour, the minute, am or pm, and UTC.
var dayAndClock = regexp.MustCompile(`^(?:([a-z]+)\.?,? +(?:at +)?)?(\d\d?)(?::([0-5]\d))? *(am|pm)?( +utc)?$`)

// Coming reads a time as an operator types it, in now's zone. A time of day or a weekday is
// the first one later than after, and a duration counts from after.
func Coming(text string, now, after time.Time) (time.Time, error) {
	typed := strings.ToLower(strings.TrimSpace(text))
	if typed == "now" {
		return now, nil
	}
	if span, ok := spanOf(strings.TrimPrefix(strings.TrimPrefix(typed, "+"), "in ")); ok {
		return time.UnixMilli(after.UnixMilli() + int64(span)).In(now.Location()), nil
	}
	if parts := dayAndClock.FindStringSubmatch(typed); parts != nil {
		if parts[5] != "" {
			now = now.UTC()
		}
		if at, ok := named(parts, now, after.In(now.Location())); ok {
			return at, nil
		}
	}
	return dated(text, now, `write "Sunday 18:00", "tomorrow 6pm", "22:00", "2026-03-08 18:00", "now" or a duration such as 4h`)
}

// Past reads a date in now's zone, or a duration that counts back from now.
func Past(text string, now time.Time) (time.Time, error) {
	if span, ok := spanOf(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")); ok {
		return time.UnixMilli(max(now.UnixMilli()-int64(span), 0)), nil
	}
	return dated(text, now, `write "2026-03-08 18:00", or how long ago, as in 2h`)
}

// spanOf takes only a duration that names its unit: 18 and 18:00:00 look like times of day.
func spanOf(text string) (cluster.Millis, bool) {
	span, err := units.Duration(text)
	return span, err == nil && strings.ContainsFunc(text, unicode.IsLetter)
}

func dated(text string, now time.Time, fix string) (time.Time, error) {
	at, err := (&units.Calendar{Zone: now.Location()}).Instant(strings.TrimSpace(text))
	if err != nil { // its error suggests flags that these commands lack
		return time.Time{}, fault.Usage(spelling.Quote(text)+" is not a time, or could be more than one", fix)
	}
	return time.UnixMilli(int64(at)).In(now.Location()), nil
}

func named(parts []string, now, after time.Time) (time.Time, bool) {
	day, half := parts[1], parts[4]
	hour, _ := strconv.Atoi(parts[2])   // the pattern passes only digits
	minute, _ := strconv.Atoi(parts[3]) // or, here, nothing
	if half == "" && (parts[3] == "" || hour*60+minute > 24*60) || half != "" && (hour < 1 || hour > 12) {
		return time.Time{}, false
	}
	if half != "" {
		if hour %= 12; half == "pm" {
			hour += 12
		}
	}
	on := func(base time.Time, days, hour, minute int) time.Time {
		return time.Date(base.Year(), base.Month(), base.Day()+days, hour, minute, 0, 0, base.Location())
	}
	switch day {
	case "today":
		return on(now, 0, hour, minute), true
	case "tomorrow":
		return on(now, 1, hour, minute), true
	}
	for days := range 8 {
		weekday := strings.ToLower(on(after, days, 12, 0).Weekday().String())
		if at := on(after, days, hour, minute); at.After(after) && (day == "" || len(day) >= len("sun") && strings.HasPrefix(weekday, day)) {
			return at, true
		}
	}
	return time.Time{}, false
}
