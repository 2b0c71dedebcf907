package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

var amountType = reflect.TypeFor[cluster.Amount]()

// A body is JSON as it is sent, which parses to what the service takes.
type body[T any] interface{ parse() (T, error) }

// decode reads one JSON object, whatever its Content-Type: curl -d calls it a form.
func decode[B body[T], T any](r io.Reader) (parsed T, err error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return parsed, unreadable(err)
	}
	text = bytes.TrimSpace(text)
	if !bytes.HasPrefix(text, []byte("{")) || !utf8.Valid(text) {
		return parsed, huma.Error400BadRequest("the body is not a JSON object in UTF-8")
	}
	var sent B
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&sent); err != nil {
		return parsed, undecodable(err, reflect.TypeFor[B]())
	}
	if decoder.InputOffset() < int64(len(text)) {
		return parsed, huma.Error400BadRequest("the body goes on after its JSON object; send one object")
	}
	return sent.parse()
}

func undecodable(err error, body reflect.Type) error {
	if fault.IsInput(err) {
		return err
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return fault.Usage(mismatch.Field+" cannot take this JSON "+kind, "/openapi.json gives its type")
	}
	// encoding/json has no type for this error.
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		var known []string
		for field := range body.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			known = append(known, name)
		}
		name, _ := strconv.Unquote(quoted)
		return fault.Usage("there is no field "+spelling.Quote(name), spelling.Hint(known, name))
	}
	return huma.Error400BadRequest("the body is not JSON: " + err.Error())
}

// A quantity is the text of a JSON number or string, so that no float rounds it. Null leaves it empty.
type quantity string

// UnmarshalJSON is for json.Unmarshaler.
func (q *quantity) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"', 'n':
		return json.Unmarshal(text, (*string)(q))
	default:
		*q = quantity(text)
		return nil
	}
}

// Schema is for huma.SchemaProvider.
func (quantity) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeNumber}, {Type: huma.TypeString}}}
}

// inField says where a value is at fault.
func inField(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", name, err)
}

func missing(field, example string) error {
	return fault.Usage(field+" is missing", "send it, as in "+example)
}

// parseAmounts returns nil for nil.
func parseAmounts(field string, sent map[string]quantity, rounding units.Rounding) (ledger.Amounts, error) {
	if sent == nil {
		return nil, nil
	}
	amounts := make(ledger.Amounts, len(sent))
	for resource, text := range sent {
		amount, err := units.Amount(resource, string(text), rounding)
		if err != nil {
			return nil, inField(field+" of "+spelling.Quote(resource)+":", err)
		}
		amounts[resource] = amount
	}
	return amounts, nil
}

// parseDuration returns 0 for what is left out.
func parseDuration(field string, text quantity) (cluster.Millis, error) {
	if text == "" {
		return 0, nil
	}
	span, err := units.Duration(string(text))
	return span, inField(field, err)
}

// parseInstant returns 0 for what is left out.
func parseInstant(field, text string) (cluster.Millis, error) {
	if text == "" {
		return 0, nil
	}
	at, err := new(units.Calendar).Instant(text)
	if err != nil { // its error suggests command-line flags, which mean nothing here
		return 0, fault.Usage(field+" "+spelling.Quote(text)+" is not a time from 1970 on", "write one such as 2030-01-31T09:30:00Z")
	}
	return at, nil
}

func timeOf(at cluster.Millis) time.Time { return time.UnixMilli(int64(at)).UTC() }
