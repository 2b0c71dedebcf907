package each

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/fault"
)

// Halt says when a batch stops early, as GNU parallel's --halt does. The zero value is never.
type Halt struct {
	isNow     bool   // running jobs are ended too
	counts    string // "fail", "success" or "done"
	threshold float64
	isPercent bool // of all the jobs
}

var (
	haltRule   = regexp.MustCompile(`^(now|soon)(?:,(fail|success|done)=(\d+|\d*\.?\d+%))?$`)
	haltLevels = map[string]string{"0": "never", "1": "soon", "2": "now", "-1": "soon,success=1", "-2": "now,success=1"}
)

// ParseHalt reads a rule such as "now,fail=1" or "soon,done=10%".
func ParseHalt(text string) (Halt, error) {
	rule := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if rule = cmp.Or(haltLevels[rule], rule); rule == "never" {
		return Halt{}, nil
	}
	if parts := haltRule.FindStringSubmatch(rule); parts != nil {
		h := Halt{isNow: parts[1] == "now", counts: cmp.Or(parts[2], "fail"), isPercent: strings.HasSuffix(rule, "%")}
		h.threshold, _ = strconv.ParseFloat(strings.TrimSuffix(cmp.Or(parts[3], "1"), "%"), 64)
		if h.threshold > 0 && (!h.isPercent || h.threshold <= 100) {
			return h, nil
		}
	}
	return Halt{}, fault.Usage(fmt.Sprintf("--halt cannot be %q", text),
		"write now or soon, a comma, and fail, success or done with a count or a share, as in now,fail=1 or soon,fail=10%")
}

// check reports whether the batch halts after a job that exited with lastCode, and the batch's exit code then.
func (h Halt) check(tally Tally, total, lastCode int) (halts bool, code int) {
	count := map[string]int{"fail": tally.Failed, "success": tally.Ended - tally.Failed, "done": tally.Ended}[h.counts]
	needed := h.threshold
	if h.isPercent {
		needed *= float64(total) / 100
	}
	const mostFailures = 101
	switch {
	case h.counts == "" || float64(count) < needed:
		return false, 0
	case h.counts == "success":
		return true, 0
	case h.isPercent:
		return true, int(math.Ceil(100 * float64(tally.Failed) / float64(total)))
	case h.threshold == 1:
		return true, lastCode
	}
	return true, min(tally.Failed, mostFailures)
}
