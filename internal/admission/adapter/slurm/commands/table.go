package commands

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"strings"
)

// newSeparator returns the text that follows each field of one call. Slurm quotes nothing, and a job's name may hold any
// bar or line break, so only text that no user can foresee keeps a name from passing for fields.
func newSeparator() string {
	const randomLetters = 10
	return "|" + rand.Text()[:randomLetters]
}

// eachRow visits the rows of a table in which the separator follows every field, the last too, and a line break each row.
func eachRow(output io.Reader, separator string, columns int, visit func(cells []string) error) error {
	const maxFieldBytes = 16 << 20 // a list of nodes can be long
	fields, mark := bufio.NewScanner(output), []byte(separator)
	fields.Buffer(make([]byte, 64<<10), maxFieldBytes)
	errCutShort := errors.New("the table ends in the middle of a row")
	fields.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if field, _, found := bytes.Cut(data, mark); found {
			return len(field) + len(mark), field, nil
		}
		if atEnd && len(bytes.TrimSpace(data)) > 0 {
			return 0, nil, errCutShort
		}
		return 0, nil, nil
	})
	cells := make([]string, 0, columns)
	for fields.Scan() {
		cells = append(cells, fields.Text())
		if len(cells) < columns {
			continue
		}
		cells[0] = strings.TrimSpace(cells[0])
		if err := visit(cells); err != nil {
			return err
		}
		cells = cells[:0]
	}
	if fields.Err() == nil && len(cells) > 0 {
		return errCutShort
	}
	return fields.Err()
}

// pairs reads the KEY=VALUE words of a line that holds no free text.
func pairs(line string) map[string]string {
	values := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		key, value, isPair := strings.Cut(word, "=")
		if _, repeated := values[key]; isPair && !repeated {
			values[key] = value
		}
	}
	return values
}

// given returns "" for each of Slurm's ways to say that there is no value.
func given(cell string) string {
	if cell == "(null)" || cell == "N/A" {
		return ""
	}
	return cell
}
