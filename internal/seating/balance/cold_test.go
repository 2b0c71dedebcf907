package balance

import (
	"testing"

	"github.com/usher/usher/internal/seating/loadindex"
)

func TestAWarmWorkspaceIsWorthWhatItHasSaved(t *testing.T) {
	for _, c := range []struct {
		coldSec, tasks float64 // a warm build takes 10 s, and so many tasks share the warm host's core with it
		want           string
	}{{100, 3, "warm"}, {15, 3, "cold"}, {15, 0, "warm"}, {100, 30, "cold"}} {
		b, nowSec := New(1), 0.0
		job := Job{Command: "make", Cold: map[string]bool{"cold": true}}
		report := func(warm Report) {
			b.Report(nowSec, "warm", warm)
			b.Report(nowSec, "cold", Report{Cores: 1})
		}
		for range 3 {
			for _, run := range []struct {
				host    string
				seconds float64
			}{{"cold", c.coldSec}, {"warm", 10}} {
				report(Report{Cores: 1})
				id := b.Choose(nowSec, job, []string{run.host}).ID
				b.Finished(nowSec+run.seconds, id, Outcome{Seconds: run.seconds, CPUSeconds: run.seconds})
				nowSec += 1000
			}
		}
		busy := Report{Cores: 1}
		for tap := range busy.Window {
			busy.Window[tap][loadindex.RunQueue] = c.tasks
		}
		report(busy)
		if choice := b.Choose(nowSec, job, []string{"warm", "cold"}); choice.Host != c.want {
			t.Errorf("%+v: %s", c, choice.Why())
		}
	}
}
