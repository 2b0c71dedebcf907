package cli_test

import (
	"context"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
)

// TestOperating gives each script a real service of its own, on its cluster.yaml.
func TestOperating(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/operate", Setup: serveScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "until": untilOutput, "imported": importedSelector},
	})
}

func serveScript(env *testscript.Env) error {
	scenario, err := config.Load(filepath.Join(env.WorkDir, "cluster.yaml"))
	if err != nil {
		return err
	}
	server, err := api.Open(context.Background(), api.Config{
		Service: service.Options{Scenario: scenario}, Folder: filepath.Join(env.WorkDir, "usher-data"),
		Listen: "127.0.0.1:0", Tokens: api.Tokens{Admin: "admin", Read: "read"},
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Run(ctx) }()
	env.Defer(func() {
		stop()
		if err := <-done; err != nil {
			env.T().Fatal(err)
		}
	})
	env.Setenv("USHER_SERVER", server.URL())
	env.Setenv("USHER_TOKEN", "admin")
	env.Setenv("XDG_STATE_HOME", env.WorkDir)
	return nil
}

// untilOutput, as in "until PATTERN usher status", runs a program until its output matches.
func untilOutput(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if ts.Check(ts.Exec(args[1], args[2:]...)); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", pattern)
}

// importedSelector checks the selector of the first imported row, which no route shows.
func importedSelector(ts *testscript.TestScript, _ bool, args []string) {
	store, err := ledger.ReadFolder(context.Background(), ts.MkAbs("usher-data"))
	ts.Check(err)
	defer store.Close()
	rows, err := store.Requests(context.Background(), ledger.Filter{Limit: 1})
	ts.Check(err)
	if rows[0].Selector != args[0] {
		ts.Fatalf("the selector is %q", rows[0].Selector)
	}
}
