package reading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Summary says how a file was read.
type Summary struct {
	File     string
	Format   string
	Requests int
	// Notices say, once each, what was ignored or assumed.
	Notices []string
	// Skipped counts the rows that are not requests, in order of first sight.
	Skipped []Skip

	// These keep, for writing, what the trace itself cannot hold.
	Overrides map[string]bool // the columns in which a row states a value that its type differs from, or may
	Stated    StatedPeriod
	Shapes    []*Shape // by row; nil unless some leave things to a cluster file
}

// Skip counts the rows skipped for one reason.
type Skip struct {
	Reason string
	Rows   int
}

// Lines returns what to tell the user on standard error: nothing, for a clean trace.
func (s Summary) Lines() []string {
	var lines []string
	if s.Format != "csv" || len(s.Skipped) > 0 {
		lines = append(lines, fmt.Sprintf("%s: read %s as %s%s", s.File, spelling.Counted(s.Requests, "request"), s.Format, s.skips()))
	}
	for _, notice := range s.Notices {
		lines = append(lines, s.File+": "+notice)
	}
	return lines
}

func (s Summary) skips() string {
	if len(s.Skipped) == 0 {
		return ""
	}
	rows, reasons := 0, make([]string, len(s.Skipped))
	for i, skip := range s.Skipped {
		rows, reasons[i] = rows+skip.Rows, fmt.Sprintf("%s: %d", skip.Reason, skip.Rows)
	}
	return fmt.Sprintf("; skipped %s (%s)", spelling.Counted(rows, "row"), strings.Join(reasons, ", "))
}

// Reasons and notices that several formats share.
const (
	NeverRan       = "never ran"
	RepeatedHeader = "repeated header"
)

// Skip counts a row that is no request.
func (b *Builder) Skip(reason string) {
	skipped := &b.Summary.Skipped
	i := slices.IndexFunc(*skipped, func(s Skip) bool { return s.Reason == reason })
	if i < 0 {
		i, *skipped = len(*skipped), append(*skipped, Skip{Reason: reason})
	}
	(*skipped)[i].Rows++
}

// Notice tells the user something, once.
func (b *Builder) Notice(text string) {
	const mostNotices = 40
	if notices := b.Summary.Notices; len(notices) < mostNotices && !slices.Contains(notices, text) {
		b.Summary.Notices = append(b.Summary.Notices, text)
	}
}

// NoteClocks says where a change of the clocks may have moved a time. It matters more to
// a lifetime that is the difference of two times than to an arrival.
func (b *Builder) NoteClocks(calendar *notation.Calendar, subtracts bool) {
	if text := calendar.Repeated(); text != "" {
		b.Notice(spelling.Quote(text) + " comes twice, as the clocks go back; such times are read as the first unless that ends a request before it starts; to be exact, write their offsets")
	}
	if subtracts && calendar.AssumedUTC() {
		b.Notice("times that name no zone are read as UTC; if your clocks changed in this period, pass --timezone")
	}
}
