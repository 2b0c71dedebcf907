package ingest

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/spelling"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/fault"
)

const maxTitleLines = 100

// A table is delimited text, perhaps with a title above its header.
type table struct {
	in        *input
	header    []string
	delimiter rune
	unquoted  bool // quotation marks mean nothing
	line      int  // of the header; 0 where --columns stands in for it
	offset    int  // of the first row
	matches   int  // how many wanted names the header has
}

// findTable takes as the header the line, near the top, that has the most of the wanted names.
func findTable(in *input, wanted []string) *table {
	names := map[string]bool{}
	for _, name := range wanted {
		names[spelling.Fold(name)] = true
	}
	best, line, offset := &table{in: in, delimiter: ','}, 0, 0
	for text := range bytes.Lines(in.head) {
		if line, offset = line+1, offset+len(text); line > maxTitleLines {
			break
		}
		for _, delimiter := range ",;\t|" {
			t := &table{in: in, header: splitLine(text, delimiter), delimiter: delimiter, line: line, offset: offset}
			for _, cell := range t.header {
				if name, _ := cutBracket(cell); names[spelling.Fold(cell)] || names[spelling.Fold(name)] {
					t.matches++
				}
			}
			if t.matches > best.matches || t.matches == best.matches && len(t.header) > len(best.header) && (t.matches == 0 || line == best.line) {
				best = t
			}
		}
	}
	return best
}

// openTable is findTable, unless --columns gives the header.
func openTable(in *input, wanted []string) *table {
	if len(in.Columns) == 0 {
		return findTable(in, wanted)
	}
	t := findTable(in, nil) // the widest line shows the delimiter
	t.header, t.line, t.offset = slices.Clone(in.Columns), 0, 0
	if first, _, _ := bytes.Cut(bytes.TrimSpace(in.head), []byte{'\n'}); bytes.Count(first, []byte{'|'}) >= max(len(in.Columns)/2, 1) {
		t.delimiter = '|' // lists of nodes and of TRES may hold more commas than the line has bars
	}
	for i, name := range t.header {
		name, _, _ = strings.Cut(name, "%") // sacct's --format=JobName%30
		t.header[i] = strings.TrimSpace(name)
	}
	return t
}

func splitLine(text []byte, delimiter rune) []string {
	reader := newCSVReader(bytes.NewReader(text), delimiter)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // a line that does not parse is no header
	return trimmed(cells)
}

func newCSVReader(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = delimiter, -1, true
	reader.TrimLeadingSpace = delimiter != '\t'
	return reader
}

func trimmed(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// cutBracket splits "Memory (MiB)" into its name and its unit.
func cutBracket(heading string) (name, unit string) {
	if i := strings.IndexAny(heading, "(["); i > 0 && strings.ContainsAny(heading[len(heading)-1:], ")]") {
		return strings.TrimSpace(heading[:i]), strings.TrimSpace(heading[i+1 : len(heading)-1])
	}
	return heading, ""
}

func isFilled(cell string) bool { return cell != "" }

// rows calls visit with the trimmed cells of each row that is not empty; it may not keep the slice.
func (t *table) rows(visit func(cells []string, line int) error) error {
	if _, err := t.in.text.Discard(t.offset); err != nil {
		return err
	}
	return t.scan(t.in.text, visit)
}

// sample returns the whole rows within the head of the file.
func (t *table) sample() [][]string {
	var rows [][]string
	head := t.in.head[t.offset:]
	if len(t.in.head) == maxLineBytes {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	// Any fault is met again, and reported, when the rows are read.
	_ = t.scan(bufio.NewReaderSize(bytes.NewReader(head), len(head)+1), func(cells []string, _ int) error {
		if len(cells) >= len(t.header) && !t.isHeader(cells) {
			rows = append(rows, slices.Clone(cells))
		}
		return nil
	})
	return rows
}

// isHeader reports whether a row repeats the header, as where files were joined.
func (t *table) isHeader(cells []string) bool {
	return len(cells) >= len(t.header) && slices.EqualFunc(cells[:len(t.header)], t.header, strings.EqualFold)
}

func (t *table) scan(text *bufio.Reader, visit func(cells []string, line int) error) error {
	filled := func(cells []string, line int) error {
		if !slices.ContainsFunc(trimmed(cells), isFilled) {
			return nil
		}
		return visit(cells, line)
	}
	if t.unquoted {
		return eachLine(t.in.name, text, t.line, func(row string, line int) error {
			return filled(strings.Split(row, string(t.delimiter)), line)
		})
	}
	bounded := &io.LimitedReader{R: text}
	reader := newCSVReader(bounded, t.delimiter)
	for line := t.line; ; {
		bounded.N = maxLineBytes
		cells, err := reader.Read()
		switch {
		case bounded.N == 0:
			return tooLong(t.in.name, line+1)
		case err != nil:
			return t.explain(err)
		}
		line, _ = reader.FieldPos(0)
		line += t.line
		if err := filled(cells, line); err != nil {
			return err
		}
	}
}

func (t *table) explain(err error) error {
	var syntax *csv.ParseError
	if errors.As(err, &syntax) {
		return fault.At(t.in.name, t.line+syntax.StartLine, "a quotation mark is unclosed or out of place",
			`put the whole cell in quotes and double those inside, as in "a ""b"""`)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func tooLong(file string, line int) error {
	return fault.At(file, line, "the row is longer than 1 MiB", "look for an unclosed quotation mark, or check --from")
}

// eachLine numbers the lines of text from after+1.
func eachLine(file string, text *bufio.Reader, after int, visit func(row string, line int) error) error {
	for line := after + 1; ; line++ {
		row, err := text.ReadSlice('\n')
		atEnd := errors.Is(err, io.EOF)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return tooLong(file, line)
		case err != nil && !atEnd:
			return err
		}
		if err := visit(string(row), line); err != nil || atEnd {
			return err
		}
	}
}

// calendar settles the order of day and month by the flag, or else by the first date that shows it.
func (t *table) calendar(sample [][]string, columns ...int) units.Calendar {
	order := t.in.DateOrder
	for _, cells := range sample {
		for _, column := range columns {
			if order == "" && column >= 0 {
				order = units.OrderOf(cells[column])
			}
		}
	}
	return units.Calendar{Order: order, Zone: t.in.Zone}
}
