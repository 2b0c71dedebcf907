package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const (
	recordedName    = "recorded"
	recordedMeaning = "Recorded waits are the history's own. They also come from priorities, limits and outages, which no replay knows."
	changeMeaning   = "A change is in the mean wait of those that started under both policies."
	pageWaitRows    = 200
)

// backtestWaits is a backtest in which some request has patience.
type backtestWaits struct {
	*backtest.Result
	waitTables
}

// waitsOfBacktest returns nil where no request has patience.
func waitsOfBacktest(r *backtest.Result) *backtestWaits {
	if r.Waits == nil {
		return nil
	}
	w := &backtestWaits{Result: r}
	w.add(r.Policy, r.Waits)
	if r.Site != nil && !r.IsSite {
		w.add(siteName, r.Site.Waits)
	}
	if !r.IsBaseline {
		w.add(waitingName(r.Discipline), r.AdmitAll.Waits)
	}
	if name := w.bestRivalRow(); name != "" {
		w.add(name, r.Rivals[0].Waits)
	}
	if r.FCFSWaits != nil {
		w.add(queue.FCFS.String(), r.FCFSWaits)
	}
	if r.RecordedWaits != nil {
		w.add(recordedName, r.RecordedWaits)
	}
	return w
}

// anyWaited reports whether a request had to wait under admit-all.
func anyWaited(r *backtest.Result) bool {
	return r.AdmitAll.Waits != nil && r.AdmitAll.Waits.MeanSec > 0
}

// leadsWithSlowdown is true where the policy was chosen for its waits rather than its revenue.
func leadsWithSlowdown(r *backtest.Result) bool {
	return r.Discipline != queue.Revenue && r.Waits != nil && r.Waits.Started > 0 && (r.Waits.MeanSec > 0 || anyWaited(r))
}

// isOnlyOfWaits is true where there is neither a price nor a choice of whom to reject to report on.
func isOnlyOfWaits(r *backtest.Result) bool {
	return r.Discipline != queue.Revenue && r.Waits != nil && !r.Priced && r.Rejected() == r.TooLarge && r.AdmitAll.Rejected() == r.TooLarge
}

func (w *backtestWaits) anyDropped() bool { return w.Waits.Dropped+w.AdmitAll.Waits.Dropped > 0 }

func (w *backtestWaits) headline() string {
	base, title := w.base()
	if !w.hasBase() {
		return (&waitTables{w.names[:1], w.waits[:1]}).slowdownAnswer(title)
	}
	switch answer, change := w.slowdownAnswer(title), w.SlowdownChangeShare; {
	case w.anyDropped(): // the two means are of different requests, so the interval is not of their ratio
		return fmt.Sprintf("%s, among those that started; it drops %s, against %s", answer, formatCount(int(w.Waits.Dropped)), formatCount(int(base.Dropped)))
	case w.Site != nil && w.gainIsWithinGap():
		return w.noGainHeadline()
	case w.gainIsWithinGap():
		return answer + ", but that replay is further than this from the recorded waits, so it shows no gain for the site"
	case change == nil || w.Waits.MeanSlowdown == base.MeanSlowdown:
		return answer
	case change.Low == nil:
		return answer + " (too few spells of waiting for an interval)"
	case *change.High < 0:
		return fmt.Sprintf("%s (95%%: %s to %s%% below)", answer, formatGain(-*change.High), formatGain(-*change.Low))
	case *change.Low > 0:
		return fmt.Sprintf("%s (95%%: %s to %s%% above)", answer, formatGain(*change.Low), formatGain(*change.High))
	default:
		return fmt.Sprintf("%s, which may be chance (95%%: %s%% below to %s%% above)", answer, formatGain(-*change.Low), formatGain(*change.High))
	}
}

// notes say who would wait longer, and whether the replay is like what happened.
func (w *backtestWaits) notes() (notes []string) {
	if change := w.WaitChangeSec; change != nil && change.Mean != 0 {
		interval := ""
		if change.Low != nil {
			interval = " (95%: " + formatChangeInterval(change) + ")"
		}
		base, _ := w.base()
		doubt := ""
		if w.waitGainIsWithinGap() {
			doubt = " That is less than the replay is off the recorded waits, so it cannot be relied on."
		}
		notes = append(notes, fmt.Sprintf("The mean wait changes by %s%s, from %s.%s", formatWaitChange(change.Mean), interval, formatWait(base.MeanSec), doubt))
		if len(w.Customers) > 1 {
			notes = append(notes, w.whoWaitsLonger())
		}
	}
	notes = slices.Concat(notes, []string{w.rivalNote()}, w.fidelityNotes(), []string{w.estimatesNote()})
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (w *backtestWaits) whoWaitsLonger() string {
	const mostNamed = 5
	var clearly, perhaps []string
	for i := range w.Customers {
		group := &w.Customers[i]
		if change := group.WaitChangeSec; change != nil && change.Mean > 0 {
			names := &perhaps
			if isLonger(change) {
				names = &clearly
			}
			*names = append(*names, groupName(group)+" ("+formatWaitChange(change.Mean)+")")
		}
	}
	list := func(names []string) string {
		if len(names) > mostNamed {
			return strings.Join(names[:mostNamed], ", ") + " and " + formatCount(len(names)-mostNamed) + " more"
		}
		return cmp.Or(strings.Join(names, ", "), "none")
	}
	note := "Customers who would clearly wait longer on average: " + list(clearly) + "."
	if len(perhaps) > 0 {
		note += " Who may: " + list(perhaps) + "."
	}
	return note
}

func isLonger(change *backtest.Change) bool {
	return change != nil && change.Low != nil && *change.Low > 0
}

func formatWaitChange(seconds float64) string {
	switch {
	case seconds < 0:
		return "-" + formatWait(math.Abs(seconds))
	case seconds > 0:
		return "+" + formatWait(seconds)
	default:
		return formatWait(0)
	}
}

func formatChangeInterval(change *backtest.Change) string {
	return formatWaitChange(*change.Low) + " to " + formatWaitChange(*change.High)
}

func (w *backtestWaits) meanings() []string {
	meanings := []string{slowdownMeaning, waitingBaseline}
	if w.Site != nil && !w.IsSite {
		meanings = append(meanings, siteMeaning)
	}
	if w.RecordedWaits != nil {
		meanings = append(meanings, recordedMeaning)
	}
	if w.hasBase() && w.Waits.Started != int64(w.Requests-w.TooLarge) {
		meanings = append(meanings, changeMeaning)
	}
	return meanings
}

// tables returns the waits of all requests, and of at most maxRows customers and types.
func (w *backtestWaits) tables(maxRows int) []page.Table {
	return slices.DeleteFunc([]page.Table{
		w.overall(),
		w.estimatesTable(),
		w.byGroup("Customer", w.Customers, maxRows, func(b *account.Breakdown) []account.NamedWaits { return b.Customers }),
		w.byGroup("Type", w.Types, maxRows, func(b *account.Breakdown) []account.NamedWaits { return b.Types }),
	}, isEmpty)
}

func (w *backtestWaits) text() []string { return tableBlocks(w.tables(textGroupRows), w.meanings()) }

func (w *backtestWaits) section() page.Section {
	return page.Section{Title: "Waiting", Note: strings.Join(w.meanings(), " "), Tables: w.tables(pageWaitRows)}
}
