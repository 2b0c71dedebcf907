package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/sshtest"
)

// realExperiment returns a short experiment on two sshd hosts, and a count of the replays on them.
func realExperiment(t *testing.T) (cmd *exec.Cmd, replays func() int) {
	t.Parallel()
	dir := t.TempDir()
	cluster, err := sshtest.Start(filepath.Join(dir, "hosts"), 2)
	if errors.Is(err, sshtest.ErrUnavailable) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	usher := func(args ...string) *exec.Cmd {
		cmd := exec.Command("usher", args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "XDG_STATE_HOME="+dir, "TMPDIR="+dir), &strings.Builder{}
		return cmd
	}
	t.Cleanup(func() { _ = usher("hosts", "stop").Run() })
	if err := usher("load", "make", "--cpu", "0.05", "--memory", "0", "--out", "light.csv").Run(); err != nil {
		t.Fatal(err)
	}
	cmd = usher("experiment", "--hosts", cluster.HostsFile, "--ssh-config", cluster.ConfigFile,
		"--background", "light.csv", "--rounds", "2", "--jobs", "1", "--json")
	return cmd, func() (count int) {
		for _, host := range cluster.Hosts {
			for _, pid := range host.Processes() {
				if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "usher\x00load\x00replay\x00") {
					count++
				}
			}
		}
		return count
	}
}

func awaitReplays(t *testing.T, replays func() int, want int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); replays() != want; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d replays are running, want %d", replays(), want)
		}
	}
}

func TestExperimentOnRealHosts(t *testing.T) {
	cmd, replays := realExperiment(t)
	out, err := cmd.Output()
	var result experiment.Result
	if err := errors.Join(err, json.Unmarshal(out, &result)); err != nil {
		t.Fatal(err, cmd.Stderr)
	}
	if result.Simulated || result.Hosts != 2 || len(result.Policies) != 2 || result.Policies[0].MeanSec.Mean <= 0 || result.Policies[1].MeanSec.Mean <= 0 {
		t.Errorf("got %s", out)
	}
	awaitReplays(t, replays, 0)
}

func TestAKilledExperimentLeavesNoLoadOnTheHosts(t *testing.T) {
	cmd, replays := realExperiment(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	awaitReplays(t, replays, 2)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	awaitReplays(t, replays, 0)
}
