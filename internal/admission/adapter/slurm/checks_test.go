package slurm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/fault"
)

// standIn puts shell scripts on the PATH in place of Slurm's commands, and returns their folder.
func standIn(t *testing.T, scripts map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	return folder
}

func TestPrivateJobsNeedAToken(t *testing.T) {
	standIn(t, map[string]string{"scontrol": `echo "PriorityType = priority/multifactor
PrivateData = accounts,jobs
SlurmUser = slurm(` + strconv.Itoa(os.Getuid()) + `)"`})
	c := newController(Options{})
	if err := c.readSettings(t.Context()); !fault.IsInput(err) || !strings.Contains(err.Error(), "without a token") {
		t.Errorf("without a token: %v", err)
	}
	c.Server.Tokens.Admin = "secret"
	if err := c.readSettings(t.Context()); err != nil {
		t.Errorf("with a token: %v", err)
	}
}

func TestFactorsAreRemovedAlsoUnderBasicPriority(t *testing.T) {
	folder := standIn(t, map[string]string{
		// Each field's name gives way to a value, and the call's separator stays.
		"squeue":   `echo "$SQUEUE_FORMAT2" | sed -E 's/^JobID:/12/; s/,State:/PENDING/; s/,PriorityLong:/1/; s/,[A-Za-z-]+://g'`,
		"sprio":    `echo "You are not running a supported priority plugin" >&2; exit 1`,
		"scontrol": `cat > "$0.input"`,
	})
	stored := `{"version": 1, "cluster": "test", "jobs": {"12": [1033]}}`
	if err := os.WriteFile(filepath.Join(folder, factors.FileName), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	record, err := factors.Open(folder, "test")
	if err != nil {
		t.Fatal(err)
	}
	_, err = record.RemoveAll(t.Context(), newController(Options{}).slurm)
	if sent, _ := os.ReadFile(filepath.Join(folder, "scontrol.input")); err != nil || string(sent) != "update JobId=12 SiteFactor=0\n" {
		t.Errorf("scontrol got %q, and the error is %v", sent, err)
	}
}
