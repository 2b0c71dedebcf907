package backtest_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

func TestDecisionsSayWhoTookAnEvictedRequestsPlace(t *testing.T) {
	trace := &workload.Trace{}
	add(trace, 0, 10, "spot", 1, 2).Evictable = true
	add(trace, 0, 1, "spot", 1, 1).Evictable = true
	add(trace, 1, 10, "spot", 1, 2).Evictable = true
	add(trace, 3, 10, "firm", 10, 1)
	add(trace, 4, 1, "spot", 1, 2).Evictable = true
	var decisions bytes.Buffer
	options := admitAll
	options.Decisions, options.Explain = &decisions, []string{"r2"}
	result := run(t, trace, nodes(1, 4), options)
	want := "id,node,verdict,evicted_by\nr0,node-0,admitted,\nr1,node-0,admitted,\nr2,node-0,admitted,r3\nr3,node-0,admitted,\nr4,,no room,\n"
	if decisions.String() != want || result.Evicted != 1 || !near(result.Revenue, 4+1+2+10) {
		t.Errorf("%d evicted, for a revenue of %v, in\n%s", result.Evicted, result.Revenue, &decisions)
	}
	if why := result.Explained[0].Reason; !strings.Contains(why, "evicted from node-0 after about 2 h") || !strings.Contains(why, "r3") {
		t.Errorf("the explanation is %q", why)
	}
}

func TestEvictionsAgainstTheReferee(t *testing.T) {
	const path, rows = shared + "/data/azure-vm/trace-evictable.csv.gz", 40_000
	if _, err := os.Stat(path); err != nil {
		t.Skip("no ../shared/data/azure-vm beside the checkout")
	}
	dir := t.TempDir()
	referee, tracePath, decisionsPath := filepath.Join(dir, "referee"), filepath.Join(dir, "trace.csv"), filepath.Join(dir, "decisions.csv")
	output(t, "go", "build", "-C", shared+"/referee", "-buildvcs=false", "-o", referee, ".")
	lines := bytes.SplitAfterN(output(t, "gzip", "-cd", path), []byte("\n"), rows+2)
	if err := os.WriteFile(tracePath, bytes.Join(lines[:rows+1], nil), 0o600); err != nil {
		t.Fatal(err)
	}
	scenario, err := config.Load(shared + "/data/azure-vm/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	trace, _, err := ingest.Read(t.Context(), tracePath, scenario, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	rule := &policy.Reserve{
		Prices: []float64{1, 0}, Tiers: []policy.Tier{{}}, StayHours: 1, MaxFreeShare: 0.5,
		Eviction: &policy.Eviction{FreeShare: 0.03, SizeExponent: 1, UsualCost: 4, UsualWorth: 0.014, Penalty: 1, Grouping: 1, StayHours: 10},
	}
	var decisions bytes.Buffer
	ours := run(t, trace, scenario.WithNodes(300).Cluster, backtest.Options{Policy: rule.New, Decisions: &decisions})
	if err := os.WriteFile(decisionsPath, decisions.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	var theirs map[string]struct {
		Revenue float64
		Evicted int
	}
	verdict := output(t, referee, "evict", "-trace", tracePath, "-decisions", decisionsPath, "-nodes", "300")
	if err := json.Unmarshal(verdict, &theirs); err != nil {
		t.Fatal(err)
	}
	for name, o := range map[string]*backtest.Outcome{"decisions": &ours.Outcome, "admit_all": &ours.AdmitAll} {
		if o.Evicted == 0 || o.Evicted != theirs[name].Evicted || !near(o.Revenue, theirs[name].Revenue) {
			t.Errorf("%s: %d evicted and a revenue of %v, but the referee says %s", name, o.Evicted, o.Revenue, verdict)
		}
	}
}
