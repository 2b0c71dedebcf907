package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsPrinted(t *testing.T) {
	for _, c := range []struct {
		name       string
		onTerminal bool
		step       time.Duration
		want       string
	}{
		{"a short run on a terminal", true, 100 * time.Millisecond, ""},
		{"a short run in a log", false, time.Second, ""},
		{"a long run on a terminal", true, 400 * time.Millisecond, "\r\x1b[Kwork: 75%\r\x1b[Kwork: 100%\r\x1b[K"},
		{"a long run in a log", false, 6 * time.Second, "work: 50%\nwork: 100%\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			line := newLine(&out, "work", c.onTerminal)
			for quarter := range 4 {
				time.Sleep(c.step)
				line.Share(float64(quarter+1) / 4)
			}
			line.Done()
			if out.String() != c.want {
				t.Errorf("%s: got %q, want %q", c.name, out.String(), c.want)
			}
		})
	}
}
