package history

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

// leastReportedShare is how many of the orders must say what really became of them, for a comparison with that.
// It leaves room for an operator's trials, and for an order whose nodes come a moment later.
const leastReportedShare = 0.98

// fewestToJudgeBy is the number of requests below which guessed lifetimes alone can move a gain by several points.
const fewestToJudgeBy = 1000

// Below these, a gain is the chance of a few orders, or the ratio of two sums that show as 0.00.
const (
	fewestForAGain       = 100
	leastRevenueForAGain = 0.01
)

// mostlyReported reports whether enough is known of what really happened.
func mostlyReported(reported, orders int64) bool {
	return float64(reported) >= leastReportedShare*float64(orders)
}

// compare sums up an overview's past. hours has the sum of all types for each of its hours.
// In shadow mode it covers the longest recent span for which the control plane has reported what it did.
func compare(o *view.Overview, hours []ledger.Tally, switchedAt cluster.Millis) view.Comparison {
	c := view.Comparison{Baseline: view.AdmitAllBaseline}
	if o.Status.Shadow {
		c.Baseline = view.RecordedBaseline
	}
	first, needsReports := 0, o.Status.Shadow && !o.Status.Mirrored
	if needsReports {
		first = firstReportedHour(hours)
	}
	var sum ledger.Tally
	for i := range hours[max(first, 0):] {
		addTally(&sum, &hours[max(first, 0)+i], 1)
	}
	c.Since, c.Requests = o.Hours[max(first, 0)], sum.Arrivals
	if switched := view.Time(switchedAt); !switched.Before(c.Since) {
		c.Since, c.AfterShadow = switched, !o.Status.Shadow
	}
	c.Policy = view.Outcome{Revenue: sum.Revenue, Rejected: sum.Refused + sum.NoRoom + sum.TooLarge, Evicted: sum.Evicted}
	c.Compared = view.Outcome{Revenue: sum.AdmitAllRevenue, Rejected: sum.AdmitAllRejected, Evicted: sum.AdmitAllEvicted}
	switch {
	case sum.Arrivals == 0 && needsReports:
	case first < 0:
		c.Lacks = view.LacksPlacements
		c.WhyNoGain = fmt.Sprintf(`%d of %d orders did not say what the control plane did with them. `+
			`Send each with its "nodes", or with "refused": true.`, max(sum.Arrivals-sum.Reported, 0), sum.Arrivals)
	case needsReports && sum.AdmitAllRejected+sum.AdmitAllEvicted == 0:
		c.Lacks = view.LacksRefusals
		c.WhyNoGain = `The control plane has reported no refusal and no eviction, and no policy earns more than serving every order. ` +
			`If it does turn orders away, send those too, with "refused": true.`
	case sum.Arrivals < fewestForAGain:
		c.WhyNoGain = fmt.Sprintf("No gain is shown yet: that takes %d requests.", fewestForAGain)
	case sum.AdmitAllRevenue < leastRevenueForAGain:
		c.WhyNoGain = "No gain is shown yet: next to nothing has been earned."
	default:
		gain := sum.Revenue/sum.AdmitAllRevenue - 1
		c.GainShare = &gain
		if sum.Arrivals < fewestToJudgeBy && gain != 0 {
			c.Caveat = fmt.Sprintf("That rests on %s, too few to judge by.", spelling.Counted(int(sum.Arrivals), "request"))
		}
		if !o.Status.Mirrored {
			placement := sum.PlacementGain / sum.AdmitAllRevenue
			c.GainSplit = &view.GainSplit{PlacementShare: placement, AdmissionShare: gain - placement}
		}
	}
	return c
}

// firstReportedHour returns the earliest hour from which nearly all orders were reported, or -1.
func firstReportedHour(hours []ledger.Tally) int {
	first := -1
	var reported, orders int64
	for i := range slices.Backward(hours) {
		reported, orders = reported+hours[i].Reported, orders+hours[i].Arrivals
		if hours[i].Reported > 0 && mostlyReported(reported, orders) {
			first = i
		}
	}
	return first
}

// addTally adds t to sum, or with a sign of -1 takes it out.
func addTally(sum, t *ledger.Tally, sign int64) {
	sum.Arrivals += sign * t.Arrivals
	sum.Reported += sign * t.Reported
	sum.Refused += sign * t.Refused
	sum.NoRoom += sign * t.NoRoom
	sum.TooLarge += sign * t.TooLarge
	sum.Evicted += sign * t.Evicted
	sum.Revenue += float64(sign) * t.Revenue
	sum.AdmitAllRejected += sign * t.AdmitAllRejected
	sum.AdmitAllEvicted += sign * t.AdmitAllEvicted
	sum.AdmitAllRevenue += float64(sign) * t.AdmitAllRevenue
	sum.PlacementGain += float64(sign) * t.PlacementGain
}
