package delimited

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const maxTitleLines = 100

// Table is delimited text, perhaps with a title above its header.
type Table struct {
	in        *Input
	Header    []string
	Delimiter rune
	Plain     string // if set, this separates the cells instead, and quotation marks mean nothing
	Line      int    // of the header; 0 where there is none
	Offset    int    // of the first row
	Matches   int    // how many wanted names the header has
}

// FindTable takes as the header the line, near the top, that has the most of the wanted names.
func FindTable(in *Input, wanted []string) *Table {
	names := map[string]bool{}
	for _, name := range wanted {
		names[spelling.Fold(name)] = true
	}
	best, line, offset := &Table{in: in, Delimiter: ','}, 0, 0
	for text := range bytes.Lines(in.Head) {
		if line, offset = line+1, offset+len(text); line > maxTitleLines {
			break
		}
		for _, delimiter := range ",;\t|" {
			t := &Table{in: in, Header: splitLine(text, delimiter), Delimiter: delimiter, Line: line, Offset: offset}
			for _, cell := range t.Header {
				if name, _ := CutBracket(cell); names[spelling.Fold(cell)] || names[spelling.Fold(name)] {
					t.Matches++
				}
			}
			if t.Matches > best.Matches || t.Matches == best.Matches && t.filled() > best.filled() && (t.Matches == 0 || line == best.Line) {
				best = t
			}
		}
	}
	return best
}

// filled counts the headings, so that a title which a spreadsheet padded with empty cells loses.
func (t *Table) filled() (n int) {
	for _, cell := range t.Header {
		if IsFilled(cell) {
			n++
		}
	}
	return n
}

// Headless returns the table of a file that has no header line.
func Headless(in *Input, header []string) *Table {
	t := FindTable(in, nil) // the widest line shows the delimiter
	t.Header, t.Line, t.Offset = slices.Clone(header), 0, 0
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
		if cell != "" && (!isVisibleASCII(cell[0]) || !isVisibleASCII(cell[len(cell)-1])) { // nearly no cell of a large trace
			cells[i] = strings.TrimSpace(cell)
		}
	}
	return cells
}

func isVisibleASCII(c byte) bool { return '!' <= c && c <= '~' }

// CutBracket splits "Memory (MiB)" into its name and its unit.
func CutBracket(heading string) (name, unit string) {
	if i := strings.IndexAny(heading, "(["); i > 0 && strings.ContainsAny(heading[len(heading)-1:], ")]") {
		return strings.TrimSpace(heading[:i]), strings.TrimSpace(heading[i+1 : len(heading)-1])
	}
	return heading, ""
}

// IsFilled reports whether a cell holds anything.
func IsFilled(cell string) bool { return cell != "" }

// Rows calls visit with the trimmed cells of each row that is not empty; it may not keep the slice.
func (t *Table) Rows(visit func(cells []string, line int) error) error {
	if _, err := t.in.Text.Discard(t.Offset); err != nil {
		return err
	}
	return t.scan(t.in.Text, visit)
}

// Sample returns the whole rows within the head of the file.
func (t *Table) Sample() [][]string {
	var rows [][]string
	head := t.in.Head[t.Offset:]
	if len(t.in.Head) == MaxLineBytes {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	// Any fault is met again, and reported, when the rows are read.
	_ = t.scan(bufio.NewReaderSize(bytes.NewReader(head), len(head)+1), func(cells []string, _ int) error {
		if len(cells) >= len(t.Header) && !t.IsHeader(cells) {
			rows = append(rows, slices.Clone(cells))
		}
		return nil
	})
	return rows
}

// IsHeader reports whether a row repeats the header, as where files were joined.
func (t *Table) IsHeader(cells []string) bool {
	return len(cells) >= len(t.Header) && slices.EqualFunc(cells[:len(t.Header)], t.Header, strings.EqualFold)
}

func (t *Table) scan(text *bufio.Reader, visit func(cells []string, line int) error) error {
	filled := func(cells []string, line int) error {
		if !slices.ContainsFunc(trimmed(cells), IsFilled) {
			return nil
		}
		return visit(cells, line)
	}
	if t.Plain != "" {
		return EachLine(t.in.Name, text, t.Line, func(row string, line int) error {
			return filled(strings.Split(row, t.Plain), line)
		})
	}
	bounded := &io.LimitedReader{R: text}
	reader := newCSVReader(bounded, t.Delimiter)
	for line := t.Line; ; {
		bounded.N = MaxLineBytes
		cells, err := reader.Read()
		switch {
		case bounded.N == 0:
			return tooLong(t.in.Name, line+1)
		case err != nil:
			return t.explain(err)
		}
		line, _ = reader.FieldPos(0)
		line += t.Line
		if err := filled(cells, line); err != nil {
			return err
		}
	}
}

func (t *Table) explain(err error) error {
	var syntax *csv.ParseError
	if errors.As(err, &syntax) {
		return fault.At(t.in.Name, t.Line+syntax.StartLine, "a quotation mark is unclosed or out of place",
			`put the whole cell in quotes and double those inside, as in "a ""b"""`)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func tooLong(file string, line int) error {
	return fault.At(file, line, "the row is longer than 1 MiB", "look for an unclosed quotation mark, or check the file's format")
}

// EachLine numbers the lines of text from after+1.
func EachLine(file string, text *bufio.Reader, after int, visit func(row string, line int) error) error {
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
