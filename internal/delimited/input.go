// Package delimited reads tables of text as people save them: with any usual separator, a title
// above the header, and empty rows.
package delimited

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// MaxLineBytes bounds a row, and is also how much of a file shows its format and notation.
const MaxLineBytes = 1 << 20

// Input is a file that is about to be read.
type Input struct {
	Name string
	Text *bufio.Reader
	Head []byte // the first MaxLineBytes
}

// NewInput looks at the start of a file. The fix is offered if it is empty.
func NewInput(file *textfile.File, fix string) (*Input, error) {
	text := bufio.NewReaderSize(file, MaxLineBytes)
	head, err := text.Peek(MaxLineBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(bytes.TrimSpace(head)) == 0:
		return nil, fault.At(file.Name, 0, "is empty", fix)
	case bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0:
		return nil, fault.At(file.Name, 0, "is not text that usher can read", "unpack or export it as CSV; for UTF-16 with no byte-order mark, pass --encoding utf-16le")
	}
	head = bytes.Clone(head)
	if bytes.IndexByte(head, '\n') < 0 { // a spreadsheet's "CSV (Macintosh)" ends lines with \r
		head = bytes.ReplaceAll(head, []byte{'\r'}, []byte{'\n'})
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(returnAsNewline)), MaxLineBytes)
	}
	return &Input{Name: file.Name, Text: text, Head: head}, nil
}

// CheckUTF8 returns a fault for the first whole line of the head that is not UTF-8.
func (in *Input) CheckUTF8() error {
	line := 0
	for text := range bytes.Lines(in.Head) {
		line++
		if bytes.HasSuffix(text, []byte{'\n'}) && !utf8.Valid(text) {
			return fault.At(in.Name, line, "the text is not UTF-8", textfile.EncodingFix)
		}
	}
	return nil
}

func returnAsNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}
