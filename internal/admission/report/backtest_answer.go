package report

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const baselineName = "admit-all"

// backtestAnswer returns the sentence that a report leads with, and those that qualify it.
func backtestAnswer(r *backtest.Result) (headline string, notes []string) {
	if r.Requests == 0 {
		return "The trace has no requests, so there is nothing to compare", nil
	}
	headline, note := backtestHeadline(r)
	waits := waitsOfBacktest(r)
	if leadsWithSlowdown(r) {
		headline, note = waits.headline(), ""
	}
	notes = Backtest{r}.evictionNotes()
	if !leadsWithSlowdown(r) && gainsOnlyInEvictions(r) {
		headline, notes[0] = notes[0], headline+"."
	}
	if note != "" {
		notes = append(notes, note)
	}
	notes = append(notes, gainNotes(r)...)
	if waits != nil {
		notes = append(notes, waits.notes()...)
	}
	notes = append(notes, Backtest{r}.terms().summary()...)
	if !r.Priced && !isOnlyOfWaits(r) {
		notes = append(notes, "The trace has no prices, so revenue means use: a whole node for an hour earns 1.")
	}
	if advice := waitingAdvice(r); advice != "" {
		notes = append(notes, advice)
	}
	return headline, append(notes, fmt.Sprintf("Replayed %s over %s on %s.",
		formatCountOf(r.Requests, "request"), formatHours(r.Hours), formatCountOf(r.Nodes, "node")))
}

// gainsOnlyInEvictions reports whether the policy evicts far less than admit-all, for revenue that cannot be told from
// admit-all's. The evictions are then the answer.
func gainsOnlyInEvictions(r *backtest.Result) bool {
	const fewestEvictions = 20 // of admit-all's
	g := r.Gain
	return g.Low != nil && *g.Low <= 0 && *g.High >= 0 && r.AdmitAll.Evicted >= fewestEvictions && 2*r.Evicted <= r.AdmitAll.Evicted
}

// waitingAdvice points the user of a queue to the flags that ask what they want to know.
func waitingAdvice(r *backtest.Result) string {
	const flags = "--patience forever --objective slowdown"
	switch {
	case r.Waits == nil && r.RecordedWaits != nil && r.RecordedWaits.MeanSec > 0:
		return fmt.Sprintf("Requests in this history waited, %s on average, but this replay rejects what does not fit. To compare waits, add %s.",
			formatWait(r.RecordedWaits.MeanSec), flags)
	case r.Waits == nil && !r.Priced && r.AdmitAll.NoRoom > 0:
		return "If your requests queue instead of being rejected, add " + flags + "."
	case anyWaited(r) && !r.Priced && r.Discipline == queue.Revenue:
		return "To aim at short waits instead, add --objective slowdown."
	default:
		return ""
	}
}

func backtestHeadline(r *backtest.Result) (headline, note string) {
	name := formatName(r.Policy)
	switch {
	case r.Hours == 0:
		return "There is no revenue to compare: all the requests arrive at one instant",
			"Revenue is counted between the first arrival and the last."
	case r.AdmitAll.Admitted == 0:
		return "Nothing ran: no request fits this cluster", "Check that the trace and the cluster file use the same units."
	case r.Gain.Share == nil && r.Revenue == 0:
		return "There is no revenue to compare: what ran paid nothing", "Check the trace's prices and lifetimes."
	case r.Gain.Share == nil:
		return fmt.Sprintf("%s earns %s where admit-all earns nothing", name, formatRevenue(r.Revenue, r.Revenue)), ""
	case r.AdmitAll.NoRoom+r.AdmitAll.Evicted == 0 && !anyWaited(r):
		note = fmt.Sprintf("Under admit-all no request lacked room, and use peaked at %s.", formatShare(r.AdmitAll.PeakUtilisation))
		if r.Revenue < r.AdmitAll.Revenue {
			note += " " + comparison(name, r.Gain) + "."
		}
		return "Admission control would gain nothing here: the cluster was never full", note
	case r.IsBaseline:
		return fmt.Sprintf("admit-all earns %s and rejects %s of the requests", formatRevenue(r.Revenue, r.Revenue), formatShare(r.ShareRejected())),
			"It is the baseline; try --policy auto to see what admission control would add."
	case r.Revenue == r.AdmitAll.Revenue && r.Evicted != r.AdmitAll.Evicted:
		return name + " earns the same as admit-all", ""
	case r.Revenue == r.AdmitAll.Revenue && r.Refused == 0:
		return name + " would gain nothing here: it found no request worth refusing", ""
	case r.Revenue == r.AdmitAll.Revenue:
		return name + " would gain nothing here: it earns the same as admit-all", ""
	default:
		return comparison(name, r.Gain), certainty(r.Gain)
	}
}

// comparison reads "auto earns 24% more than admit-all (95%: 19 to 28%)".
func comparison(name string, gain backtest.Gain) string {
	return comparisonWith(baselineName, name, gain)
}

func comparisonWith(other, name string, gain backtest.Gain) string {
	size, direction, sign := formatGain(math.Abs(*gain.Share)), "more", ""
	if *gain.Share < 0 {
		direction, sign = "less", "-"
	}
	switch {
	case gain.Low == nil:
		return fmt.Sprintf("%s earns %s%% %s than %s (the trace is too short for an interval)", name, size, direction, other)
	case *gain.Low > 0:
		return fmt.Sprintf("%s earns %s%% more than %s (95%%: %s to %s%%)", name, size, other, formatGain(*gain.Low), formatGain(*gain.High))
	case *gain.High < 0:
		return fmt.Sprintf("%s loses: it earns %s%% less than %s (95%%: %s to %s%%)", name, size, other, formatGain(-*gain.High), formatGain(-*gain.Low))
	default:
		return fmt.Sprintf("%s's gain over %s is not distinguishable from zero: %s%s%% (95%%: %s to %s%%)",
			name, other, sign, size, formatGain(*gain.Low), formatGain(*gain.High))
	}
}

func certainty(gain backtest.Gain) string {
	blocks := formatCountOf(gain.Blocks, "block") + " of " + formatHours(gain.BlockHours)
	if gain.Low == nil {
		return fmt.Sprintf("The two policies differ too slowly, or on too few requests: the trace holds only %s, and an interval needs %d.", blocks, backtest.MinBlocks)
	}
	return "The interval comes from resampling " + blocks + "."
}

// Warnings tells of what suggests that the cluster file does not match the trace.
func (b Backtest) Warnings() (warnings []string) {
	if b.TooLargeExample != nil {
		warnings = append(warnings, tooLargeWarning(b.Result))
	}
	if b.StuckWaits > 0 {
		warnings = append(warnings, fmt.Sprintf("Warning: %s found no room beside those that were still running when the trace ends. Such a wait counts up to that end only.",
			formatCountOf(b.StuckWaits, "request")))
	}
	if b.OverlongWaits > 0 {
		warnings = append(warnings, fmt.Sprintf("Warning: %s waited for longer than the whole trace lasts. Check that the cluster file has all the nodes, or limit --patience.",
			formatCountOf(b.OverlongWaits, "request")))
	}
	return warnings
}

func tooLargeWarning(r *backtest.Result) string {
	return page.Inert(fmt.Sprintf("Warning: %s (%s) would not fit even the empty cluster. The first is %s: %s.",
		formatCountOf(r.TooLarge, "request"), formatShare(float64(r.TooLarge)/float64(r.Requests)),
		formatName(r.TooLargeExample.ID), r.TooLargeExample.Reason))
}
