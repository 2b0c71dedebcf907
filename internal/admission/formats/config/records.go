package config

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/textfile"
)

// Record is one entry of a YAML list, as text by key. A key that was left out has no entry.
type Record struct {
	Line   int
	Fields map[string]Field
}

// Field is a value with its line.
type Field struct {
	Text string
	Line int
}

// ReadRecords reads a YAML list of flat records with the given keys. The list may stand alone
// or under the key listKey. The example is shown where the file has another shape.
func ReadRecords(file *textfile.File, listKey, example string, keys ...string) ([]Record, error) {
	data, err := readYAML(file.Name, file, "check that this is the list of "+listKey+", and not the trace")
	if err != nil {
		return nil, err
	}
	root, err := parseYAML(file.Name, data, "write it as in "+example)
	if err != nil {
		return nil, err
	}
	d := &document{file: file.Name}
	if root.value.Kind == yaml.MappingNode {
		if top := d.mapping(root, example); len(top) == 1 && strings.EqualFold(top[0].key, listKey) {
			root = top[0]
		}
	}
	var records []Record
	for _, item := range d.list(root, example) {
		record, fields := Record{item.line, map[string]Field{}}, d.fields(item, example, keys...)
		for _, key := range keys {
			if text := d.text(fields[key]); text != "" {
				record.Fields[key] = Field{text, fields[key].line}
			}
		}
		records = append(records, record)
	}
	return records, d.err
}
