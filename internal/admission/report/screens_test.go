package report_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/page/pagetest"
)

func openOnAPhone(t *testing.T, write func(io.Writer, string) error) *pagetest.Tab {
	t.Helper()
	var html strings.Builder
	if err := write(&html, "input"); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(html.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	tab := pagetest.NewTab(t, "file://"+path)
	tab.Do(chromedp.EmulateViewport(390, 844), chromedp.Navigate("file://"+path))
	return tab
}

// unreadableCells lists those that reach out of their table's frame, and those whose sentence is squeezed into a thin column.
const unreadableCells = `(async () => {
	await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
	return [...document.querySelectorAll(".scroll td")].filter((cell) => {
		const box = cell.getBoundingClientRect();
		const isCut = box.right > cell.closest(".scroll").getBoundingClientRect().right + 1 || cell.scrollWidth > cell.clientWidth + 1;
		return cell.checkVisibility() && (isCut || cell.textContent.length > 60 && box.width < 190);
	}).map((cell) => cell.textContent).join("; ") || (document.documentElement.scrollWidth > innerWidth ? "the page" : "");
})()`

func wantReadable(t *testing.T, tab *pagetest.Tab) {
	t.Helper()
	if cells := pagetest.Evaluate[string](tab, unreadableCells); cells != "" {
		t.Errorf("cut off or squeezed: %.500s", cells)
	}
}

// narrowlyBroken is a promise of 1%, with 1.04% rejected.
func narrowlyBroken() terms.Result {
	r := terms.Result{Label: terms.Label{Customer: "a customer with a long name", Window: workload.LongRun, Limit: 0.01}, Share: 0.0104}
	r.Requests, r.Windows, r.WorstShare = 10_000, 1, r.Share
	return r
}

func TestABacktestReadsOnAPhone(t *testing.T) {
	t.Parallel()
	r := manyCustomers(t)
	for i := range 64 {
		why := fmt.Sprintf("The last training was %d hours ago; in simulation, the new policy earns 0.4%% more than the live one.", i)
		r.Versions = append(r.Versions, backtest.Version{Number: i + 1, Hours: float64(i), Why: why})
	}
	strict := narrowlyBroken()
	strict.Customer, strict.Limit, strict.Share, strict.WorstShare, strict.Kept = "strict", 0.0004, 0.0003, 0.0003, 1
	r.Promises = []terms.Result{narrowlyBroken(), strict}
	r.AdmitAll.Promises = r.Promises
	tab := openOnAPhone(t, report.Backtest{Result: r}.Page)
	wantReadable(t, tab)
	tab.Await("body", "rejects 1.04% of customer a customer with a long name, above its max_rejected_share of 1.0%", "long run 0.04% 0.03%")

	shownVersions := func() int { return strings.Count(tab.Text("td"), "The last training") }
	if shown := shownVersions(); shown != 3 {
		t.Errorf("%d of 64 versions are shown at first", shown)
	}
	pagetest.Evaluate[bool](tab, `document.querySelector("details").open = true`)
	if wantReadable(t, tab); shownVersions() != 3+64 {
		t.Errorf("%d versions are shown on request", shownVersions())
	}

	tab.Do(chromedp.EmulateViewport(1280, 800))
	if wantReadable(t, tab); pagetest.Evaluate[int](tab, `document.querySelectorAll(".blocks").length`) > 0 {
		t.Error("a laptop has room for tables, but is shown blocks")
	}
}

func TestAPlanMarksTheBestSizeAndTellsItsLinesApart(t *testing.T) {
	t.Parallel()
	sized := func(nodes int) *plan.Plan {
		money := plan.Estimate{Mean: 12_345, Low: new(12_000.0), High: new(12_690.0)}
		return &plan.Plan{
			Nodes: nodes, Pools: []plan.Count{{Name: "node", Count: nodes}}, Revenue: money, Profit: &money, Cost: new(1000.0),
			Promises: []terms.Result{narrowlyBroken()},
		}
	}
	r := &plan.Result{
		Goal: plan.MostProfit, Priced: true, Present: *sized(8), PresentAdmitAll: *sized(8), Best: sized(12), BestAdmitAll: sized(14), Gain: &plan.Gain{},
	}
	for nodes := 6; nodes <= 16; nodes++ {
		profit := float64(100 - (nodes-12)*(nodes-12))
		r.Curve = append(r.Curve, plan.Point{
			Nodes: nodes, Usher: plan.Height{PerHour: profit, KeepsPromises: nodes >= 10}, AdmitAll: plan.Height{PerHour: profit - 9, KeepsPromises: nodes >= 13},
		})
	}
	tab := openOnAPhone(t, report.Planning{Result: r}.Page)
	wantReadable(t, tab)
	tab.Await("body", "broken, 1.04%")
	tab.Await("figure .mark", "present: 8 nodes", "best: 12 nodes")

	const bestAcross = `{ const mark = [...document.querySelectorAll(".mark")].at(-1); Math.round(100 * mark.offsetLeft / mark.parentNode.clientWidth) }`
	if got := pagetest.Evaluate[int](tab, bestAcross); got != 60 {
		t.Errorf("12 is 60%% of the way from 6 to 16, but is marked at %d%%", got)
	}
	const looks = `new Set([...document.querySelectorAll(".u-series:not(:first-child) .u-marker")].map((marker) => marker.style.cssText)).size`
	if got := pagetest.Evaluate[int](tab, looks); got != 4 {
		t.Errorf("the four lines have %d looks", got)
	}
}
