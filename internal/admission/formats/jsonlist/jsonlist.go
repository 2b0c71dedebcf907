// Package jsonlist streams the objects of a long JSON list, with the line on which each starts.
package jsonlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// A Layout says how a program prints its list.
type Layout struct {
	Key          string // of the list, where an object surrounds it
	MaxObjectMiB int
	Fix          string // offered with any fault
}

// Each decodes the objects one at a time and passes each to visit, with its first line.
// The text may be a list, one object, or several of either in a row.
func Each[T any](name string, text io.Reader, layout Layout, visit func(object *T, line int) error) error {
	s := &stream[T]{lines: lineCounter{Layout: layout, name: name, text: text, line: 1}, visit: visit}
	s.decoder = json.NewDecoder(&s.lines)
	for {
		token, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return s.explain(err)
		case token == json.Delim('['):
			err = s.elements()
		case token == json.Delim('{'):
			err = s.document()
		default:
			err = s.explain(errors.New("an object is expected"))
		}
		if err != nil {
			return err
		}
	}
}

type stream[T any] struct {
	lines   lineCounter
	decoder *json.Decoder
	visit   func(object *T, line int) error
}

// document reads on from an opening brace.
func (s *stream[T]) document() error {
	line, fields, isList := s.line(), map[string]json.RawMessage{}, false
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return s.explain(err)
		}
		key, _ := token.(string)
		if key == s.lines.Key {
			isList = true
			if err := s.items(); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
			return s.explain(err)
		}
		fields[key] = value
	}
	if _, err := s.decoder.Token(); err != nil || isList {
		return s.explain(err)
	}
	var object T
	whole, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(whole, &object)
	}
	if err != nil {
		return s.explain(err)
	}
	return s.visit(&object, line)
}

func (s *stream[T]) items() error {
	token, err := s.decoder.Token()
	if err != nil || token == nil {
		return s.explain(err)
	}
	if token != json.Delim('[') {
		return s.explain(fmt.Errorf("%q is not a list", s.lines.Key))
	}
	return s.elements()
}

// elements reads on from an opening bracket.
func (s *stream[T]) elements() error {
	for s.decoder.More() {
		s.line()
		var object T
		err := s.decoder.Decode(&object)
		line := s.lines.nextValueLine()
		if err != nil {
			return textfile.Locate(cause(err, s.lines.Fix), s.lines.name, line, "")
		}
		if err := s.visit(&object, line); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return s.explain(err)
}

func (s *stream[T]) line() int { return s.lines.advance(s.decoder.InputOffset()) }

func (s *stream[T]) explain(err error) error {
	return textfile.Locate(cause(err, s.lines.Fix), s.lines.name, s.line(), "")
}

func cause(err error, fix string) error {
	var mistyped *json.UnmarshalTypeError
	switch {
	case err == nil || fault.IsInput(err):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Usage("the JSON is cut off", fix)
	case errors.As(err, &mistyped):
		return fault.Usage("the object here has an unexpected "+mistyped.Value+" at ."+mistyped.Field, fix)
	}
	return fault.Usage("the JSON from here on is malformed: "+err.Error(), fix)
}

// lineCounter keeps the text that the decoder has read ahead, to turn offsets into lines.
type lineCounter struct {
	Layout
	name   string
	text   io.Reader
	ahead  bytes.Buffer
	offset int64 // of the start of ahead
	line   int   // of the start of ahead
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.ahead.Len() > c.MaxObjectMiB<<20 {
		return 0, fault.At(c.name, c.line, fmt.Sprintf("an object is larger than %d MiB", c.MaxObjectMiB), c.Fix)
	}
	// The decoder scans white space again after each read. Filling its buffer, which then doubles, keeps that linear.
	n, err := io.ReadFull(c.text, p[:min(len(p), c.MaxObjectMiB<<20+1-c.ahead.Len())])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	c.ahead.Write(p[:n])
	return n, err
}

func (c *lineCounter) advance(offset int64) int {
	passed := c.ahead.Next(int(max(offset-c.offset, 0)))
	c.offset += int64(len(passed))
	c.line += bytes.Count(passed, []byte{'\n'})
	return c.line
}

func (c *lineCounter) nextValueLine() int {
	ahead := c.ahead.Bytes()
	gap := len(ahead) - len(bytes.TrimLeft(ahead, ", \t\r\n"))
	return c.line + bytes.Count(ahead[:gap], []byte{'\n'})
}
