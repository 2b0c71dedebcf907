package policyfile

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
)

func TestBatchesAndCyclesAreRecorded(t *testing.T) {
	const steady = "nodes: [{capacity: {cpu: 8}}]\ntypes:\n  - {name: a, arrivals_per_hour: 1, mean_lifetime: 1h, demand: {cpu: 1}"
	s := parseScenario(t, steady+", mean_batch_size: 3, weekday_factors: [3, 1, 1, 1, 1, 0, 0], hourly_factors: ["+strings.Repeat("1, ", 23)+"5]}")
	data, err := (&File{Training: Training{Method: "auto"}, Scenario: s, Rule: &policy.AdmitAll{}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	f, err := Parse("p", data)
	if err != nil || f.ScenarioNotices(s) != nil {
		t.Fatalf("it does not read back the same: %v\n%s", err, data)
	}
	if got := strings.Join(f.ScenarioNotices(parseScenario(t, steady+"}")), ""); !strings.Contains(got, "batch sizes, hourly or weekday factors") {
		t.Errorf("a steady scenario got the notice %q", got)
	}
	if _, err := Parse("p", []byte(strings.Replace(string(data), `"weekday_factors": [`, `"weekday_factors": [1, `, 1))); err == nil {
		t.Error("eight weekdays were accepted")
	}
}
