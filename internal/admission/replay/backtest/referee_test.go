package backtest_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
)

// shared lies beside the checkout. It has real traces, and a referee that shares no code with usher.
const shared = "../../../../../shared"

func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
	return out
}

func TestAgainstTheReferee(t *testing.T) {
	testrun.Long(t)
	if _, err := os.Stat(shared + "/referee"); err != nil {
		t.Skip("no ../shared/referee beside the checkout")
	}
	referee := filepath.Join(t.TempDir(), "referee")
	output(t, "go", "build", "-C", shared+"/referee", "-buildvcs=false", "-o", referee, ".")

	for _, count := range []int{8, 80, 800} {
		t.Run("generated on "+strconv.Itoa(count), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			output(t, referee, "generate", "-nodes", strconv.Itoa(count), "-load", "1.4", "-hours", strconv.Itoa(20+8000/count), "-dir", dir)
			audit(t, referee, dir+"/trace.csv", dir+"/scenario.yaml", "cpu=32,memory=64,disk=29.26")
		})
	}
	for trace, capacity := range map[string]string{
		"azure-vm/trace.csv.gz": "cpu=48,memory=192", "alibaba-gpu-2023/trace.csv": "cpu=96,memory=384,gpu=8",
	} {
		t.Run(filepath.Dir(trace), func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(shared, "data", trace)
			if _, err := os.Stat(path); err != nil {
				t.Skipf("no ../shared/data/%s beside the checkout", trace)
			}
			audit(t, referee, plainCopy(t, path), filepath.Join(filepath.Dir(path), "cluster.yaml"), capacity)
		})
	}
}

// plainCopy unpacks a trace, as the referee reads no gzip.
func plainCopy(t *testing.T, path string) string {
	t.Helper()
	plain := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(plain, output(t, "gzip", "-cdf", path), 0o600); err != nil {
		t.Fatal(err)
	}
	return plain
}

func audit(t *testing.T, referee, tracePath, clusterPath, capacity string) {
	t.Helper()
	scenario, err := config.Load(clusterPath)
	if err != nil {
		t.Fatal(err)
	}
	trace, _, err := ingest.Read(t.Context(), tracePath, scenario, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, options := range map[string]backtest.Options{"admit-all": admitAll, "price floor": priceFloor{price: 0.2, fullness: 0.8}.options()} {
		var decisions bytes.Buffer
		options.Decisions = &decisions
		ours := run(t, trace, scenario.Cluster, options)
		decisionsPath := filepath.Join(t.TempDir(), "decisions.csv")
		if err := os.WriteFile(decisionsPath, decisions.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		var theirs struct {
			Requests        int
			Revenue         float64
			AdmitAllRevenue float64            `json:"admit_all_revenue"`
			Differing       int                `json:"differ_from_admit_all"`
			RejectedShare   map[string]float64 `json:"rejected_share"`
		}
		verdict := output(t, referee, "audit", "-trace", tracePath, "-decisions", decisionsPath, "-nodes", strconv.Itoa(ours.Nodes), "-capacity", capacity)
		if err := json.Unmarshal(verdict, &theirs); err != nil {
			t.Fatal(err)
		}
		if ours.IsBaseline && (theirs.Differing != 0 || ours.NoRoom == 0) {
			t.Errorf("%d decisions differ from the referee's admit-all, and %d requests had no room", theirs.Differing, ours.NoRoom)
		}
		if ours.Requests != theirs.Requests || !near(ours.Revenue, theirs.Revenue) || !near(ours.AdmitAllRevenue, theirs.AdmitAllRevenue) {
			t.Errorf("%s: %d requests earn %v against %v, but the referee says %s", name, ours.Requests, ours.Revenue, ours.AdmitAllRevenue, verdict)
		}
		maps.DeleteFunc(ours.RejectedShare, func(_ string, share float64) bool { return share == 0 })
		maps.DeleteFunc(theirs.RejectedShare, func(_ string, share float64) bool { return share == 0 })
		if !maps.EqualFunc(ours.RejectedShare, theirs.RejectedShare, near) {
			t.Errorf("%s: rejected shares %v, but the referee says %v", name, ours.RejectedShare, theirs.RejectedShare)
		}
	}
}
