// Package textfile opens users' text files: plain, compressed, in an archive or as a workbook.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const bufferBytes = 64 << 10

// EncodingFix is the fix for text in a legacy encoding such as Windows-1252.
const EncodingFix = `name a trace's encoding, as in --encoding windows-1252, or save the file as "CSV UTF-8"`

// File reads as UTF-8. Its errors, io.EOF apart, are input faults with file and line.
type File struct {
	Name     string // for messages
	text     io.Reader
	closer   io.Closer
	newlines int
	err      error
}

// Options settle what a file's bytes do not say.
type Options struct {
	Encoding string // a name such as windows-1252; by default UTF-8. A byte-order mark overrides it.
	Sheet    string // of a workbook
}

// Open opens the file at path, or standard input for "-".
func Open(path string) (*File, error) { return Options{}.Open(path) }

// Open opens the file at path, or standard input for "-".
func (o Options) Open(path string) (*File, error) {
	if path == "-" {
		return o.read("standard input", os.Stdin)
	}
	raw, err := os.Open(path)
	if err != nil {
		return nil, explain(path, 0, err)
	}
	file, err := o.read(path, raw)
	if err != nil {
		_ = raw.Close() // only read
		return nil, err
	}
	file.closer = raw
	return file, nil
}

func (o Options) read(name string, raw io.Reader) (*File, error) {
	decoder, err := o.decoder()
	if err != nil {
		return nil, err
	}
	contents, err := decompressed(name, raw)
	if err != nil {
		return nil, err
	}
	text, isSheet, err := unpack(bufio.NewReaderSize(contents, bufferBytes), o.Sheet)
	switch {
	case err != nil:
		return nil, explain(name, 0, err)
	case isSheet:
		decoder = transform.Nop
	case o.Sheet != "":
		return nil, fault.At(name, 0, "is not a workbook, and so has no sheets", "leave out --sheet")
	}
	return &File{Name: name, text: transform.NewReader(text, unicode.BOMOverride(decoder))}, nil
}

// decoder leaves UTF-8 as it is, so that readers can refuse the bytes that are not UTF-8.
func (o Options) decoder() (transform.Transformer, error) {
	named, err := htmlindex.Get(o.Encoding)
	switch {
	case o.Encoding == "" || named == unicode.UTF8:
		return transform.Nop, nil
	case err != nil:
		return nil, fault.Usage("--encoding "+spelling.Quote(o.Encoding)+" is unknown", "use a name such as windows-1252, latin2, shift_jis, gbk or utf-16le")
	}
	return named.NewDecoder(), nil
}

// New reads raw, which may be compressed, as the contents of a file called name.
// It opens no archive, so it holds little in memory whatever raw is.
func New(name string, raw io.Reader) (*File, error) {
	contents, err := decompressed(name, raw)
	if err != nil {
		return nil, err
	}
	return Plain(name, contents), nil
}

// Plain reads text, which is not compressed, as the contents of a file called name.
func Plain(name string, text io.Reader) *File {
	return &File{Name: name, text: transform.NewReader(text, unicode.BOMOverride(transform.Nop))}
}

func decompressed(name string, raw io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(raw, bufferBytes)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, explain(name, 0, err)
	}
	contents, err := decompress(buffered)
	if err != nil {
		return nil, explain(name, 1, err)
	}
	return contents, nil
}

func (f *File) Read(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	n, err := f.text.Read(p)
	f.newlines += bytes.Count(p[:n], []byte{'\n'})
	if err != nil && !errors.Is(err, io.EOF) {
		err = explain(f.Name, f.newlines+1, err)
	}
	f.err = err
	return n, err
}

// Close closes the file, but never standard input.
func (f *File) Close() {
	if f.closer != nil {
		_ = f.closer.Close() // only read, so nothing can be lost
	}
}

func explain(name string, line int, err error) error {
	var pathErr *fs.PathError
	switch {
	case fault.IsInput(err):
		return Locate(err, name, 0, "")
	case errors.Is(err, fs.ErrNotExist):
		return fault.At(name, 0, "no such file", "check the path")
	case errors.As(err, &pathErr):
		return fault.At(name, line, "cannot be read: "+pathErr.Err.Error(), "give the path of a readable file")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.At(name, line, "the compressed file is cut off", "copy or compress it again")
	default:
		return fault.At(name, line, "the file is damaged ("+err.Error()+")", "copy or compress it again")
	}
}

// Locate places an error at a line of a file, unless it has a place already.
// The subject, if any, says which field is meant.
func Locate(err error, name string, line int, subject string) error {
	if err == nil {
		return nil
	}
	input := &fault.Input{Cause: err.Error()}
	if errors.As(err, &input) && input.File != "" {
		return err
	}
	if subject != "" {
		subject += " "
	}
	return fault.At(name, line, subject+input.Cause, input.Fix)
}
