package reading

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Mapping is --map: where in the user's file each of usher's fields is.
type Mapping []Mapped

// Mapped is one FIELD=COLUMN.
type Mapped struct{ Field, Source string }

// ParseMapping reads the pairs of --map.
func ParseMapping(pairs []string) (Mapping, error) {
	var m Mapping
	for _, pair := range pairs {
		field, source, _ := strings.Cut(pair, "=")
		field, source = strings.TrimSpace(field), strings.TrimSpace(source)
		if field == "" || source == "" {
			return nil, fault.Usage("--map "+spelling.Quote(pair)+" is not FIELD=COLUMN", "write it as in --map arrival=start,end=stop")
		}
		if m.Source(field) != "" {
			return nil, fault.Usage("--map gives "+spelling.Quote(field)+" twice", "keep one of the two")
		}
		m = append(m, Mapped{field, source})
	}
	return m, nil
}

// Source returns what field is mapped to, or "".
func (m Mapping) Source(field string) string {
	if i := slices.IndexFunc(m, func(e Mapped) bool { return spelling.Fold(e.Field) == spelling.Fold(field) }); i >= 0 {
		return m[i].Source
	}
	return ""
}

// Only refuses any field but those.
func (m Mapping) Only(fields ...string) error {
	if len(m) > 0 && len(fields) == 0 {
		return fault.Usage("--map sets nothing in this format", "leave it out, or check --from")
	}
	for _, e := range m {
		if spelling.Index(fields, e.Field) < 0 {
			return fault.Usage("--map cannot set "+spelling.Quote(e.Field)+" here", spelling.Hint(fields, e.Field))
		}
	}
	return nil
}

// CutUnit splits "memory_mib:Mi".
func CutUnit(source string) (column, unit string) {
	if i := strings.LastIndexByte(source, ':'); i >= 0 {
		return source[:i], strings.TrimSpace(source[i+1:])
	}
	return source, ""
}

// Flag returns the --map that gives m, to paste into a shell.
func (m Mapping) Flag() string {
	pairs := make([]string, len(m))
	for i, e := range m {
		if pairs[i] = e.Field + "=" + e.Source; strings.ContainsAny(pairs[i], `,"`) { // the flag's value is a row of CSV
			pairs[i] = `"` + strings.ReplaceAll(pairs[i], `"`, `""`) + `"`
		}
	}
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.Join(pairs, ","))
	if plainForAShell.MatchString(text) {
		return "--map " + text
	}
	return "--map '" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plainForAShell = regexp.MustCompile(`^[\w=,:./+-]*$`)
