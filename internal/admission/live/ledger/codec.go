package ledger

import (
	"database/sql"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// escape makes any string fit a TEXT column. PostgreSQL refuses NUL and invalid UTF-8,
// so one caller's odd name would otherwise fail a whole commit.
func escape(s string) string {
	if strings.HasPrefix(s, `"`) || strings.IndexByte(s, 0) >= 0 || !utf8.ValidString(s) {
		return strconv.Quote(s)
	}
	return s
}

// text scans a column that escape wrote.
type text string

func (t *text) Scan(value any) error {
	var column sql.NullString
	err := column.Scan(value)
	if err == nil && strings.HasPrefix(column.String, `"`) {
		column.String, err = strconv.Unquote(column.String)
		err = undecodable(err)
	}
	*t = text(column.String)
	return err
}

// textBytes is text for a []byte.
type textBytes []byte

func (b *textBytes) Scan(value any) error {
	var column text
	err := column.Scan(value)
	*b = append([]byte(nil), column...)
	return err
}

// jsonColumn scans a column of JSON.
type jsonColumn[T any] struct{ into *T }

func fromJSON[T any](into *T) jsonColumn[T] { return jsonColumn[T]{into} }

func (c jsonColumn[T]) Scan(value any) error {
	var column sql.NullString
	if err := column.Scan(value); err != nil {
		return err
	}
	return undecodable(json.Unmarshal([]byte(column.String), c.into))
}

func undecodable(err error) error {
	if err == nil {
		return nil
	}
	return damage("a row cannot be decoded (" + err.Error() + ")")
}

func toJSON[T *storedHead | *Shape | string](value T) string {
	encoded, _ := json.Marshal(value) // these types hold nothing that can fail
	return string(encoded)
}

// amountsJSON, namesJSON and seatsJSON write what encoding/json would, without reflection: they run for every request.
func amountsJSON(amounts Amounts) string {
	if amounts == nil {
		return "null"
	}
	names := make([]string, 0, 8)
	for name := range amounts {
		names = append(names, name)
	}
	slices.Sort(names)
	out := append(make([]byte, 0, 128), '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendQuoted(out, name), ':'), amounts[name].String()...)
	}
	return string(append(out, '}'))
}

func namesJSON(names []string) string {
	if names == nil {
		return "null"
	}
	out := append(make([]byte, 0, 64), '[')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendQuoted(out, name)
	}
	return string(append(out, ']'))
}

func seatsJSON(seats []Seat) string {
	if seats == nil {
		return "null"
	}
	out := append(make([]byte, 0, 128), '[')
	for i, seat := range seats {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendSeatStart(out, seat.Node)
		if seat.Devices != 0 {
			out = strconv.AppendUint(append(out, `,"devices":`...), seat.Devices, 10)
		}
		out = append(out, '}')
	}
	return string(append(out, ']'))
}

// appendSeatStart appends the text by which a listing finds the seats on a node.
func appendSeatStart(out []byte, node string) []byte {
	return appendQuoted(append(out, `{"node":`...), node)
}

func appendQuoted(out []byte, s string) []byte {
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return append(out, toJSON(s)...)
		}
	}
	return append(append(append(out, '"'), s...), '"')
}
