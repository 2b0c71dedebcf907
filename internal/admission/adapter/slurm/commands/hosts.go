package commands

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// ExpandHosts returns the names in a list such as "gpu[01-03,7],rack[1-2]n[1-2],login".
func ExpandHosts(list string) (names []string, err error) {
	start, inBrackets := 0, false
	for i := range len(list) + 1 {
		if i < len(list) && (inBrackets || list[i] != ',') {
			inBrackets = list[i] == '[' || inBrackets && list[i] != ']'
			continue
		}
		if i > start {
			names, err = appendHosts(names, "", list[start:i], 0)
		}
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a list of nodes: %w", list, err)
		}
		start = i + 1
	}
	return names, nil
}

// appendHosts adds the names that begin with prefix, and go on as the pattern says.
func appendHosts(names []string, prefix, pattern string, depth int) ([]string, error) {
	const mostBrackets = 8
	before, rest, opens := strings.Cut(pattern, "[")
	if len(names) == cluster.MaxNodes || depth > mostBrackets {
		return nil, fmt.Errorf("it has over %d names, or over %d brackets in one", cluster.MaxNodes, mostBrackets)
	}
	if !opens {
		return append(names, prefix+pattern), nil
	}
	ranges, after, closes := strings.Cut(rest, "]")
	for span := range strings.SplitSeq(ranges, ",") {
		low, high, isRange := strings.Cut(span, "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.ParseUint(low, 10, 32)
		last, lastErr := strconv.ParseUint(high, 10, 32)
		if !closes || firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%.20q is not a range", span)
		}
		for n := first; n <= last; n++ {
			var err error
			names, err = appendHosts(names, fmt.Sprintf("%s%s%0*d", prefix, before, len(low), n), after, depth+1)
			if err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}
