// Package eventfile reads known events from a YAML file.
package eventfile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const (
	maxEvents = 1000
	maxFactor = 1000

	example = "- {type: G2, from: 2026-03-08 18:00, to: 2026-03-08 22:00, factor: 3}"
)

// LoadIn reads the events at path, with their dates as calendar has them.
func LoadIn(path string, calendar units.Calendar) ([]workload.Event, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, calendar)
}

func read(file *textfile.File, calendar units.Calendar) ([]workload.Event, error) {
	records, err := config.ReadRecords(file, "events", example, "type", "from", "to", "factor", "note", "id")
	if err != nil {
		return nil, err
	}
	if len(records) > maxEvents {
		return nil, fault.At(file.Name, records[maxEvents].Line, "there are over 1,000 events", "leave out those that are long past")
	}
	for _, record := range records {
		calendar.Order = cmp.Or(calendar.Order, notation.OrderOf(record.Fields["from"].Text), notation.OrderOf(record.Fields["to"].Text))
	}
	r := reader{file: file.Name, calendar: calendar}
	var events []workload.Event
	for _, record := range records {
		event, err := r.event(record)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

type reader struct {
	file             string
	calendar         units.Calendar
	sawDate, sawSpan bool
}

func (r *reader) event(record config.Record) (event workload.Event, err error) {
	for _, key := range []string{"from", "to", "factor"} {
		if _, given := record.Fields[key]; !given {
			return event, fault.At(r.file, record.Line, fmt.Sprintf("the event has no %q", key), "write it as in "+example)
		}
	}
	event.Type = record.Fields["type"].Text
	from, to, factor := record.Fields["from"], record.Fields["to"], record.Fields["factor"]
	if event.From, err = r.instant(from.Text); err != nil {
		return event, textfile.Locate(err, r.file, from.Line, "from")
	}
	if event.To, err = r.instant(to.Text); err != nil {
		return event, textfile.Locate(err, r.file, to.Line, "to")
	}
	if event.To <= event.From {
		return event, fault.At(r.file, to.Line, "the event does not end after it starts", `make "to" later than "from"`)
	}
	event.Factor, err = Factor(factor.Text)
	return event, textfile.Locate(err, r.file, factor.Line, "factor")
}

// instant reads a date, or a time on the clock of a trace that has no dates.
func (r *reader) instant(text string) (cluster.Millis, error) {
	at, err := units.Duration(text)
	switch {
	case err == nil:
		r.sawSpan = true
	case strings.ContainsAny(text[1:], "-/ ") || strings.Count(text, ".") > 1 || strings.Contains(text, "T"):
		at, err = r.calendar.Instant(text)
		r.sawDate = true
	}
	if err == nil && r.sawDate && r.sawSpan {
		err = fault.Usage(spelling.Quote(text)+" mixes dates with seconds or durations", "write every time in full, as the trace writes its arrivals")
	}
	return at, err
}

// Factor parses how many times the usual arrivals come: "3", "3x" or "0,5".
func Factor(text string) (float64, error) {
	number, mark := strings.Trim(text, "xX× "), notation.Point
	if strings.Contains(number, ",") {
		mark = 0
	}
	number, err := mark.Plain(number, "write it with a decimal point and no grouping")
	if err != nil {
		return 0, err
	}
	factor, err := notation.Number(number)
	if err != nil || factor > maxFactor || strings.HasPrefix(number, "+") {
		return 0, fault.Usage(spelling.Quote(text)+" is not a number from 0 to 1,000", "write 3 for three times the usual arrivals, or 0.5 for half")
	}
	return factor, nil
}

// Spell puts the events' types in the letter case that a trace has for them. Notices tells of any that is ambiguous.
func Spell(events []workload.Event, trace *workload.Trace) {
	var names spelling.Names
	for _, name := range trace.Types.All() {
		names.Add(name.Text)
	}
	for i := range events {
		events[i].Type, _ = names.Resolve("type", events[i].Type)
	}
}

// Notices returns a line for each event that can have no effect on a trace, or on the time ahead of it.
func Notices(events []workload.Event, trace *workload.Trace, ahead cluster.Millis) []string {
	if len(trace.Rows) == 0 {
		return nil
	}
	var names, notices []string
	known := map[string]bool{"": true}
	for _, name := range trace.Types.All() {
		names, known[name.Text] = append(names, name.Text), true
	}
	first, last := trace.Rows[0].Arrival, trace.Rows[len(trace.Rows)-1].Arrival
	clock := "seconds or durations"
	if trace.Dated {
		clock = "dates"
	}
	for i, e := range events {
		switch {
		case !known[e.Type]:
			notices = append(notices, fmt.Sprintf("event %d has no effect: the trace has no type %s; %s", i+1, spelling.Quote(e.Type), spelling.Hint(names, e.Type)))
		case e.To <= first:
			notices = append(notices, fmt.Sprintf("event %d has no effect: it ends before the trace starts, whose times are %s", i+1, clock))
		case e.From > last+ahead:
			notices = append(notices, fmt.Sprintf("event %d has no effect: it starts too long after the trace ends, whose times are %s", i+1, clock))
		}
	}
	return notices
}
