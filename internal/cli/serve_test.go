package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// startServe runs usher serve in dir, which is its temporary folder too, and returns once it leads.
// Its stop checks that SIGTERM ends it well.
func startServe(t *testing.T, dir string, args ...string) (url string, stop func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "usher", append([]string{"serve", "--listen", "127.0.0.1:0", "--log-format", "json"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir, "USHER_TOKEN=secret", "USHER_DATABASE=")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var line struct{ Msg, URL string }
	for log := bufio.NewScanner(stderr); line.Msg != "leading"; {
		if !log.Scan() || json.Unmarshal(log.Bytes(), &line) != nil {
			t.Fatalf("it logged %q", log.Text())
		}
	}
	return line.URL, func() {
		t.Helper()
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		rest, _ := io.ReadAll(stderr)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, rest)
		}
	}
}

// awaitReply repeats a call until its reply holds want.
func awaitReply(t *testing.T, method, url, body, want string) {
	t.Helper()
	var text []byte
	for deadline := time.Now().Add(time.Minute); !strings.Contains(string(text), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s %s gives %s, which lacks %s", method, url, text, want)
		}
		request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer secret")
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		text, _ = io.ReadAll(reply.Body)
		_ = reply.Body.Close()
	}
}

func TestServeKeepsItsLedgerAcrossAStop(t *testing.T) {
	dir := t.TempDir()
	url, stop := startServe(t, dir, "--cluster", "reference", "--policy", "admit-all")
	awaitReply(t, http.MethodPut, url+"/v1/requests/vm", `{"type": "B2"}`, `"admitted"`)
	awaitReply(t, http.MethodGet, url+"/v1/status", "", `"learning":false`)
	stop()

	url, stop = startServe(t, t.TempDir(), "--cluster", "reference", "--shadow", "--data", filepath.Join(dir, "usher-data"))
	awaitReply(t, http.MethodGet, url+"/v1/requests/vm", "", `"admitted"`)
	awaitReply(t, http.MethodGet, url+"/v1/status", "", `"shadow":true`)
	stop()
}

func TestServeOrdersTheQueueAsItsPolicySays(t *testing.T) {
	url, stop := startServe(t, t.TempDir(), "--cluster", "reference", "--policy", "fcfs")
	awaitReply(t, http.MethodPut, url+"/v1/requests/small", `{"type": "B2"}`, `"admitted"`)
	awaitReply(t, http.MethodPut, url+"/v1/requests/wide", `{"demand": {"cpu": 32}, "count": 8, "patience": "forever"}`, `"waiting"`)
	awaitReply(t, http.MethodPut, url+"/v1/requests/late", `{"demand": {"memory": 1}}`, "the first to come is served first")
	stop()
}

func TestTheDemoMakesTrafficAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	url, stop := startServe(t, dir, "--demo")
	awaitReply(t, http.MethodGet, url+"/v1/requests", "", `"admitted"`)
	awaitReply(t, http.MethodGet, url+"/", "", "<html")
	stop()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
