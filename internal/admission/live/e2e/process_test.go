package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

// patience bounds every wait. It is there to end a test that hangs, and measures nothing.
const patience = time.Minute

var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	dir, err := os.MkdirTemp("", "usher-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "usher")
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../../../cmd/usher").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// A site is a cluster file and a ledger, on which replicas start.
type site struct {
	t        *testing.T
	args     []string
	postgres *pgtest.Server // nil on SQLite
}

// newSite returns a cluster of nodes called host-0 and so on, which admits all that fits.
func newSite(t *testing.T, database string, nodes, cpuPerNode int) *site {
	dir := t.TempDir()
	file := filepath.Join(dir, "cluster.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, "nodes: [{name: host, count: %d, capacity: {cpu: %d}}]\n", nodes, cpuPerNode), 0o600))
	s := &site{t: t, args: []string{"serve", "--cluster", file, "--policy", "admit-all", "--listen", "127.0.0.1:0", "--log-format", "json"}}
	if database == "postgres" {
		s.postgres = pgtest.Start(t)
		s.args = append(s.args, "--database", s.postgres.URL())
	} else {
		s.args = append(s.args, "--data", filepath.Join(dir, "data"))
	}
	return s
}

func onBothDatabases(t *testing.T, test func(t *testing.T, database string)) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) { test(t, database) })
	}
}

// A replica is one process of the service.
type replica struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
	url    string

	mutex sync.Mutex
	log   bytes.Buffer
}

func (s *site) launch() *replica {
	r := &replica{t: s.t, cmd: exec.Command(binary, s.args...), exited: make(chan struct{})}
	r.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "USHER_") })
	r.cmd.Stderr = r
	check(s.t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait()
		close(r.exited)
	}()
	s.t.Cleanup(func() {
		r.kill()
		if s.t.Failed() {
			s.t.Logf("the log of %s:\n%s", r.url, r.said())
		}
	})
	return r
}

// start launches a replica and waits until it answers calls.
func (s *site) start() *replica {
	r := s.launch()
	await(s.t, "the replica to listen", func() bool {
		r.mustRun()
		for line := range strings.Lines(r.said()) {
			var entry struct{ Msg, URL string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "listening" {
				r.url = entry.URL
			}
		}
		return r.url != ""
	})
	r.awaitAnswers()
	return r
}

func (r *replica) awaitAnswers() {
	r.t.Helper()
	await(r.t, "the service to answer", func() bool {
		r.mustRun()
		return call(http.MethodGet, r.url+"/v1/nodes", "", new(struct{})) == http.StatusOK
	})
}

func (r *replica) mustRun() {
	select {
	case <-r.exited:
		r.t.Fatal("the replica exited")
	default:
	}
}

func (r *replica) Write(p []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.Write(p)
}

func (r *replica) said() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.String()
}

// terms counts the times that it has taken the lead.
func (r *replica) terms() int { return strings.Count(r.said(), `"msg":"leading"`) }

func (r *replica) signal(s syscall.Signal) { check(r.t, r.cmd.Process.Signal(s)) }

func (r *replica) kill() {
	_ = r.cmd.Process.Kill() // fails only if it has exited
	<-r.exited
}

func (r *replica) exitCode() int {
	r.t.Helper()
	select {
	case <-r.exited:
	case <-time.After(patience):
		r.t.Fatal("the replica did not exit")
	}
	return r.cmd.ProcessState.ExitCode()
}

// noAnswer stands for the status of a call that timed out or lost its connection.
const noAnswer = 0

var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 5 * time.Second}}

// call returns the status of a call, and reads the reply if that is 200.
func call[T any](method, url, body string, reply *T) int {
	return callWith(client, method, url, body, reply)
}

func callWith[T any](client *http.Client, method, url, body string, reply *T) int {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return noAnswer
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(reply) != nil {
		return noAnswer
	}
	return response.StatusCode
}

// isUnknown reports whether a call with this status may or may not have taken effect.
func isUnknown(status int) bool { return status == noAnswer || status == http.StatusServiceUnavailable }

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
