package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadUsageSaysWhatToDo(t *testing.T) {
	w := newWorld(t)
	for args, want := range map[string]string{
		"--pinn":               "usher kube --help",
		"--kubeconfig missing": "cannot use the kubeconfig",
		"--patience soon":      "30m, 2h or forever",
		"--bind-timeout 0":     "from 1s to 24h",
		"--autoscaler maybe":   "detect, on or off",
		"--name Usher":         "lower-case",
		"--listen :0":          "set USHER_TOKEN",
		"--webhook 9443":       "such as :9443",
		"--policy best":        "there is no policy",
		"release --namespace=": "not a name",
		"--config " + w.file("bad.yaml", "prices:\n  - {namespace: a}"): "bad.yaml:2:",
	} {
		cmd := w.command(strings.Fields(args)...)
		if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(said), want) {
			t.Errorf("%s ends with %d and says %q, want 2 and %q", args, cmd.ProcessState.ExitCode(), said, want)
		}
	}

	alone := filepath.Join(w.dir, "usher")
	if err := os.WriteFile(alone, must(os.ReadFile(filepath.Join(programs, "usher"))), 0o700); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"": "go build -o", programs: "--kubeconfig FILE"} {
		cmd := exec.Command(alone, "kube", "--help")
		cmd.Env = []string{"PATH=" + path}
		if said, _ := cmd.CombinedOutput(); !strings.Contains(string(said), want) {
			t.Errorf("with the PATH %q it says %q, want %q", path, said, want)
		}
	}
}
