package report

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/page"
)

const (
	easyTitle = "EASY backfilling"
	siteTitle = "the site's scheduler"
	siteName  = "site"
	// siteMeaning explains the rows called siteName.
	siteMeaning = "The site is a model of Slurm's scheduler, with the site's own settings."
)

// base returns the waits that the policy's are held against, and what a sentence calls them.
func (w *backtestWaits) base() (*account.Breakdown, string) {
	if w.Site != nil {
		return w.Site.Waits, siteTitle
	}
	return w.AdmitAll.Waits, easyTitle
}

// hasBase reports whether the policy is another than the one that it is held against, which is then the second row.
func (w *backtestWaits) hasBase() bool { return !w.IsSite && (w.Site != nil || !w.IsBaseline) }

// bestRivalRow returns the name of the best rival if the table would not otherwise have it, or "".
func (w *backtestWaits) bestRivalRow() string {
	if len(w.Rivals) == 0 {
		return ""
	}
	name := w.Rivals[0].Name
	if name == queue.EASY.String() || name == queue.FCFS.String() || w.Site != nil && name == w.Site.Name {
		return ""
	}
	return name
}

// rivalNote compares the policy with the best of the rivals, where that is not the one in the headline.
func (w *backtestWaits) rivalNote() string {
	base, _ := w.base()
	if len(w.Rivals) == 0 || w.Rivals[0].Waits.MeanSlowdown >= base.MeanSlowdown || w.Rivals[0].Waits.Started == 0 {
		return ""
	}
	best, own := w.Rivals[0], w.Waits.MeanSlowdown
	verdict := "the same as"
	if theirs := best.Waits.MeanSlowdown; own < theirs {
		verdict = formatGain(1-own/theirs) + "% below"
	} else if own > theirs {
		verdict = formatGain(own/theirs-1) + "% above"
	}
	return fmt.Sprintf("The best of %s is %s, with a slowdown of %s; %s is %s that.",
		formatCountOf(len(w.Rivals), "rival"), best.Name, formatSlowdown(best.Waits.MeanSlowdown), formatName(w.Policy), verdict)
}

// gainIsWithinGap reports whether the policy has a lower slowdown than the scheduler that stands for the site's,
// but by no more than that scheduler's replay is off the history.
func (w *backtestWaits) gainIsWithinGap() bool {
	base, _ := w.base()
	gain, f := base.MeanSlowdown-w.Waits.MeanSlowdown, w.Fidelity
	return f != nil && w.replaysBase() && gain > 0 && gain <= math.Abs(f.ReplayedSlowdown-f.RecordedSlowdown)
}

// waitGainIsWithinGap is the same for the mean wait.
func (w *backtestWaits) waitGainIsWithinGap() bool {
	change, f := w.WaitChangeSec, w.Fidelity
	return f != nil && w.replaysBase() && change.Mean < 0 && -change.Mean <= math.Abs(f.ReplayedMeanSec-f.RecordedMeanSec)
}

// replaysBase reports whether the Fidelity is of the scheduler that the policy is held against.
func (w *backtestWaits) replaysBase() bool {
	return w.Site != nil || w.Fidelity.Replay == queue.EASY.String()
}

func (w *backtestWaits) noGainHeadline() string {
	base, title := w.base()
	return fmt.Sprintf("%s shows no gain that can be relied on: its mean bounded slowdown is %s against %s for %s, whose replay is %s off the history's",
		formatName(w.Policy), formatSlowdown(w.Waits.MeanSlowdown), formatSlowdown(base.MeanSlowdown), title,
		formatSlowdown(math.Abs(w.Fidelity.ReplayedSlowdown-w.Fidelity.RecordedSlowdown)))
}

// fidelityNotes say how near the replay comes to the recorded waits, and why it may not.
func (w *backtestWaits) fidelityNotes() []string {
	f := w.Fidelity
	if f == nil || w.anyDropped() {
		return nil
	}
	_, title := w.base()
	if !w.replaysBase() {
		title = f.Replay
	}
	gap := ""
	if f.RecordedMeanSec > 0 {
		gap = fmt.Sprintf(", %s%% off", formatGain(math.Abs(f.ReplayedMeanSec/f.RecordedMeanSec-1)))
	}
	notes := []string{fmt.Sprintf("The replay of %s has a mean wait of %s against the recorded %s%s, and a slowdown of %s against %s.", title,
		formatWait(f.ReplayedMeanSec), formatWait(f.RecordedMeanSec), gap, formatSlowdown(f.ReplayedSlowdown), formatSlowdown(f.RecordedSlowdown))}
	const unlike, noticeableSec = 2, 60
	switch {
	case f.RecordedMeanSec > unlike*f.ReplayedMeanSec+noticeableSec:
		notes[0] += " More than a lack of room held requests back, or the cluster file has more than they could use."
	case f.ReplayedMeanSec > unlike*f.RecordedMeanSec+noticeableSec:
		notes[0] += " The cluster file may have less room than there was."
	}
	if w.Site == nil && len(w.Rivals) > 0 {
		notes = append(notes, "If the site runs Slurm, add --slurm-config and --sshare to compare with its own scheduler.")
	}
	return notes
}

// estimatesNote says how good the start estimates were.
func (w *backtestWaits) estimatesNote() string {
	switch e := w.Estimates; {
	case e == nil:
		return ""
	case e.Waited == 0:
		return "No request waited, so there are no start estimates to judge."
	default:
		return fmt.Sprintf("Of %s that waited, %s started by their latest_start. The median error of expected_start is %s, against %s for a plan made from declared limits.",
			formatCountOf(e.Waited, "request"), formatShare(e.ByLatestShare), formatWait(e.MedianErrorSec), formatWait(e.LimitsMedianErrorSec))
	}
}

func (w *backtestWaits) estimatesTable() page.Table {
	e := w.Estimates
	if e == nil || e.Waited == 0 {
		return page.Table{}
	}
	return page.Table{
		Columns: []page.Column{{Title: "Start, as said at arrival", IsText: true}, {Title: "Started by then"}, {Title: "Median error"}},
		Rows: [][]string{
			{"expected_start", formatShare(e.ByExpectedShare), formatWait(e.MedianErrorSec)},
			{"latest_start", formatShare(e.ByLatestShare), "-"},
			{"from declared limits", formatShare(e.ByLimitsShare), formatWait(e.LimitsMedianErrorSec)},
		},
	}
}
