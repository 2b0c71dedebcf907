package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const namesExample = `names: [hv-a, hv-b, "hv[01-16]"]`

// nameNodes reads a pool's own names for its nodes, of which there may be up to most. They give it its count,
// and the first of them its name, unless it has one.
func (d *document) nameNodes(pool *cluster.Pool, names, count entry, most int) {
	items := []entry{names}
	if names.value.Kind != yaml.ScalarNode {
		items = d.list(names, namesExample)
	}
	for _, item := range items {
		for _, pattern := range namePattern.FindAllString(d.text(item), -1) {
			expanded, err := expandName(pattern, most-len(pool.NodeNames))
			d.check(entry{line: item.line}, err)
			pool.NodeNames = append(pool.NodeNames, expanded...)
		}
	}
	switch named := len(pool.NodeNames); {
	case named == 0:
		d.fail(names.line, "names lists no node", "write it as in "+namesExample)
	case count.given() && pool.Count != named:
		d.fail(count.line, fmt.Sprintf("count is %d, but names lists %s", pool.Count, spelling.Counted(named, "node")), "leave count out")
	default:
		pool.Name, pool.Count = pool.NodeNames[0], named
	}
}

var (
	// Commas and spaces separate names, except within brackets.
	namePattern  = regexp.MustCompile(`(\[[^\]]*\]|[^\s,])+`)
	rangePattern = regexp.MustCompile(`^\s*(\d{1,9})(?:[-:](\d{1,9}))?\s*$`)
)

// expandName spells out the ranges of a name as Slurm and Ansible write them: r[1-2]n[01-08,12], or hv[01:16].
func expandName(pattern string, most int) ([]string, error) {
	names := []string{""}
	tooMany := fault.Usage(fmt.Sprintf("there are over %d nodes", cluster.MaxNodes), "model a part of the cluster")
	for rest := pattern; rest != ""; {
		text, after, opens := strings.Cut(rest, "[")
		ranges, after, closes := strings.Cut(after, "]")
		numbers, isRange := []string{""}, true
		if opens {
			numbers, isRange = expandRanges(ranges, most)
		}
		if !isRange || opens != closes || strings.Contains(text, "]") {
			return nil, fault.Usage(spelling.Quote(pattern)+" is not a name, or a range of names", "write a range as in hv[01-16] or hv[1-4,7]")
		}
		if len(names)*len(numbers) > most {
			return nil, tooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+text+number)
			}
		}
		names, rest = longer, after
		if err := checkNodeName(names[len(names)-1]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// expandRanges keeps the leading zeros of each range's start. It stops once it has more than most.
func expandRanges(ranges string, most int) (numbers []string, isRange bool) {
	for part := range strings.SplitSeq(ranges, ",") {
		ends := rangePattern.FindStringSubmatch(part)
		if ends == nil {
			return nil, false
		}
		first, _ := strconv.Atoi(ends[1]) // the pattern passes only digits
		last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
		if last < first {
			return nil, false
		}
		for n := first; n <= last && len(numbers) <= most; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(ends[1]), n))
		}
	}
	return numbers, true
}

// checkNodeNames refuses a name that two nodes have. lines has the line of each pool, by its name.
func (d *document) checkNodeNames(pools []cluster.Pool, lines map[string]int) {
	if !slices.ContainsFunc(pools, func(p cluster.Pool) bool { return p.NodeNames != nil }) {
		return
	}
	seen := map[string]int{}
	for _, pool := range pools {
		for i := range pool.Count {
			name := pool.NodeName(i)
			if first, repeated := seen[name]; repeated {
				d.fail(lines[pool.Name], fmt.Sprintf("node %q is already in the pool on line %d", name, first), "keep one of the two")
				return
			}
			seen[name] = lines[pool.Name]
		}
	}
}
