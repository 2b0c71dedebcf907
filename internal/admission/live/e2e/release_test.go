package e2e

import (
	"archive/zip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The files here were written by the binary of commit ca70376, and are never edited. ledgers.zip has a data folder as
// kill -9 left it, and a backup of it. answers.json and history.csv are what that service answered just before.
const released1 = "testdata/ca70376/"

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func output(t *testing.T, args ...string) string {
	out, err := exec.Command(binary, args...).Output()
	if err != nil {
		t.Fatalf("usher %v: %v", args, err)
	}
	return string(out)
}

// lacking returns the first part of want that got, which may have more fields, does not have.
func lacking(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if part := lacking(fields[name], value); part != "" {
				return "." + name + part
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Sprintf(" has %d items, not %d", len(items), len(want))
		}
		for i, value := range want {
			if part := lacking(items[i], value); part != "" {
				return fmt.Sprintf("[%d]%s", i, part)
			}
		}
	default:
		if got != want {
			return fmt.Sprintf(" is %v, not %v", got, want)
		}
	}
	return ""
}

// wantColumns compares two CSVs in the columns that want has.
func wantColumns(t *testing.T, got, want string) {
	t.Helper()
	gotRows, err := csv.NewReader(strings.NewReader(got)).ReadAll()
	check(t, err)
	wantRows, err := csv.NewReader(strings.NewReader(want)).ReadAll()
	check(t, err)
	if len(gotRows) != len(wantRows) {
		t.Fatalf("there are %d rows, not %d", len(gotRows), len(wantRows))
	}
	for j, heading := range wantRows[0] {
		for i, k := 0, slices.Index(gotRows[0], heading); i < len(wantRows); i++ {
			if k < 0 || gotRows[i][k] != wantRows[i][j] {
				t.Fatalf("%s differs in %v, which was %v", heading, gotRows[i], wantRows[i])
			}
		}
	}
}

func TestLedgersOfTheFirstReleaseOpenWhole(t *testing.T) {
	archive, err := zip.OpenReader(released1 + "ledgers.zip")
	check(t, err)
	defer archive.Close()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive))
	var answers map[string]any
	check(t, json.Unmarshal([]byte(read(t, released1+"answers.json")), &answers))

	for _, name := range []string{"data", "backup"} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(dir, name)
			wantColumns(t, output(t, "ledger", "export", "--data", folder, "--admitted-only"), read(t, released1+"history.csv"))
			r := (&site{t: t, args: []string{
				"serve", "--cluster", released1 + "cluster.yaml", "--data", folder, "--listen", "127.0.0.1:0", "--log-format", "json",
				"--retention", "10000d", // so that the fixture does not age
			}}).start()
			for path, want := range answers {
				var got any
				call(http.MethodGet, r.url+path, "", &got)
				if part := lacking(got, want); part != "" {
					t.Errorf("%s%s", path, part)
				}
			}
			call(http.MethodPut, r.url+"/v1/policy/pin", `{"version": 1}`, new(struct{})) // which admits all that fits
			var reply request
			call(http.MethodDelete, r.url+"/v1/requests/gang", "", &reply)
			if call(http.MethodGet, r.url+"/v1/requests/waiting", "", &reply); reply.Status != "admitted" {
				t.Errorf("once the GPUs are free, the request that waited for them is %s", reply.Status)
			}
		})
	}
}

func TestPolicyFilesOfTheFirstReleaseDecideAsTheyDid(t *testing.T) {
	for _, method := range []string{"exact", "value-iteration", "basis", "aggregation", "tree", "threshold", "auto"} {
		stem := released1 + "policies/" + method
		wantColumns(t, output(t, "backtest", released1+"trace.csv", "--cluster", released1+"tiny.yaml", "--policy", stem+".json", "--decisions", "-"),
			read(t, stem+".csv"))
	}
}
