package scontrol

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const maxLines = 2_000_000

// eachLine gives visit each line without its end, and places its faults.
func eachLine(name string, text io.Reader, visit func(text string, line int) error) error {
	return delimited.EachLine(name, bufio.NewReaderSize(text, maxLineBytes), 0, func(text string, line int) error {
		if line > maxLines {
			return fault.At(name, line, fmt.Sprintf("there are over %d lines", maxLines), "check that this is the right file")
		}
		return textfile.Locate(visit(strings.TrimRight(text, "\r\n"), line), name, line, "")
	})
}

// A table is one that sshare or sacctmgr prints: with bars between its cells, or in columns that a ruler marks.
type table struct {
	headings []string
	hasBars  bool
	columns  [][]int // where each starts and ends, once the ruler has been seen
}

// tableOf returns the table of which text would be the header.
func tableOf(text string) *table {
	if strings.Contains(text, "|") {
		return &table{headings: strings.Split(text, "|"), hasBars: true}
	}
	return &table{headings: strings.Fields(text)}
}

func (t *table) has(heading string) bool { return spelling.Index(t.headings, heading) >= 0 }

var dashes = regexp.MustCompile(`-+`)

// takeRuler reports whether text is the line of dashes under a header.
func (t *table) takeRuler(text string) bool {
	if t.hasBars || strings.Trim(text, "- ") != "" {
		return false
	}
	t.columns = dashes.FindAllStringIndex(text, -1)
	return true
}

// isRow tells the table's rows, and its ruler, from the settings that may follow it.
func (t *table) isRow(text string) bool {
	if t.hasBars {
		return strings.Count(text, "|") == len(t.headings)-1
	}
	first := strings.Fields(text)
	return len(first) > 0 && !strings.Contains(first[0], "=") && !shownSetting.MatchString(text) && first[0] != "Configuration"
}

// cell returns a row's cell with the spaces around it, or "" if there is none under that heading.
func (t *table) cell(text, heading string) string {
	i := spelling.Index(t.headings, heading)
	if t.hasBars {
		if cells := strings.Split(text, "|"); i >= 0 && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	if i < 0 || i >= len(t.columns) {
		return ""
	}
	return text[min(t.columns[i][0], len(text)):min(t.columns[i][1], len(text))]
}

// checkUncut refuses a name that its column was too narrow for, since it would match no job's.
func (t *table) checkUncut(name, command string) error {
	switch {
	case !t.hasBars && strings.HasSuffix(name, "+"):
		return fault.Usage("the name "+spelling.Quote(name)+" is cut short", "give the output of "+command)
	case !utf8.ValidString(name):
		return fault.Usage("the name "+spelling.Quote(name)+" is not UTF-8", "save the file as UTF-8")
	}
	return nil
}
