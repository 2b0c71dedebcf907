package page

import (
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
)

const columnGap = "  "

// TableText lays out for the terminal the same table that a page shows.
func TableText(t Table) string {
	titles, widths := make([]string, len(t.Columns)), make([]int, len(t.Columns))
	for i, column := range t.Columns {
		titles[i] = column.Title
	}
	rows := append([][]string{titles}, t.Rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], text.StringWidthWithoutEscSequences(Inert(cell)))
		}
	}

	var out strings.Builder
	writeLine := func(cells []string) { out.WriteString(strings.TrimRight(strings.Join(cells, columnGap), " ") + "\n") }
	if spans := t.Spans(); spans != nil {
		writeLine(groupCells(spans, widths))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			align := text.AlignRight
			if t.Columns[i].IsText {
				align = text.AlignLeft
			}
			cells[i] = align.Apply(Inert(cell), widths[i])
		}
		writeLine(cells)
	}
	return out.String()
}

// groupCells centres each group's name in a rule over its columns, and widens them where it must.
func groupCells(spans []Span, widths []int) []string {
	var cells []string
	for _, span := range spans {
		width := len(columnGap) * (span.Columns - 1)
		for _, columnWidth := range widths[:span.Columns] {
			width += columnWidth
		}
		label, rule := "", " "
		if span.Group != "" {
			label, rule = " "+Inert(span.Group)+" ", "-"
		}
		spare := width - text.StringWidthWithoutEscSequences(label)
		if spare < 0 {
			widths[0], spare = widths[0]-spare, 0
		}
		cells = append(cells, strings.Repeat(rule, spare/2)+label+strings.Repeat(rule, spare-spare/2))
		widths = widths[span.Columns:]
	}
	return cells
}

// Inert keeps a user's text from steering the terminal.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// InertLines is Inert for a text of several lines. Its tabs become spaces.
func InertLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = Inert(line)
	}
	return strings.Join(lines, "\n")
}
