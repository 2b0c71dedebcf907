package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/client"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

const token = "a-token-for-tests"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startService runs the real service. It answers 503 at first, which the client must ride out.
func startService() (url string, stop func()) {
	scenario := must(config.Parse("cluster.yaml", []byte("nodes: [{name: node, count: 2, capacity: {cpu: 4, memory: 8}, labels: {zone: a}}]")))
	admitAll := &policyfile.File{Scenario: scenario, Rule: &policy.AdmitAll{}, Training: policyfile.Training{Method: "admit-all"}}
	folder := must(os.MkdirTemp("", "usher"))
	ctx, cancel := context.WithCancel(context.Background())
	server := must(api.Open(ctx, api.Config{
		Service: service.Options{Scenario: scenario, Policy: admitAll}, Folder: folder, Listen: "127.0.0.1:0", Tokens: api.Tokens{Admin: token},
	}))
	done := make(chan error)
	go func() { done <- server.Run(ctx) }()
	return server.URL(), func() {
		cancel()
		must(0, errors.Join(<-done, os.RemoveAll(folder)))
	}
}

func connect(t *testing.T, token string) *client.Client {
	url, stop := startService()
	t.Cleanup(stop)
	return must(client.New(url, client.Options{Token: token}))
}

func wantStatus(t *testing.T, code int) func(client.Request, error) {
	return func(_ client.Request, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.StatusCode != code {
			t.Errorf("got %v, want status %d", err, code)
		}
	}
}

func TestLifeOfARequest(t *testing.T) {
	c, ctx := connect(t, token), t.Context()
	order := client.Order{
		Type: "web", Demand: client.Amounts{"cpu": 0.1}, PricePerHour: new(2.0), Customer: "team-a", Selector: "zone=a",
		DeclaredLifetime: time.Hour, ExpiresAfter: 90 * time.Minute, Fastest: true,
	}
	must(0, errors.Join(c.ReportLoad(ctx, "node-0", 3), c.ReportLoad(ctx, "node-1", 1.5)))
	if tried := must(c.DryRun(ctx, "a", order)); tried.Status != client.Admitted {
		t.Errorf("the dry run gave %+v", tried)
	}
	wantStatus(t, http.StatusNotFound)(c.Get(ctx, "a"))

	got := must(c.Submit(ctx, "a", order))
	if !slices.Equal(got.Nodes, []string{"node-1"}) || got.ExpiresAt.Sub(got.StartedAt) != order.ExpiresAfter || got.Customer != "team-a" || got.Demand["cpu"] != 0.1 {
		t.Errorf("submitting gave %+v", got)
	}
	wantStatus(t, http.StatusConflict)(c.Submit(ctx, "a", client.Order{Demand: client.Amounts{"cpu": 1}}))
	wantStatus(t, http.StatusUnprocessableEntity)(c.Submit(ctx, "b", client.Order{Demand: client.Amounts{"cpus": 1}}))

	must(c.Resize(ctx, "a", client.Amounts{"cpu": 2}, new(5.0)))
	wantStatus(t, http.StatusConflict)(c.Resize(ctx, "a", client.Amounts{"cpu": 5}, nil))
	if status := must(c.Status(ctx)); status.Used["cpu"] != 2 || status.RevenuePerHour != 5 || status.Running != 1 {
		t.Errorf("the status is %+v", status)
	}
	first := must(c.Nodes(ctx, client.NodeQuery{Limit: 1}))
	if node := must(c.Nodes(ctx, client.NodeQuery{After: first.Next})).Nodes[0]; node.Name != "node-1" || node.LoadIndex != 1.5 || node.Copies != 1 {
		t.Errorf("the second node is %+v", node)
	}

	must(0, errors.Join(c.Release(ctx, "a"), c.Release(ctx, "a"), c.Release(ctx, "never")))
	if got := must(c.Wait(ctx, "a")); got.Status != client.Released {
		t.Errorf("after its release it is %s", got.Status)
	}
}

func TestAnyIDSurvivesThePathAndThePages(t *testing.T) {
	c, ctx := connect(t, token), t.Context()
	ids := []string{"ns/pod", "a b?c#d", "50%", "ü", "../status", "a.."}
	for _, id := range ids {
		must(c.Submit(ctx, id, client.Order{Demand: client.Amounts{"cpu": 1}}))
	}
	var listed []string
	for query := (client.RequestQuery{Status: client.Admitted, Since: time.Now().Add(-time.Hour), Limit: 4}); ; {
		page := must(c.Requests(ctx, query))
		for _, request := range page.Requests {
			listed = append(listed, request.ID)
		}
		if query.After = page.Next; page.Next == "" {
			break
		}
	}
	if slices.Reverse(listed); !slices.Equal(listed, ids) {
		t.Errorf("listed %q", listed)
	}
	wantStatus(t, http.StatusBadRequest)(c.Get(ctx, ""))
}

func TestWrongToken(t *testing.T) {
	wantStatus(t, http.StatusUnauthorized)(connect(t, "wrong").Get(t.Context(), "a"))
}

func TestWaitAsksAgain(t *testing.T) {
	answers := make(chan client.RequestStatus, 2)
	answers <- client.Waiting
	answers <- client.Admitted
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"status": %q}`, <-answers) }))
	defer server.Close()
	if got := must(must(client.New(server.URL, client.Options{})).Wait(t.Context(), "a")); got.Status != client.Admitted {
		t.Errorf("got %s", got.Status)
	}
}

func TestEachFieldIsOneOfTheServices(t *testing.T) {
	names := func(typ reflect.Type) (names []string) {
		for _, field := range reflect.VisibleFields(typ) {
			names = append(names, field.Tag.Get("json"))
		}
		return names
	}
	for ours, theirs := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[client.Request](): reflect.TypeFor[view.Request](),
		reflect.TypeFor[client.Node]():    reflect.TypeFor[view.Node](),
		reflect.TypeFor[client.Status]():  reflect.TypeFor[view.Status](),
	} {
		for _, name := range names(ours) {
			if !slices.Contains(names(theirs), name) {
				t.Errorf("%v has %s, which the service does not send", ours, name)
			}
		}
	}
}

func TestNeedsOnlyTheStandardLibrary(t *testing.T) {
	const module = "github.com/usher/usher"
	got := strings.Fields(string(must(exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output())))
	if !slices.Equal(got, []string{module + "/internal/httpcall", module + "/client"}) {
		t.Errorf("it is built from %v", got)
	}
}
