package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// checkNumericDates looks for dates saved as bare numbers, which would pass for seconds.
// With an end column that would shrink every lifetime, so the user must choose.
func (r *csvReader) checkNumericDates(sample [][]string) error {
	allAre := func(isDate func(text string) bool) bool {
		return !slices.ContainsFunc(sample, func(cells []string) bool {
			return !isDate(r.arrival.cell(cells)) || !isDate(cmp.Or(r.end.optional(cells), r.arrival.cell(cells)))
		})
	}
	var kind, fix string
	switch {
	case r.arrival.unit != "" || len(sample) == 0:
		return nil
	case allAre(r.isDayNumber):
		kind, fix = "a spreadsheet's day number", "give their unit, as in --map arrival=COLUMN:d for days or :s for seconds"
	case allAre(isCompactDate):
		kind, fix = "a date", "write dates as in 2024-01-31, or pass --map arrival=COLUMN:s for seconds"
	default:
		return nil
	}
	doubt := spelling.Quote(r.arrival.cell(sample[0])) + " may be " + kind
	if r.end.present() {
		return fault.At(r.table.in.Name, r.table.Line+1, "arrival "+doubt+", or seconds", fix)
	}
	r.trace.notice("arrivals are read as seconds, though " + doubt + "; " + fix)
	return nil
}

func (r *csvReader) isDayNumber(text string) bool {
	const year2000, year2050 = 36526 * cluster.Second, 54789 * cluster.Second
	day, _ := r.arrival.duration(text) // a fault reads as 0
	return year2000 <= day && day <= year2050
}

func isCompactDate(text string) bool {
	date, err := time.Parse("20060102", text)
	return err == nil && 1990 <= date.Year() && date.Year() <= 2050
}
