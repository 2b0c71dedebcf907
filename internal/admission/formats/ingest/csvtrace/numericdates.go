package csvtrace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// mostly reports whether nearly all the cells of a column that hold a time are of some kind, and at least one is.
func mostly(rows [][]string, column int, isKind func(text string) bool) bool {
	yes, no, c := 0, 0, reading.Column{Index: column}
	for _, cells := range rows {
		switch text := c.OptionalTime(cells); {
		case text == "" || isZeroTime(text):
		case isKind(text):
			yes++
		default:
			no++
		}
		if no > len(rows)/20 {
			return false
		}
	}
	return yes > 0 && no <= yes/20
}

// A spreadsheet counts days from 1900. These are the years 2000 and 2050.
const firstDayNumber, lastDayNumber = 36526, 54789

func isDayNumber(text string) bool {
	day, err := number(text)
	return err == nil && firstDayNumber <= day && day <= lastDayNumber
}

func isDateAlone(text string) bool {
	return reading.LooksLikeDate(text) && !strings.ContainsAny(text, ":T")
}

// MayPassForDates reports whether a trace's arrivals, written in seconds, could be refused as dates saved as numbers.
func MayPassForDates(trace *workload.Trace) bool {
	const firstRows = 1000
	var rows [][]string
	for _, row := range trace.Rows[:min(len(trace.Rows), firstRows)] {
		rows = append(rows, []string{reading.Seconds(row.Arrival)})
	}
	return mostly(rows, 0, isDayNumber) || mostly(rows, 0, reading.IsCompactDate)
}

// checkDayNumbers refuses a file whose first rows look like day numbers, unless the whole of it shows seconds.
func (r *reader) checkDayNumbers() error {
	if r.ifDayNumbers == nil {
		return nil
	}
	within, first, last := 0, cluster.Forever, cluster.Millis(0)
	for i := range r.trace.Rows {
		if at := r.trace.At(i).Arrival; firstDayNumber*cluster.Second <= at && at <= lastDayNumber*cluster.Second {
			within, first, last = within+1, min(first, at), max(last, at)
		}
	}
	const twentyYears = 7305 * cluster.Second
	if within*2 < r.trace.Rows || last-first > twentyYears {
		return nil
	}
	return r.ifDayNumbers
}

var shortened = regexp.MustCompile(`^\d[.,]\d{1,5}E\+(09|1\d)$`)

// checkNumericDates refuses dates saved as bare numbers, which as seconds would crowd weeks into a minute.
func (r *reader) checkNumericDates(sample [][]string) error {
	are := func(isKind func(string) bool) bool { return mostly(sample, r.arrival.Index, isKind) }
	withUnit := func(unit string) string {
		pairs := slices.DeleteFunc(slices.Clone(r.table.In.Mapping), func(pair reading.Mapped) bool { return spelling.Fold(pair.Field) == "arrival" })
		return slices.Insert(pairs, 0, reading.Mapped{Field: "arrival", Source: r.arrival.Heading + ":" + unit}).Flag()
	}
	refuse := func(kind, fix string) error {
		return fault.At(r.table.In.Name, r.table.Line+1, "arrival "+spelling.Quote(r.arrival.Cell(sample[0]))+" may be "+kind+", or seconds", fix)
	}
	switch unit, _ := units.Duration("1" + r.arrival.Unit); {
	case r.arrival.Unit != "":
		r.dayNumbers = unit == cluster.Day && are(isDayNumber)
	case r.arrival.Second < 0 && are(isDateAlone):
		r.trace.Notice("the dates have no time of day, so each is midnight; if another column has it, pass --map arrival=DATE+TIME")
	case are(shortened.MatchString):
		return fault.At(r.table.In.Name, r.table.Line+1, "a spreadsheet has cut the arrivals short, as in "+r.arrival.Cell(sample[0]),
			"give the column a number format and save it again, or to take them as they are pass "+withUnit("s"))
	case are(isDayNumber):
		r.ifDayNumbers = refuse("a spreadsheet's day number", "for days pass "+withUnit("d")+" and for seconds :s in place of :d")
	case are(reading.IsCompactDate):
		return refuse("a date", "write dates as in 2024-01-31, or for seconds pass "+withUnit("s"))
	}
	r.absolute = r.dayNumbers || are(func(text string) bool {
		instant, err := r.arrival.Duration(text)
		return instant >= reading.EarliestDate || err != nil && reading.LooksLikeDate(text)
	})
	return nil
}
