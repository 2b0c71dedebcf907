package each

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fault"
)

// A Source is one list of items: the words after :::, or the lines of a file after ::::.
type Source struct {
	Items    []string
	File     string // "-" for standard input
	IsLinked bool   // its items pair up with those of the source before it, as after :::+
}

// isSeparator reports whether a word starts a source.
func isSeparator(word string) bool {
	word = strings.TrimSuffix(word, "+")
	return word == ":::" || word == "::::"
}

// LooksLikeBatch reports whether a command has sources, and no program before them that reads them itself.
func LooksLikeBatch(words []string) bool {
	first := slices.IndexFunc(words, isSeparator)
	return first > 0 && first < len(words)-1 && !slices.ContainsFunc(words[:first], func(word string) bool {
		return strings.HasSuffix(word, "parallel") || strings.HasSuffix(word, "usher")
	})
}

// SplitSources takes the sources off the end of a command. With none, the items come from standard input.
func SplitSources(words []string) (command []string, sources []Source, err error) {
	first := slices.IndexFunc(words, isSeparator)
	if first < 0 {
		return words, []Source{{File: "-"}}, nil
	}
	if first == 0 {
		return nil, nil, fault.Usage("there is no command before "+words[0], "write one, as in: usher run --each -- gzip ::: a b")
	}
	for rest := words[first:]; len(rest) > 0; {
		end := 1 + slices.IndexFunc(append(slices.Clone(rest[1:]), ":::"), isSeparator)
		separator, isLinked := strings.CutSuffix(rest[0], "+")
		switch {
		case separator == ":::":
			sources = append(sources, Source{Items: rest[1:end], IsLinked: isLinked})
		case end == 1:
			return nil, nil, fault.Usage("no file follows "+rest[0], "name a file with one item a line, or - for standard input")
		default:
			for _, file := range rest[1:end] {
				sources = append(sources, Source{File: file, IsLinked: isLinked})
			}
		}
		rest = rest[end:]
	}
	return words[:first], sources, nil
}

func (s Source) scan(stdin io.Reader, null bool, yield func(string) bool) error {
	switch s.File {
	case "":
		slices.Values(s.Items)(yield)
		return nil
	case "-":
		return scanItems(inputName, stdin, null, yield)
	}
	file, err := os.Open(s.File)
	if err == nil {
		defer file.Close()
		err = scanItems(s.File, file, null, yield)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.At(s.File, 0, "cannot be read: "+cause.Err.Error(), "name a file of items after ::::, or the items themselves after :::")
	}
	return err
}

// combine yields the items of each job: every combination of the sources, with the last changing fastest.
// Linked sources change together, and end with the shortest. The first source is read as it comes.
func combine(sources []Source, stdin io.Reader, null bool, yield func([]string) bool) error {
	lists := make([][]string, len(sources))
	for i := 1; i < len(sources); i++ {
		collect := func(item string) bool { lists[i] = append(lists[i], item); return true }
		if err := sources[i].scan(stdin, null, collect); err != nil {
			return err
		}
	}
	// extend completes a job's items. The last of them was at that row of its source.
	var extend func(items []string, row int) bool
	extend = func(items []string, row int) bool {
		next := len(items)
		switch {
		case next == len(sources):
			return yield(slices.Clone(items))
		case sources[next].IsLinked:
			return row >= len(lists[next]) || extend(append(items, lists[next][row]), row)
		}
		for row, item := range lists[next] {
			if !extend(append(items, item), row) {
				return false
			}
		}
		return true
	}
	row := -1
	return sources[0].scan(stdin, null, func(item string) bool { row++; return extend([]string{item}, row) })
}
