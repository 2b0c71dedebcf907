package export

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// quote writes a user's name as a string. Go's escapes are all CEL's too, and leave no line break.
func quote(name string) string { return strconv.Quote(name) }

// number writes a double that reads back exactly. CEL does not mix doubles with integers.
func number(x float64) string {
	text := strconv.FormatFloat(min(max(x, -math.MaxFloat64), math.MaxFloat64), 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func each[T any](items []T, write func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return texts
}

// entries writes those of a map, in order of their keys.
func entries[T any](values map[string]T, write func(T) string) []string {
	return each(slices.Sorted(maps.Keys(values)), func(key string) string { return quote(key) + ": " + write(values[key]) })
}

func inline(entries []string) string { return "{" + strings.Join(entries, ", ") + "}" }

// lines writes the items of a list or a map, one to a line.
func lines(items []string) string { return "\n  " + strings.Join(items, ",\n  ") + "\n" }

// allOf joins conditions. CEL's parsers balance a run of them, so its length adds no depth.
func allOf(conditions []string) string {
	if len(conditions) == 0 {
		return "true"
	}
	return strings.Join(conditions, " &&\n")
}

// A binding names a value for what follows.
type binding struct{ name, value string }

// let uses all() over a list of one, since standard CEL has no other way to name a value.
func let(bindings []binding, condition string) string {
	var text strings.Builder
	for _, b := range bindings {
		text.WriteString("[" + b.value + "].all(" + b.name + ",\n")
	}
	return text.String() + condition + strings.Repeat(")", len(bindings))
}
