package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestSharedCases runs the histories that were once replayed wrongly, whole. They are kept outside the project.
func TestSharedCases(t *testing.T) {
	cases, err := filepath.Abs("../../../shared/cases")
	if err == nil {
		_, err = os.Stat(cases)
	}
	if err != nil {
		t.Skipf("the shared cases are absent: %v", err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/cases",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLURM", filepath.Join(cases, "slurm"))
			env.Setenv("CSV", filepath.Join(cases, "csv"))
			return nil
		},
	})
}
