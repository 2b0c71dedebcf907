package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// Aliases can make a small file stand for a huge one, so the walk itself is bounded.
const (
	maxYAMLBytes  = 4 << 20
	maxEntries    = 1_000_000
	maxMergeDepth = 16
	maxValueBytes = 1024
)

// document walks a YAML tree and keeps the first fault. After one, its methods
// return zero values, so that their callers read as a list of fields.
type document struct {
	file     string
	entries  int
	currency string // of the first sum that names one
	err      error
}

// An entry is a key with its value. The zero entry is a key that was left out.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func (e entry) given() bool { return e.value != nil }

// readYAML reads the whole text. The fix is offered if it is too large.
func readYAML(file string, text io.Reader, fix string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(text, maxYAMLBytes+1))
	switch {
	case err != nil:
		return nil, err
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fault.At(file, 0, "is not text: it may be a workbook, an archive, or UTF-16 with no byte-order mark", "write it as YAML, and save it as UTF-8")
	case len(data) > maxYAMLBytes:
		return nil, fault.At(file, 0, "is larger than the 4 MiB that a YAML file may be", fix)
	}
	return data, nil
}

// pastedSpaces are the no-break spaces that text from a web page has where YAML needs plain ones.
var pastedSpaces = regexp.MustCompile(`(?m)(^[- ]*|[:,])\x{a0}[- \x{a0}]*`)

// parseYAML returns the one document in data. The fix is offered if there is none.
func parseYAML(file string, data []byte, fix string) (entry, error) {
	data = pastedSpaces.ReplaceAllFunc(data, func(gap []byte) []byte { return bytes.ReplaceAll(gap, []byte("\u00a0"), []byte(" ")) })
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root entry
	for {
		var node yaml.Node
		var syntax *yaml.LoadError
		switch err := decoder.Decode(&node); {
		case errors.Is(err, io.EOF) && root.given():
			return root, nil
		case errors.Is(err, io.EOF):
			return root, fault.At(file, 0, "is empty", fix)
		case errors.As(err, &syntax):
			return root, fault.At(file, syntax.Mark.Line, "is not valid YAML: "+syntax.Message,
				"indent with spaces, close brackets and quotes, and save as UTF-8")
		case err != nil:
			return root, fault.At(file, 0, "is not valid YAML: "+err.Error(), fix)
		case len(node.Content) == 0 || isNull(node.Content[0]):
		case root.given():
			return root, fault.At(file, node.Line, "a second YAML document starts here", "remove the --- and join the two")
		default:
			root = entry{"the file", node.Content[0].Line, node.Content[0]}
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func (d *document) fail(line int, cause, fix string) {
	if d.err == nil {
		d.err = fault.At(d.file, line, cause, fix)
	}
}

// check records an error in the value of e.
func (d *document) check(e entry, err error) {
	if d.err == nil {
		d.err = textfile.Locate(err, d.file, e.line, e.key)
	}
}

// child follows an alias and charges the walk for one entry.
func (d *document) child(key string, line int, node *yaml.Node) entry {
	if d.entries++; d.entries > maxEntries {
		d.fail(line, "the file has over 1,000,000 entries once its aliases are expanded", "use fewer aliases")
	}
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		node = node.Alias
	}
	return entry{key, line, node}
}

// holds reports whether e has a value of that kind; any other but null is a fault.
func (d *document) holds(e entry, kind yaml.Kind, what, example string) bool {
	if d.err != nil || !e.given() || isNull(e.value) {
		return false
	}
	if e.value.Kind != kind {
		d.fail(e.line, e.key+" must be "+what, "write it as in "+example)
	}
	return d.err == nil
}

func (d *document) list(e entry, example string) []entry {
	if !d.holds(e, yaml.SequenceNode, "a list", example) {
		return nil
	}
	items := make([]entry, len(e.value.Content))
	for i, node := range e.value.Content {
		items[i] = d.child("each entry of "+e.key, node.Line, node)
	}
	return items
}

// mapping returns the entries of e in order, with those of its merge keys (<<).
func (d *document) mapping(e entry, example string) []entry { return d.merged(e, example, 0) }

func (d *document) merged(e entry, example string, depth int) []entry {
	if depth > maxMergeDepth {
		d.fail(e.line, "merge keys (<<) are nested over 16 deep, or in a circle", "write the keys out")
	}
	if !d.holds(e, yaml.MappingNode, "keys with values", example) {
		return nil
	}
	var entries, sources []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(e.value.Content, 2) {
		key := d.text(d.child("a key", pair[0].Line, pair[0]))
		item := d.child(key, pair[0].Line, pair[len(pair)-1])
		if first, repeated := lines[key]; repeated {
			d.fail(item.line, fmt.Sprintf("key %q is already on line %d", key, first), "keep one of the two")
		}
		lines[key] = item.line
		switch {
		case key != "<<":
			entries = append(entries, item)
		case item.value.Kind == yaml.SequenceNode:
			sources = d.list(item, example)
		default:
			sources = []entry{item}
		}
	}
	for _, source := range sources {
		for _, item := range d.merged(source, example, depth+1) {
			if _, overridden := lines[item.key]; !overridden {
				lines[item.key], entries = item.line, append(entries, item)
			}
		}
	}
	return entries
}

// fields returns the entries of e by their proper keys; any other key is a fault.
func (d *document) fields(e entry, example string, keys ...string) map[string]entry {
	fields := map[string]entry{}
	for _, item := range d.mapping(e, example) {
		switch i := spelling.Index(keys, item.key); {
		case strings.HasPrefix(item.key, "x-"): // a home for anchors, as in Compose files
		case item.key == "apiVersion":
			d.fail(item.line, "this is Kubernetes YAML", "use kubectl get nodes -o json")
		case i < 0:
			d.fail(item.line, "unknown key "+spelling.Quote(item.key), spelling.Hint(keys, item.key))
		case fields[keys[i]].given():
			d.fail(item.line, fmt.Sprintf("key %q is already on line %d", keys[i], fields[keys[i]].line), "keep one of the two")
		default:
			fields[keys[i]] = item
		}
	}
	return fields
}

func (d *document) text(e entry) string {
	if !d.holds(e, yaml.ScalarNode, "a single value", "KEY: VALUE") {
		return ""
	}
	if len(e.value.Value) > maxValueBytes {
		d.fail(e.line, e.key+" is longer than 1,024 bytes", "shorten it")
		return ""
	}
	return strings.TrimSpace(e.value.Value)
}
