package policyfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// ScenarioNotices says how a scenario that Fit returned differs from the one trained for.
// The rule runs all the same, and may earn less than one trained for it.
func (f *File) ScenarioNotices(s *workload.Scenario) []string {
	var changes changes
	known := f.typesByName()
	for i := range s.Types {
		t := &s.Types[i]
		was := changes.noteRequest(known, &t.Request)
		delete(known, t.Name())
		if was != nil {
			changes.note(differ(was.ArrivalsPerHour, t.ArrivalsPerHour), "arrival rates")
			changes.note(differ(max(was.MeanBatch, 1), max(t.MeanBatch, 1)), "batch sizes")
			changes.note(!sameFactors(was.ByHour, t.ByHour) || !sameFactors(was.ByWeekday, t.ByWeekday), "hourly or weekday factors")
			changes.note(!sameLifetime(&was.Lifetime, &t.Lifetime), "lifetimes")
			changes.note(differ(was.Overstatement, t.Overstatement), "declared lifetimes")
		}
	}
	changes.note(len(known) > 0, "types")
	changes.noteTerms(f.Terms, TermsOf(s))
	before, _ := f.Scenario.LoadFactor()
	if now, _ := s.LoadFactor(); differ(before, now) {
		return changes.notices(f.Name, fmt.Sprintf(" (load factor %.3g, and %.3g here)", before, now))
	}
	return changes.notices(f.Name, "")
}

// TraceNotices is ScenarioNotices for a trace under the terms of s. It says nothing of rates and lifetimes.
func (f *File) TraceNotices(trace *workload.Trace, s *workload.Scenario) []string {
	var changes changes
	changes.noteTerms(f.Terms, TermsOf(s))
	known := f.typesByName()
	for i := range trace.Rows {
		r := &trace.Rows[i].Request
		changes.noteRequest(known, r)
	}
	return changes.notices(f.Name, "")
}

// changes lists what differs, each once.
type changes []string

func (c *changes) note(differs bool, what string) {
	if differs && !slices.Contains(*c, what) {
		*c = append(*c, what)
	}
}

func (c *changes) noteRequest(known map[string]*workload.Type, r *cluster.Request) *workload.Type {
	was := known[r.Type.Text]
	c.note(was == nil, "types")
	if was != nil {
		c.note(!sameShape(was, r), "demands")
		c.note(differ(was.Request.PricePerHour, r.PricePerHour), "prices")
		c.note(was.Request.Evictable != r.Evictable, "evictable types")
	}
	return was
}

func (c *changes) notices(name, detail string) []string {
	if len(*c) == 0 {
		return nil
	}
	slices.Sort(*c)
	effect := "; it runs unchanged."
	if slices.ContainsFunc(*c, func(what string) bool {
		return what == promises || what == headroom || what == penalties || what == eviction
	}) {
		effect = "; it is held to the terms given here."
	}
	return []string{name + " was trained for other " + strings.Join(*c, ", ") + detail + effect}
}

func sameLifetime(a, b *workload.Lifetime) bool {
	return a.Mean == b.Mean && a.Distribution == b.Distribution && a.Variation == b.Variation && a.Shape == b.Shape
}

func sameFactors(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return !differ(x, y) })
}

// differ overlooks rounding, as when a rate is scaled or written to six digits.
func differ(a, b float64) bool { return math.Abs(a-b) > 1e-5*max(a, b) }
