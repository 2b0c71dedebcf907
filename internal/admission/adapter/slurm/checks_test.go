package slurm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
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

func TestPrivateDataNeedsAToken(t *testing.T) {
	for private, refused := range map[string]bool{"accounts,jobs": true, "usage": true, "events,reservations": true, "events": false, "none": false} {
		standIn(t, map[string]string{"scontrol": `echo "PriorityType = priority/multifactor
PrivateData = ` + private + `
SlurmUser = slurm(` + strconv.Itoa(os.Getuid()) + `)"`})
		c := newController(Options{})
		err := c.readSettings(t.Context())
		if refused != (err != nil) || refused && (!fault.IsInput(err) || !strings.Contains(err.Error(), "without a token")) {
			t.Errorf("%s, without a token: %v", private, err)
		}
		c.Server.Tokens.Admin = "secret"
		if err := c.readSettings(t.Context()); err != nil {
			t.Errorf("%s, with a token: %v", private, err)
		}
	}
}

func TestTheHistoryIsPublicOnlyWhereSlurmdbdHidesNothing(t *testing.T) {
	const controllers = "echo 'PrivateData = none'; echo 'SlurmDBD configuration:'; "
	config := commands.Config("SlurmUser = slurm(" + strconv.Itoa(os.Getuid()) + ")")
	for script, want := range map[string]bool{
		controllers + "echo 'PrivateData = none'": true, controllers + "echo 'PrivateData = jobs'": false,
		controllers + "echo 'PrivateData = usage'": false, "echo 'PrivateData = none'": false, "exit 1": false,
	} {
		standIn(t, map[string]string{"sacctmgr": script})
		if whole, public, err := historyRights(t.Context(), config); !whole || public != want || err != nil {
			t.Errorf("%s: whole %t, public %t, %v", script, whole, public, err)
		}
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
