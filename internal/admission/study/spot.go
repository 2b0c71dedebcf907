package study

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/spelling"
)

// spotName matches what clouds and Kubernetes call the work that they evict.
var spotName = regexp.MustCompile(
	`(?i:(^|[^a-z])(spot|preempt[ai]ble|evictable|interruptible|low.?pri(o|ority)?|best.?effort|scavenger)([^a-z]|$))|` +
		`[a-z0-9]Spot([^a-z]|$)|^Spot[A-Z]|(^|[^A-Za-z])BE([^A-Za-z]|$)`)

// EvictionNotices tells where nothing is evictable, although a type looks like spot or the terms speak of evictions.
// The trace may be nil.
func EvictionNotices(s *workload.Scenario, trace *workload.Trace) []string {
	var names []string
	marked, fix := false, "add evictable: true to the type"
	if trace == nil {
		for i := range s.Types {
			names, marked = append(names, s.Types[i].Name()), marked || s.Types[i].Request.Evictable
		}
	} else {
		marked, fix = backtest.HasEvictable(trace), "add a column evictable, or evictable: true to the type in the cluster file"
		for _, name := range trace.Types.All() {
			names = append(names, name.Text)
		}
	}
	switch i := slices.IndexFunc(names, spotName.MatchString); {
	case marked:
		return nil
	case i >= 0:
		return []string{fmt.Sprintf("notice: type %s looks like spot, but nothing is marked evictable. Marking it changes the comparison, "+
			"since admit-all then evicts it as a cloud would; %s", spelling.Quote(names[i]), fix)}
	case s.Terms.Eviction.Given():
		return []string{"notice: nothing is marked evictable, so the terms of eviction have no effect; " + fix}
	default:
		return nil
	}
}
