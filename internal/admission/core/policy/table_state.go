package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Alike is a number of nodes with the same Contents.
type Alike struct {
	Contents
	Nodes int
}

const emptyState = "empty"

// String spells the copies of each type, as in "2,0,1", after "GROUP:" unless that is 0.
func (c Contents) String() string { return string(c.appendText(nil)) }

func (c Contents) appendText(text []byte) []byte {
	if c.Group > 0 {
		text = append(strconv.AppendInt(text, int64(c.Group), 10), ':')
	}
	for i, copies := range c.Copies {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(copies), 10)
	}
	return text
}

// AppendState spells a cluster's state as a Table does: the Contents of the nodes in use, in order,
// with "xN" after those that N nodes share, as in "2,1x2 0,1 1:4,0". It sorts nodes.
func AppendState(text []byte, nodes []Alike) []byte {
	slices.SortFunc(nodes, func(a, b Alike) int { return a.Compare(b.Contents) })
	start, count := len(text), 0
	for i, n := range nodes {
		if count += n.Nodes; i+1 < len(nodes) && n.Compare(nodes[i+1].Contents) == 0 {
			continue
		}
		if slices.Max(n.Copies) > 0 {
			if len(text) > start {
				text = append(text, ' ')
			}
			if text = n.appendText(text); count > 1 {
				text = strconv.AppendInt(append(text, 'x'), int64(count), 10)
			}
		}
		count = 0
	}
	if len(text) == start {
		return append(text, emptyState...)
	}
	return text
}

// parseState undoes AppendState. Any other spelling is an error, since it would never be looked up.
func parseState(text string, types, groups int) ([]Alike, error) {
	if text == emptyState {
		return nil, nil
	}
	var nodes []Alike
	for word := range strings.SplitSeq(text, " ") {
		word, times, _ := strings.Cut(word, "x")
		count, err := strconv.ParseUint(cmp.Or(times, "1"), 10, 24)
		contents, ok := parseContents(word, types, groups)
		if err != nil || !ok {
			return nil, fmt.Errorf("%.60q is not a state of this cluster", text)
		}
		nodes = append(nodes, Alike{contents, int(count)})
	}
	if proper := AppendState(nil, nodes); string(proper) != text {
		return nil, fmt.Errorf("the state %.60q must be written %.60q", text, proper)
	}
	return nodes, nil
}

func parseContents(text string, types, groups int) (c Contents, ok bool) {
	list := text
	if before, after, found := strings.Cut(text, ":"); found {
		c.Group, _ = strconv.Atoi(before) // what is misread is not spelt back the same
		list = after
	}
	for number := range strings.SplitSeq(list, ",") {
		copies, _ := strconv.ParseUint(number, 10, 31)
		c.Copies = append(c.Copies, int32(copies))
	}
	return c, len(c.Copies) == types && c.Group < groups && c.String() == text
}
