package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/formats/policyfile"
)

func TestCtrlCLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "usher", "backtest", "-", "--cluster", "reference", "--decisions", "d.csv", "--report", "r.html")
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is more than a pipe holds, so usher is reading by the time that it returns.
	rows := []byte("id,arrival,lifetime,cpu,memory,disk\n")
	for i := range 100_000 {
		rows = fmt.Appendf(rows, "r%d,0,1,1,1,1\n", i)
	}
	if _, err := stdin.Write(rows); err != nil {
		t.Fatal(err, cmd.Wait(), &stderr)
	}
	if underWay, _ := os.ReadDir(dir); len(underWay) != 2 {
		t.Errorf("the outputs under way are %v", underWay)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	left, _ := os.ReadDir(dir)
	if cmd.ProcessState.ExitCode() != 1 || stderr.String() != "usher: interrupted\n" || len(left) > 0 {
		t.Errorf("%v, printed %q and left %v", cmd.ProcessState, &stderr, left)
	}
}

func TestCtrlCKeepsTheBestPolicySoFar(t *testing.T) {
	dir := t.TempDir()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "usher", "train", "reference", "--load", "1.4", "--budget", "1e12", "--out", "policy.json", "--json")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// The output is begun just before the scenario is read, and training follows at once.
	for begun := []os.DirEntry(nil); len(begun) == 0; begun, _ = os.ReadDir(dir) {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(time.Second)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil || !strings.Contains(stdout.String(), `"cut_short": true`) {
		t.Fatalf("%v, and printed %s%s", err, &stdout, &stderr)
	}
	file, err := policyfile.Load(filepath.Join(dir, "policy.json"))
	if left, _ := os.ReadDir(dir); err != nil || !file.CutShort || len(left) != 1 {
		t.Errorf("left %v: %+v, %v", left, file, err)
	}
}
