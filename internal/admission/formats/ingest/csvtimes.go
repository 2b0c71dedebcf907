package ingest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

func (r *csvReader) times(cells []string) (e entry, err error) {
	if e.arrival, err = r.instant(r.arrival, cells, 0); err != nil {
		return e, err
	}
	if e.running, err = r.running.flag(cells); err != nil {
		return e, err
	}
	if e.declared, err = r.declared.optionalDuration(cells); err != nil {
		return e, err
	}
	if e.hasWait = r.wait.optional(cells) != ""; e.hasWait {
		if e.wait, err = r.wait.optionalDuration(cells); err != nil {
			return e, err
		}
	}
	if r.lifetime.present() {
		e.lifetime, err = r.lifetime.duration(r.lifetime.cell(cells))
		return e, err
	}
	if r.end.optional(cells) == "" {
		r.trace.notice("rows with no end are still running, and hold their room to the end of the trace")
		e.lifetime = stillRunning
		return e, nil
	}
	start, from := e.arrival, r.arrival
	if r.start.present() {
		from = r.start
		if start, err = r.instant(from, cells, e.arrival); err != nil {
			return e, err
		}
	}
	end, err := r.instant(r.end, cells, start)
	if e.lifetime = end - start; err == nil && e.lifetime < 0 {
		err = fault.Usage(fmt.Sprintf("end %q is before %s %q", r.end.cell(cells), from.field, from.cell(cells)),
			"correct the row, or check --map, --date-order and --timezone")
	}
	return e, err
}

// instant reads seconds or a date, but not both in one file.
func (r *csvReader) instant(c *column, cells []string, earliest cluster.Millis) (instant cluster.Millis, err error) {
	text := c.cell(cells)
	if c.second >= 0 {
		text = strings.TrimSpace(text + " " + cells[c.second])
	}
	if r.dayNumbers {
		const unixEpochDay = 25569
		if instant, err = c.duration(text); err != nil {
			return 0, err
		}
		text = time.UnixMilli(int64(instant - unixEpochDay*cluster.Day)).UTC().Format("2006-01-02T15:04:05.000")
	}
	isDate := hasDateMarks(text)
	if !isDate {
		if instant, err = c.duration(text); err != nil && !spellsDate(text) {
			return 0, err
		}
		isDate = err != nil
	}
	if isDate {
		millis, err := r.calendar.InstantFrom(int64(earliest), text)
		if instant = cluster.Millis(millis); err != nil {
			return 0, about(c.field, err)
		}
	}
	r.trace.dated, r.sawSeconds = r.trace.dated || isDate, r.sawSeconds || !isDate
	if r.trace.dated && r.sawSeconds {
		return 0, fault.Usage(c.field+" "+spelling.Quote(text)+" mixes dates with seconds", "write every time the same way")
	}
	return instant, nil
}

func hasDateMarks(text string) bool {
	return strings.ContainsAny(text, ":/") || strings.Count(text, "-") > 1
}

func looksLikeDate(text string) bool {
	_, err := notation.Number(strings.ReplaceAll(text, ",", ""))
	return hasDateMarks(text) || err != nil && spellsDate(text)
}

// spellsDate reports whether text, which is no number, has the parts of a date.
func spellsDate(text string) bool {
	return strings.Count(text, ".")+strings.Count(text, " ") > 1 || len(text) >= len("31Jan2024") && strings.ContainsAny(text, "TJFMASOND")
}

var shortened = regexp.MustCompile(`^\d[.,]\d{1,5}E\+(09|1\d)$`)

// checkNumericDates looks for dates saved as bare numbers, which would pass for seconds.
// With an end column that would shrink every lifetime, so the user must choose.
func (r *csvReader) checkNumericDates(sample [][]string) error {
	allAre := func(isDate func(text string) bool) bool {
		return !slices.ContainsFunc(sample, func(cells []string) bool {
			return !isDate(r.arrival.cell(cells)) || !isDate(cmp.Or(r.end.optional(cells), r.arrival.cell(cells)))
		})
	}
	if slices.ContainsFunc(sample, func(cells []string) bool { return shortened.MatchString(r.arrival.cell(cells)) }) {
		r.trace.notice("a spreadsheet seems to have cut arrivals short, as in 1.70675E+09; give the column a number format and save it again")
	}
	var kind, fix string
	switch unit, _ := units.Duration("1" + r.arrival.unit); {
	case len(sample) == 0:
		return nil
	case r.arrival.unit != "":
		r.dayNumbers = unit == cluster.Day && allAre(r.isDayNumber)
		return nil
	case r.arrival.second < 0 && allAre(func(text string) bool { return looksLikeDate(text) && !strings.ContainsAny(text, ":T") }):
		r.trace.notice("the dates have no time of day, so each is midnight; if another column has it, pass --map arrival=DATE+TIME")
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
	bare := column{mark: r.arrival.mark}
	day, _ := bare.duration(text) // a fault reads as 0
	return year2000 <= day && day <= year2050
}

func isCompactDate(text string) bool {
	date, err := time.Parse("20060102", text)
	return err == nil && 1990 <= date.Year() && date.Year() <= 2050
}
