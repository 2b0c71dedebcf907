package api

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/fault"
)

func TestEveryRouteNeedsItsToken(t *testing.T) {
	c := testConfig(t)
	c.Tokens = Tokens{Admin: "admin\n", Submit: "submit", Read: "read"}
	r := openReplica(t, c).start()
	tokens := []string{"read", "submit", "admin"}
	for path, methods := range r.router.methods {
		for _, method := range methods {
			needed := 2
			if method == http.MethodGet || path == "/v1/quote" {
				needed = 0
			} else if strings.HasPrefix(path, "/v1/requests/") || strings.HasSuffix(path, "/load") || path == "/v1/fleet" {
				needed = 1
			}
			call := method + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
			for _, header := range []string{"Other: admin", "Authorization: Bearer ", "Authorization: Bearer admi", "Authorization: Basic admin"} {
				r.call(call, "", header).is(401)
			}
			for held, token := range tokens {
				got := r.call(call, "", "Authorization: bearer "+token)
				if got.status == 401 || got.status == 0 || got.status >= 500 || (got.status == 403) != (held < needed) {
					t.Errorf("%s with the %s token gave %d %s", call, token, got.status, got.body)
				}
			}
		}
	}
	r.call("GET /v1/unknown", "").is(401)
	r.call("POST /v1/nodes", "").is(401)
	for _, path := range []string{"/", "/healthz", "/readyz", "/metrics", "/openapi.json"} {
		r.call("GET "+path, "", "Host: usher.example").is(200)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"loopback only":  func(c *Config) { c.Listen = ":0" },
		"set USHER_":     func(c *Config) { c.Listen = "0.0.0.0:0" },
		"HOST:PORT":      func(c *Config) { c.Listen = "8470" },
		"the same token": func(c *Config) { c.Tokens = Tokens{Admin: "x", Read: "x"} },
		"blank":          func(c *Config) { c.Tokens.Admin = " " },
		"both":           func(c *Config) { c.CertFile = "cert.pem" },
		"PEM":            func(c *Config) { c.CertFile, c.KeyFile = "missing", "missing" },
		"advertise":      func(c *Config) { c.Advertise = "ftp://host/path" },
	} {
		c := testConfig(t)
		change(&c)
		if _, err := Open(t.Context(), c); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a fault that says %q", err, want)
		}
	}
	c := testConfig(t)
	openReplica(t, c).start()
	if _, err := Open(t.Context(), c); !fault.IsInput(err) {
		t.Errorf("a second server on the folder gave %v", err)
	}
}

func TestOtherOriginsAreKeptOut(t *testing.T) {
	r := startReplica(t)
	r.call("POST /v1/policy/rollback", "", "Sec-Fetch-Site: cross-site").is(403)
	r.call("PUT /v1/requests/a", small, "Sec-Fetch-Site: same-site").is(403)
	r.call("PUT /v1/requests/a", small, "Origin: http://elsewhere.example").is(403)
	r.call("GET /v1/nodes", "", "Host: rebound.example", "Sec-Fetch-Site: same-origin").is(403, "localhost")
	read := r.call("GET /v1/requests", "", "Origin: http://elsewhere.example").is(200, `"requests":[]`)
	if h := read.header; h.Get("Access-Control-Allow-Origin") != "" || h.Get("Cross-Origin-Resource-Policy") != "same-origin" {
		t.Errorf("another origin may read a reply with the headers %v", h)
	}
	r.call("PUT /v1/requests/a", small, "Origin: "+r.URL()).is(200)
	for _, host := range []string{"localhost:9000", "LOCALHOST", "[::1]:8470"} {
		if page := r.call("GET /", "", "Host: "+host).is(200); page.header.Get("X-Frame-Options") != "DENY" {
			t.Error("the dashboard may be framed")
		}
	}
}

func TestSizesAreLimited(t *testing.T) {
	r := startReplica(t)
	full := small + strings.Repeat(" ", MaxBodyBytes-len(small))
	r.call("PUT /v1/requests/a", full).is(200)
	r.call("PUT /v1/requests/b", full+" ").is(413)
	r.send("PUT /v1/requests/b", io.MultiReader(strings.NewReader(full+" "))).is(413) // of unstated length
	r.call("GET /v1/nodes", "", "Padding: "+strings.Repeat("x", 2*MaxHeaderBytes)).is(431)

	rows := "id,arrival,lifetime,cpu,memory\n" + strings.Repeat("r,0,1,1,1\n", 10_000)
	if _, _, err := readTrace(t.Context(), strings.NewReader(gzipped(rows)), testScenario(t), 50_000); err == nil || r.router.problem(err).GetStatus() != 413 {
		t.Errorf("a trace that unpacks beyond the limit gave %v", err)
	}
}

// begin sends all of a call but its body, and returns once the server is reading that.
func (r *replica) begin(id string) (net.Conn, func() int) {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.listener.Addr().String())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "PUT /v1/requests/%s HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", id, len(small))
	replies := bufio.NewReader(conn)
	status := func() int {
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return 0
		}
		defer reply.Body.Close()
		return reply.StatusCode
	}
	if got := status(); got != http.StatusContinue {
		r.t.Fatal("the call began with", got)
	}
	return conn, status
}

func TestFullLanesRefuseAtOnce(t *testing.T) {
	r := openReplica(t, testConfig(t))
	r.router.lanes.calls.places, r.router.lanes.polls.places = make(chan struct{}, 1), make(chan struct{})
	r.start().call("GET /v1/requests/a?wait=1m", "").is(503, "long polls")

	conn, status := r.begin("slow")
	r.call("GET /v1/nodes", "").is(503, "calls")
	r.call("GET /readyz", "").is(200)
	fmt.Fprint(conn, small)
	if got := status(); got != 200 {
		t.Error("the slow call gave", got)
	}
	r.call("GET /v1/nodes", "").is(200)
}

func TestSlowClientsAreCutOffButSlowImportsAreNot(t *testing.T) {
	r := openReplica(t, testConfig(t))
	r.http.ReadTimeout, r.http.WriteTimeout = 300*time.Millisecond, 900*time.Millisecond
	r.start()
	trace, rest := io.Pipe()
	imported := make(chan response)
	go func() { imported <- r.send("POST /v1/history", trace) }()
	fmt.Fprintln(rest, "id,arrival,lifetime,cpu,memory")
	_, status := r.begin("slow")
	if got := status(); got != http.StatusRequestTimeout {
		t.Error("a body that never came gave", got)
	}
	time.Sleep(r.http.WriteTimeout)
	fmt.Fprintln(rest, "r0,0,60,1,2")
	_ = rest.Close()
	(<-imported).is(200, `"requests":1`, `"notices":[]`)
}

func TestAStopAnswersTheCallsInHand(t *testing.T) {
	c := testConfig(t)
	r := openReplica(t, c).start()
	conn, status := r.begin("late")
	go r.stop()
	eventually(t, "it takes no new call", func() bool { return r.call("GET /healthz", "").status == 0 })
	fmt.Fprint(conn, small)
	if got := status(); got != 200 {
		t.Error("the call in hand gave", got)
	}
	r.stop()
	openReplica(t, c).start().call("GET /v1/requests/late", "").is(200)
}

func TestMetricsHaveBoundedLabels(t *testing.T) {
	r := startReplica(t)
	for i := range MaxTypeLabels + 10 {
		r.call(fmt.Sprint("PUT /v1/requests/secret", i), fmt.Sprintf(`{"type": "t%d", "demand": {"cpu": 0.1}}`, i)).is(200)
		r.call(fmt.Sprint("GET /secret", i), "").is(404)
	}
	r.call("PUT /v1/requests/a", small).is(200)
	text := r.call("GET /metrics", "").is(200,
		`usher_decisions_total{type="small",verdict="admitted"} 1`, `usher_decisions_total{type="(other)",verdict="admitted"} 11`,
		`usher_http_requests_total{code="200",route="PUT /v1/requests/{id}"} 61`, `usher_http_requests_total{code="404",route="other"} 60`,
		"usher_leading 1", `usher_used{resource="cpu"} 7`, "usher_running_requests 61").body
	if strings.Contains(text, "secret") {
		t.Error("a path has become a label")
	}
}

func TestATypesNameStaysTextInMetrics(t *testing.T) {
	r := startReplica(t)
	r.call("PUT /v1/requests/a", `{"type": "<script>\"} 9 \\", "demand": {"cpu": 1}}`).is(200)
	r.call("GET /metrics", "").is(200, `usher_decisions_total{type="<script>\"} 9 \\",verdict="admitted"} 1`)
}

// poll fills the nodes, and returns once a long poll for a waiting request is under way.
func (r *replica) poll() <-chan response {
	r.t.Helper()
	r.call("PUT /v1/requests/all", `{"demand": {"cpu": 4}, "count": 2}`).is(200, `"admitted"`)
	r.call("PUT /v1/requests/next", `{"type": "small", "patience": "1h"}`).is(200, `"waiting"`)
	answered := make(chan response, 1)
	go func() { answered <- r.call("GET /v1/requests/next?wait=5m", "") }()
	eventually(r.t, "the poll is under way", func() bool { return len(r.router.lanes.polls.places) > 0 })
	return answered
}

func TestALongPollOutlastsTheUsualDeadlines(t *testing.T) {
	r := openReplica(t, testConfig(t))
	r.http.ReadTimeout, r.http.WriteTimeout = time.Second, time.Second
	poll := r.start().poll()
	time.Sleep(r.http.WriteTimeout + 100*time.Millisecond)
	r.client.CloseIdleConnections()
	r.call("DELETE /v1/requests/all", "").is(200)
	(<-poll).is(200, `"admitted"`)
}

func TestAStopEndsLongPolls(t *testing.T) {
	r := startReplica(t)
	poll := r.poll()
	r.stop()
	(<-poll).is(200, `"waiting"`)
}
