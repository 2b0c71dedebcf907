package report_test

import (
	"regexp"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
)

func TestNoGainIsClaimedThatIsSmallerThanTheReplaysError(t *testing.T) {
	waits := func(meanSec, slowdown float64) *account.Breakdown {
		return &account.Breakdown{Summary: account.Summary{Started: 99, MeanSec: meanSec, MeanSlowdown: slowdown}}
	}
	site := &backtest.Rival{Name: "fair-share", Waits: waits(1200, 6)}
	for _, c := range []struct {
		site     *backtest.Rival
		fidelity backtest.Fidelity
		want     []string
	}{
		{site, backtest.Fidelity{Replay: "fair-share", RecordedMeanSec: 1250, ReplayedMeanSec: 1200, RecordedSlowdown: 7, ReplayedSlowdown: 6}, []string{
			`^auto has a mean bounded slowdown of 3.0, 50% below the 6.0 of the site's scheduler\n`, `-1.0 min, from 20.0 min.\n`,
			`The replay of the site's scheduler has a mean wait of 20.0 min against the recorded 20.8 min, 4.0% off, and a slowdown of 6.0 against 7.0.\n`,
			`The best of 1 rivals? is wfp3, with a slowdown of 3.5; auto is 14% below that`, `\n +site +99 .*\n +easy +99 .*\n +wfp3 +99 `,
		}},
		{site, backtest.Fidelity{Replay: "fair-share", RecordedMeanSec: 600, ReplayedMeanSec: 1200, RecordedSlowdown: 2, ReplayedSlowdown: 6}, []string{
			`^auto shows no gain that can be relied on: .* 3.0 against 6.0 for the site's scheduler, whose replay is 4.0 off`, `so it cannot be relied on`,
		}},
		{nil, backtest.Fidelity{Replay: "easy", RecordedMeanSec: 7200, ReplayedMeanSec: 600, RecordedSlowdown: 9, ReplayedSlowdown: 4}, []string{
			`^auto has .* of EASY backfilling, but .* no gain for the site\n`, `against the recorded 2.0 h.* More than a lack of room`, `add --slurm-config`,
		}},
	} {
		r := &backtest.Result{
			Policy: "auto", Requests: 99, Hours: 1, Discipline: queue.Slowdown, WaitChangeSec: &backtest.Change{Mean: -60},
			Site: c.site, Fidelity: &c.fidelity, Rivals: []backtest.Rival{{Name: "wfp3", Waits: waits(550, 3.5)}},
		}
		r.Waits, r.AdmitAll.Waits = waits(540, 3), waits(600, 4)
		text := (report.Backtest{Result: r}).Text()
		for _, want := range c.want {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("want %s in\n%s", want, text)
			}
		}
	}
}
