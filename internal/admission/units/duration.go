package units

import (
	"math/big"
	"regexp"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
)

// MaxTime bounds durations and instants: about 3,000 years.
const MaxTime = 100_000_000_000 * cluster.Second

const durationFix = "write seconds, or a duration such as 90m, 1h30m, 2d or 01:30:00"

var nanosByUnit = func() map[string]int64 {
	nanos := map[string]int64{}
	for names, length := range map[string]int64{
		"ns": 1, "us µs": 1e3, "ms msec millisecond milliseconds": 1e6,
		"s sec secs second seconds": 1e9, "m min mins minute minutes": 60e9,
		"h hr hrs hour hours": 3600e9, "d day days": 86400e9, "w week weeks": 7 * 86400e9,
	} {
		for name := range strings.FieldsSeq(names) {
			nanos[name] = length
		}
	}
	return nanos
}()

var (
	// Slurm writes 2-01:30:00, Python "2 days, 1:30:00", a spreadsheet 49:30:00.
	clockDuration = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d)(?:[.,](\d+))?$`)
	isoDuration   = regexp.MustCompile(`^p(?:([\d.]+[dw]))?(?:t([\d.hms]+))?$`)
	shortClock    = regexp.MustCompile(`^\d+:\d\d$`)
)

// Patience parses a Duration, or "forever".
func Patience(text string) (cluster.Millis, error) {
	if IsForever(text) {
		return cluster.Forever, nil
	}
	return Duration(text)
}

// IsForever reports whether text is the word for a patience with no end.
func IsForever(text string) bool { return strings.EqualFold(text, "forever") }

// Duration parses seconds or a duration, to the nearest millisecond.
func Duration(text string) (cluster.Millis, error) {
	if value, ok := thousandths(text); ok {
		return cluster.Millis(value), nil
	}
	if strings.HasPrefix(text, "-") && strings.ContainsAny(text, "123456789") {
		return 0, bad(text, "is negative", "write 0 or more")
	}
	if shortClock.MatchString(text) {
		return 0, bad(text, "may be hours and minutes, or minutes and seconds", "write H:MM:SS, or a duration such as 90m")
	}
	millis, ok := sumTerms(asTerms(strings.ToLower(text)))
	if !ok {
		return 0, bad(text, "is not a duration", durationFix)
	}
	rounded, ok := round(millis, Nearest, int64(MaxTime))
	if !ok {
		return 0, bad(text, "is over 3,000 years", "a bare number is in seconds: give its unit, as in 1500ms")
	}
	return cluster.Millis(rounded), nil
}

// asTerms rewrites the clock and ISO 8601 forms as numbers with units.
func asTerms(text string) string {
	if m := clockDuration.FindStringSubmatch(text); m != nil {
		return "0" + m[1] + "d" + m[2] + "h" + m[3] + "m" + m[4] + "." + m[5] + "0s"
	}
	if m := isoDuration.FindStringSubmatch(text); m != nil {
		return m[1] + m[2]
	}
	return text
}

// sumTerms adds up "1h 30m" in milliseconds. Only a lone number may lack its unit.
func sumTerms(text string) (*big.Rat, bool) {
	if len(text) > maxNumberLength {
		return nil, false
	}
	sum := new(big.Rat)
	for first := true; first || text != ""; first = false {
		value, rest, err := cutNumber(text, "")
		if err != nil {
			return nil, false
		}
		text = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzµ")
		nanos := nanosByUnit[rest[:len(rest)-len(text)]]
		if first && rest == "" {
			nanos = nanosByUnit["s"]
		}
		if nanos == 0 {
			return nil, false
		}
		sum.Add(sum, value.Mul(value, big.NewRat(nanos, 1e6)))
		text = strings.TrimSpace(text)
	}
	return sum, true
}
