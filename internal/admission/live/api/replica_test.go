package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/web"
)

const twoNodes = `
nodes:
  - {name: node, count: 2, capacity: {cpu: 4, memory: 8}, labels: {zone: a}}
types:
  - {name: small, arrivals_per_hour: 4, mean_lifetime: 1h, demand: {cpu: 1, memory: 2}, price_per_hour: 0.5}
`

func testScenario(t testing.TB) *workload.Scenario {
	t.Helper()
	scenario, err := config.Parse("cluster.yaml", []byte(twoNodes))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func testConfig(t *testing.T) Config {
	scenario := testScenario(t)
	admitAll := &policyfile.File{Scenario: scenario, Rule: &policy.AdmitAll{}, Training: policyfile.Training{Method: "admit-all"}}
	return Config{
		Service: service.Options{Scenario: scenario, Policy: admitAll},
		Folder:  t.TempDir(), Listen: "127.0.0.1:0", Dashboard: web.Handler(),
	}
}

// A replica is a real server, and a client of it.
type replica struct {
	*Server
	t      *testing.T
	client *http.Client
	stop   func()
}

func openReplica(t *testing.T, c Config) *replica {
	t.Helper()
	server, err := Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return &replica{Server: server, t: t, client: &http.Client{Transport: &http.Transport{}}}
}

// start returns once the replica is ready.
func (r *replica) start() *replica {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(r.stop)
	r.awaitReadiness(http.StatusOK)
	return r
}

func startReplica(t *testing.T) *replica { return openReplica(t, testConfig(t)).start() }

func (r *replica) awaitReadiness(status int) {
	r.t.Helper()
	eventually(r.t, "/readyz is "+http.StatusText(status), func() bool { return r.call("GET /readyz", "").status == status })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that", what)
		}
	}
}

type response struct {
	t      *testing.T
	call   string
	status int // 0 where there was no answer
	header http.Header
	body   string
}

// call sends "METHOD /path", with headers written as "Name: value".
func (r *replica) call(line, body string, headers ...string) response {
	return r.send(line, strings.NewReader(body), headers...)
}

func (r *replica) send(line string, body io.Reader, headers ...string) response {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL()+path, body)
	if err != nil {
		return response{t: r.t, call: line, body: err.Error()}
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	reply, err := r.client.Do(request)
	if err != nil {
		return response{t: r.t, call: line, body: err.Error()}
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return response{t: r.t, call: line, body: err.Error()}
	}
	return response{r.t, line, reply.StatusCode, reply.Header, string(text)}
}

// is checks the status, and that the body holds each of the parts.
func (r response) is(status int, parts ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s gave %d, want %d: %.500s", r.call, r.status, status, r.body)
		return r
	}
	if kind := r.header.Get("Content-Type"); status >= 400 && status != http.StatusRequestHeaderFieldsTooLarge && kind != "application/problem+json" {
		r.t.Errorf("%s gave %d as %s", r.call, status, kind)
	}
	if status == http.StatusServiceUnavailable && r.header.Get("Retry-After") == "" {
		r.t.Errorf("%s gave 503 with no Retry-After", r.call)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Errorf("%s gave %.2000s, which lacks %s", r.call, r.body, part)
		}
	}
	return r
}

func parsed[T any](r response) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.is(http.StatusOK).body), &value); err != nil {
		r.t.Fatal(r.call, err)
	}
	return value
}
