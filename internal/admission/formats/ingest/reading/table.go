package reading

import (
	"bytes"
	"strings"

	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
)

// A Table is delimited text, with the options that it is read by.
type Table struct {
	*delimited.Table
	In *Input
}

// OpenTable finds the header, unless --columns gives the header.
func OpenTable(in *Input, wanted []string) *Table {
	if len(in.Columns) == 0 {
		return &Table{delimited.FindTable(in.Input, wanted), in}
	}
	t := &Table{delimited.Headless(in.Input, in.Columns), in}
	if first, _, _ := bytes.Cut(bytes.TrimSpace(in.Head), []byte{'\n'}); bytes.Count(first, []byte{'|'}) >= max(len(in.Columns)/2, 1) {
		t.Delimiter = '|' // lists of nodes and of TRES may hold more commas than the line has bars
	}
	for i, name := range t.Header {
		name, _, _ = strings.Cut(name, "%") // sacct's --format=JobName%30
		t.Header[i] = strings.TrimSpace(name)
	}
	return t
}

// Calendar settles the order of day and month by the flag, or else by the first date that shows it.
func (t *Table) Calendar(sample [][]string, columns ...int) notation.Calendar {
	order := t.In.DateOrder
	for _, cells := range sample {
		for _, column := range columns {
			if order == "" && column >= 0 {
				order = notation.OrderOf(cells[column])
			}
		}
	}
	return notation.Calendar{Order: order, Zone: t.In.Zone}
}
