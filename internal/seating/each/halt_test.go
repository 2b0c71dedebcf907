package each

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func TestABatchHaltsWhereAndAsGNUParallelDoes(t *testing.T) {
	if _, err := exec.LookPath("parallel"); err != nil {
		t.Skip(err)
	}
	codes := []int{3, 0, 6, 7, 0, 0}
	for _, rule := range []string{"now,fail=1", "soon,fail=2", "soon,fail=10%", "now,fail=50%", "now,success=2", "now,done=1", "soon,done=2", "now,done=50%"} {
		peer := exec.Command("parallel", strings.Fields("--plain -j1 --halt "+rule+" echo;exit ::: 3 0 6 7 0 0")...)
		peer.Env = append(os.Environ(), "HOME="+t.TempDir(), "SHELL=/bin/sh")
		output, _ := peer.Output()
		halt, err := ParseHalt(rule)
		tally, halts, code := Tally{}, false, 0
		for _, last := range codes {
			tally.Ended, tally.Failed = tally.Ended+1, tally.Failed+min(1, last)
			if halts, code = halt.check(tally, len(codes), last); halts {
				break
			}
		}
		if err != nil || !halts || tally.Ended != len(output) || code != peer.ProcessState.ExitCode() {
			t.Errorf("%s: %d jobs and code %d, want %d and %v: %v", rule, tally.Ended, code, len(output), peer.ProcessState, err)
		}
	}
}

func FuzzParseHalt(f *testing.F) {
	f.Add("NOW, fail=.5%")
	f.Add("soon,fail=0")
	f.Fuzz(func(t *testing.T, text string) {
		halt, err := ParseHalt(text)
		if halts, _ := halt.check(Tally{}, 1, 0); halts || err != nil && !fault.IsInput(err) {
			t.Fatalf("%+v halts before any job: %v", halt, err)
		}
	})
}
