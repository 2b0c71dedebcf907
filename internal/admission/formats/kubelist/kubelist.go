// Package kubelist streams the objects that `kubectl get -o json` prints, and reads their resources.
package kubelist

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// maxObjectBytes is well above the 1.5 MiB that etcd stores of one object.
const maxObjectBytes = 16 << 20

// Detect reports whether a file that starts with head is Kubernetes JSON.
func Detect(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) &&
		(bytes.Contains(head, []byte(`"apiVersion"`)) || bytes.Contains(head, []byte(`"items"`)) || bytes.Contains(head, []byte(`"metadata"`)))
}

// Each decodes the objects one at a time and passes each to visit, with its first line.
// The text may be a list, one object, or several of either in a row.
func Each[T any](name string, text io.Reader, visit func(object *T, line int) error) error {
	s := &stream[T]{lines: lineCounter{name: name, text: text, line: 1}, visit: visit}
	s.decoder = json.NewDecoder(&s.lines)
	for {
		token, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return s.explain(err)
		case token != json.Delim('{'):
			return s.explain(errors.New("an object is expected"))
		}
		if err := s.document(); err != nil {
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
		if key == "items" {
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
		return s.explain(errors.New(`"items" is not a list`))
	}
	for s.decoder.More() {
		s.line()
		var object T
		err := s.decoder.Decode(&object)
		line := s.lines.nextValueLine()
		if err != nil {
			return textfile.Locate(cause(err), s.lines.name, line, "")
		}
		if err := s.visit(&object, line); err != nil {
			return err
		}
	}
	_, err = s.decoder.Token()
	return s.explain(err)
}

func (s *stream[T]) line() int { return s.lines.advance(s.decoder.InputOffset()) }

func (s *stream[T]) explain(err error) error {
	return textfile.Locate(cause(err), s.lines.name, s.line(), "")
}

func cause(err error) error {
	const fix = "save the output of kubectl get -o json again, unchanged"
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
	name   string
	text   io.Reader
	ahead  bytes.Buffer
	offset int64 // of the start of ahead
	line   int   // of the start of ahead
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.ahead.Len() > maxObjectBytes {
		return 0, fault.At(c.name, c.line, "an object is larger than 16 MiB", "give the output of kubectl get -o json")
	}
	n, err := c.text.Read(p)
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
