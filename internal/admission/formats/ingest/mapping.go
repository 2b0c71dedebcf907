package ingest

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// mapping is --map: where in the user's file each of usher's fields is.
type mapping []mapped

type mapped struct{ field, source string }

func parseMapping(pairs []string) (mapping, error) {
	var m mapping
	for _, pair := range pairs {
		field, source, _ := strings.Cut(pair, "=")
		field, source = strings.TrimSpace(field), strings.TrimSpace(source)
		if field == "" || source == "" {
			return nil, fault.Usage("--map "+spelling.Quote(pair)+" is not FIELD=COLUMN", "write it as in --map arrival=start,end=stop")
		}
		if m.source(field) != "" {
			return nil, fault.Usage("--map gives "+spelling.Quote(field)+" twice", "keep one of the two")
		}
		m = append(m, mapped{field, source})
	}
	return m, nil
}

// source returns what field is mapped to, or "".
func (m mapping) source(field string) string {
	if i := slices.IndexFunc(m, func(e mapped) bool { return spelling.Fold(e.field) == spelling.Fold(field) }); i >= 0 {
		return m[i].source
	}
	return ""
}

// only refuses any field but those.
func (m mapping) only(fields ...string) error {
	if len(m) > 0 && len(fields) == 0 {
		return fault.Usage("--map sets nothing in this format", "leave it out, or check --from")
	}
	for _, e := range m {
		if spelling.Index(fields, e.field) < 0 {
			return fault.Usage("--map cannot set "+spelling.Quote(e.field)+" here", spelling.Hint(fields, e.field))
		}
	}
	return nil
}

// cutUnit splits "memory_mib:Mi".
func cutUnit(source string) (column, unit string) {
	if i := strings.LastIndexByte(source, ':'); i >= 0 {
		return source[:i], strings.TrimSpace(source[i+1:])
	}
	return source, ""
}

// flag returns the --map that gives m, to paste into a shell.
func (m mapping) flag() string {
	pairs := make([]string, len(m))
	for i, e := range m {
		if pairs[i] = e.field + "=" + e.source; strings.ContainsAny(pairs[i], `,"`) { // the flag's value is a row of CSV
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

var plainForAShell = regexp.MustCompile(`^[\w=,:.-]*$`)
