package each

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// replacement matches GNU parallel's plain replacement strings, and a $ before one.
	replacement = regexp.MustCompile(`\$?\{(?:([#%])|(-?[1-9]\d{0,3})?(\.|/|//|/\.)?)\}`)
	extension   = regexp.MustCompile(`\.[^/.]*$`)
)

// values are what the replacement strings of one job stand for.
type values struct {
	items        []string // one from each source
	number, slot int
}

// command fills in the template. The items follow a command that has no replacement string.
func (v values) command(template []string) []string {
	words, isUsed := v.fill(template)
	if !isUsed {
		return append(words, v.items...)
	}
	return words
}

// fill replaces the strings in each word. A string with no position stands for every item: as in
// GNU parallel, "a{}b" with the items 1 and 2 becomes the two words "a1" and "2b".
func (v values) fill(template []string) (words []string, isUsed bool) {
	for _, word := range template {
		words = append(words, "")
		end := 0
		for _, span := range replacement.FindAllStringIndex(word, -1) {
			parts := v.expand(word[span[0]:span[1]])
			if parts == nil {
				continue
			}
			words[len(words)-1] += word[end:span[0]] + parts[0]
			words, end, isUsed = append(words, parts[1:]...), span[1], true
		}
		words[len(words)-1] += word[end:]
	}
	return words, isUsed
}

// expand returns nil for what only looks like a replacement string: a shell's ${1} and ${#},
// or a position that no source has, as in the regular expression a{3}.
func (v values) expand(text string) (parts []string) {
	match := replacement.FindStringSubmatch(text)
	counter, position, modifier := match[1], match[2], match[3]
	dollar := text[:strings.IndexByte(text, '{')]
	switch {
	case dollar != "" && modifier == "" && (position != "" || counter == "#"):
		return nil
	case counter == "#":
		parts = []string{strconv.Itoa(v.number)}
	case counter == "%":
		parts = []string{strconv.Itoa(v.slot)}
	case position == "":
		parts = slices.Clone(v.items)
	default:
		n, _ := strconv.Atoi(position)
		if n < 0 {
			n += len(v.items) + 1
		}
		if n < 1 || n > len(v.items) {
			return nil
		}
		parts = []string{v.items[n-1]}
	}
	for i, part := range parts {
		parts[i] = modify(part, modifier)
	}
	parts[0] = dollar + parts[0]
	return parts
}

func modify(item, modifier string) string {
	base := item[strings.LastIndexByte(item, '/')+1:]
	switch modifier {
	case ".":
		return extension.ReplaceAllString(item, "")
	case "/":
		return base
	case "/.":
		return extension.ReplaceAllString(base, "")
	case "//":
		return dirname(item)
	}
	return item
}

// dirname is dirname(1). Unlike path.Dir, it ignores a slash at the end and tidies nothing.
func dirname(name string) string {
	folder, _ := path.Split(strings.TrimRight(name, "/"))
	switch folder = strings.TrimRight(folder, "/"); {
	case folder != "":
		return folder
	case strings.HasPrefix(name, "/"):
		return "/"
	}
	return "."
}
