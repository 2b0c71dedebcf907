package csvtrace

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// unitWords give a heading's unit. Those that have other meanings do so only at its end, as in duration_min.
type unitWords struct{ anywhere, atEnd []string }

var (
	timeWords = unitWords{
		anywhere: []string{"ms", "secs", "seconds", "mins", "minutes", "hrs", "hours", "days"},
		atEnd:    []string{"ns", "sec", "min", "h", "hr"},
	}
	sizeWords = unitWords{anywhere: []string{"bytes", "kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib"}}
	cpuWords  = unitWords{anywhere: []string{"milli", "millicores", "millicpu"}}

	// englishUnits translates French and German ones, which count in brackets and at a heading's end.
	englishUnits = map[string]string{
		"secondes": "seconds", "sekunden": "seconds", "minuten": "minutes", "heures": "hours", "stunden": "hours", "std": "hours", "jours": "days", "tage": "days",
		"ko": "kb", "mo": "mb", "go": "gb", "to": "tb", "kio": "kib", "mio": "mib", "gio": "gib", "tio": "tib",
	}

	word     = regexp.MustCompile(`[KMGT]i?B\b|\p{Lu}?\p{Ll}+|\p{Lu}+`)
	zoneName = regexp.MustCompile(`^([A-Z]{1,4}T|UTC)([+-][\d:]+)?$|^[A-Z][a-z]+/[A-Z]|^(Pacific|Mountain|Central|Eastern)\b`)
)

// wordsOf splits "RAM_MiB" or "runTime (ms)" into words in lower case.
func wordsOf(heading string) []string {
	words := word.FindAllString(strings.ReplaceAll(heading, "_", " "), -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// settleUnits completes and tries each column's unit before any row is read.
func (r *reader) settleUnits(sample [][]string) error {
	dated := slices.ContainsFunc(sample[:min(len(sample), 100)], func(cells []string) bool {
		return reading.LooksLikeDate(r.arrival.OptionalTime(cells))
	})
	if err := r.settleZone(dated); err != nil {
		return err
	}
	times := []*reading.Column{r.lifetime, r.declared, r.wait, r.eviction, r.patience}
	if !dated {
		times = append(times, r.arrival, r.start, r.end)
	}
	for _, c := range times {
		r.takeUnitFromName(c, timeWords)
		if clock := strings.ToLower(c.Unit); strings.Contains(clock, ":") { // "hh:mm" or "mm:ss"
			c.Unit = clock[:1]
		}
		if _, err := units.Duration("1" + c.Unit); err != nil {
			return r.unknownUnit(c, "ms, s, h or d")
		}
	}
	r.shareTimeUnit()
	r.noteAssumedSeconds(sample)
	for _, c := range r.amounts {
		if units.IsSize(c.Field) {
			r.takeUnitFromName(c, sizeWords)
		} else {
			r.takeUnitFromName(c, cpuWords)
		}
		if slices.Contains(cpuWords.anywhere, strings.ToLower(c.Unit)) {
			c.Unit = "m"
		}
		if _, err := units.Amount(c.Field, "0"+c.Unit, units.Up); err != nil && c.Unit != reading.Percent {
			return r.unknownUnit(c, "m or percent for cpu, or Mi or B for a size,")
		}
		if !units.IsSoldAsBinary("memory", c.Unit) {
			continue
		}
		if prefix := strings.ToUpper(c.Unit[:1]); units.IsSoldAsBinary(c.Field, c.Unit) {
			r.trace.Notice(c.Field + " in " + prefix + "B is read as " + prefix + "iB, as memory is sold; if it is decimal, pass --map " + c.Field + "=COLUMN:" + prefix)
		} else {
			r.trace.Notice(c.Field + " is read in decimal " + prefix + "B; if it is binary, pass --map " + c.Field + "=COLUMN:" + prefix + "i")
		}
	}
	return r.settlePricePeriod()
}

func (r *reader) unknownUnit(c *reading.Column, examples string) error {
	return fault.At(r.table.In.Name, r.table.Line, "unknown unit "+spelling.Quote(c.Unit)+" for "+c.Field,
		"give one such as "+examples+" with --map "+c.Field+"=COLUMN:UNIT")
}

// translated returns the unit that a French or German word stands for, if it is one of these, or "".
func (u unitWords) translated(word string) string {
	if english := englishUnits[strings.ToLower(word)]; slices.Contains(u.anywhere, english) {
		return english
	}
	return ""
}

// in returns the last unit that a heading names, or "".
func (u unitWords) in(heading string) string {
	words := wordsOf(heading)
	for i, word := range slices.Backward(words) {
		isLast := i == len(words)-1
		if slices.Contains(u.anywhere, word) || isLast && slices.Contains(u.atEnd, word) {
			return word
		}
		if english := u.translated(word); isLast && english != "" {
			return english
		}
	}
	return ""
}

func (r *reader) takeUnitFromName(c *reading.Column, known unitWords) {
	if c.Unit != "" || !c.IsRenamed() {
		c.Unit = cmp.Or(known.translated(c.Unit), c.Unit)
	} else if c.Unit = known.in(c.Heading); c.Unit != "" {
		r.trace.Notice(c.Field + " is read in " + c.Unit + ", as the heading " + spelling.Quote(c.Heading) + " says")
	}
}

// noteAssumedSeconds speaks up for another program's lifetimes, which are as often in hours.
func (r *reader) noteAssumedSeconds(sample [][]string) {
	c := r.lifetime
	if c.Unit == "" && c.IsRenamed() && len(sample) > 0 && !strings.ContainsFunc(c.Cell(sample[0]), func(r rune) bool { return r == ':' || unicode.IsLetter(r) }) {
		r.trace.Notice(spelling.Quote(c.Heading) + " is read in seconds; for hours, pass " + reading.Mapping{{Field: c.Field, Source: c.Heading + ":h"}}.Flag())
	}
}

// settleZone reads the brackets after the heading of a column of dates, which hold no unit.
func (r *reader) settleZone(dated bool) error {
	for _, c := range []*reading.Column{r.arrival, r.start, r.end} {
		switch {
		case strings.EqualFold(c.Unit, "UTC") || c.Unit == "GMT":
			if r.calendar.Zone != nil && r.calendar.Zone != time.UTC {
				return fault.At(r.table.In.Name, r.table.Line, "the heading "+spelling.Quote(c.Heading)+" and --timezone disagree", "leave out --timezone, or correct the heading")
			}
			r.calendar.Zone = time.UTC
		case !dated:
			continue
		case zoneName.MatchString(c.Unit) && r.table.In.Zone == nil:
			return fault.At(r.table.In.Name, r.table.Line, "the heading "+spelling.Quote(c.Heading)+" names a time zone", "pass its region, as in --timezone Europe/Berlin")
		}
		c.Unit = ""
	}
	return nil
}

// shareTimeUnit gives instants with no unit that of the others, since they come from one clock.
func (r *reader) shareTimeUnit() {
	unit := cmp.Or(r.arrival.Unit, r.start.Unit, r.end.Unit)
	for _, c := range []*reading.Column{r.arrival, r.start, r.end} {
		if c.Present() && c.Unit == "" && unit != "" {
			c.Unit = unit
			r.trace.Notice(c.Field + " is read in " + unit + ", like the other times; if it differs, pass --map " + c.Field + "=COLUMN:UNIT")
		}
	}
}
