// Package monitoring tests the alert rules and the Grafana dashboard.
package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("no promtool on the PATH; scripts/test installs it where it can")
	}
	if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}

type rule struct{ Alert, Expr string }

func rules(t *testing.T) (all []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	check(t, yaml.Unmarshal(read(t, "alerts.yaml"), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// queries returns those of the dashboard's panels, with its variables filled in.
func queries(t *testing.T) (all []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	check(t, json.Unmarshal(read(t, "grafana.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			all = append(all, strings.NewReplacer("$job", "usher", "$__rate_interval", "5m").Replace(target.Expr))
		}
	}
	return all
}

func TestEachRuleFiresOnItsFaultAlone(t *testing.T) {
	cases, guide := string(read(t, "testdata/cases.yaml")), string(read(t, "../../docs/guides/monitoring.md"))
	for _, r := range rules(t) {
		if !strings.Contains(cases, `{alertname="`+r.Alert+`"`) || !strings.Contains(guide, "`"+r.Alert+"`") {
			t.Errorf("%s needs a case in which it fires, and a row in the guide", r.Alert)
		}
	}
	promtool(t, "check", "rules", "alerts.yaml")
	promtool(t, "test", "rules", "testdata/cases.yaml")
}

func TestEachQueryOfTheDashboardIsPromQL(t *testing.T) {
	file := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range queries(t) {
		file = fmt.Appendf(file, "  - {record: query%d, expr: %q}\n", i, query)
	}
	path := filepath.Join(t.TempDir(), "queries.yaml")
	check(t, os.WriteFile(path, file, 0o600))
	promtool(t, "check", "rules", path)
}

// Only the first job is checked, since Debian builds Prometheus without discovery for Kubernetes.
func TestTheGuidesScrapeJobIsValid(t *testing.T) {
	folder := t.TempDir()
	block := regexp.MustCompile("(?s)```yaml[^\n]*\n(.*?)```").FindSubmatch(read(t, "../../docs/guides/monitoring.md"))[1]
	for name, data := range map[string][]byte{"prometheus.yml": block, "alerts.yaml": read(t, "alerts.yaml"), "usher-token": nil} {
		check(t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
	promtool(t, "check", "config", filepath.Join(folder, "prometheus.yml"))
}

// slurmStatus stands in for the adapter's status. The service itself turns that into metrics.
type slurmStatus struct{ mirror.Steerer }

func (slurmStatus) Status() *view.Slurm { return &view.Slurm{Prediction: &view.SlurmPrediction{}} }

// scrape returns the lines of /metrics from a service that has admitted, evicted and rejected a request.
func scrape(t *testing.T) []string {
	t.Helper()
	scenario, err := config.Parse("cluster.yaml", []byte("nodes: [{name: node, count: 1, capacity: {cpu: 1}}]"))
	check(t, err)
	server, err := api.Open(t.Context(), api.Config{
		Folder: t.TempDir(), Listen: "127.0.0.1:0", Service: service.Options{Scenario: scenario, Steerer: slurmStatus{}},
	})
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- server.Run(ctx) }()
	defer func() {
		cancel()
		check(t, <-ended)
	}()
	call := func(method, path, body string) (status int, answer string) {
		request, err := http.NewRequestWithContext(ctx, method, server.URL()+path, strings.NewReader(body))
		check(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		check(t, err)
		return response.StatusCode, string(data)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if status, _ := call(http.MethodGet, "/readyz", ""); status == http.StatusOK {
			break
		}
	}
	for i, evictable := range []bool{true, false, false} {
		order := fmt.Sprintf(`{"demand": {"cpu": 1}, "evictable": %t}`, evictable)
		if status, answer := call(http.MethodPut, fmt.Sprint("/v1/requests/", i), order); status != http.StatusOK {
			t.Fatal(answer)
		}
	}
	_, metrics := call(http.MethodGet, "/metrics", "")
	return strings.Split(metrics, "\n")
}

var (
	selector = regexp.MustCompile(`\b((?:usher|process)_\w+)(\{(?:"[^"]*"|[^"}])*\})?`)
	matcher  = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"]*)"`)
	grouping = regexp.MustCompile(`by \(([^)]*)\)`)
)

// seriesOf returns the lines of a scrape that have a metric, and the label values that a selector names.
func seriesOf(lines []string, metric, matchers string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		isMissing := func(m []string) bool {
			label, value := m[1], m[3]
			switch {
			case label == "job": // Prometheus adds it
				return false
			case label == "code": // no call has failed
				value = ".*"
			case m[2] != "=~":
				value = regexp.QuoteMeta(value)
			}
			return !regexp.MustCompile(label + `="` + value + `"`).MatchString(line)
		}
		return !strings.HasPrefix(line, metric+" ") && !strings.HasPrefix(line, metric+"{") ||
			slices.ContainsFunc(matcher.FindAllStringSubmatch(matchers, -1), isMissing)
	})
}

func TestEachMetricAndLabelIsOneThatUsherExports(t *testing.T) {
	lines, expressions := scrape(t), queries(t)
	for _, r := range rules(t) {
		expressions = append(expressions, r.Expr)
	}
	variable := regexp.MustCompile(`label_values\((\w+)`).FindSubmatch(read(t, "grafana.json"))[1]
	for _, expression := range append(expressions, string(variable)) {
		exported := []string{`job="usher"`}
		for _, s := range selector.FindAllStringSubmatch(expression, -1) {
			series := seriesOf(lines, s[1], s[2])
			if len(series) == 0 {
				t.Errorf("usher exports no %s", s[0])
			}
			exported = append(exported, series...)
		}
		for _, labels := range grouping.FindAllStringSubmatch(expression, -1) {
			for label := range strings.SplitSeq(labels[1], ", ") {
				if !strings.Contains(strings.Join(exported, "\n"), label+`="`) {
					t.Errorf("no series has the label %s, in %s", label, expression)
				}
			}
		}
	}
}
