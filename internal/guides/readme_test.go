package guides

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

// TestREADME runs the README's first command, and holds its result to what the README says of it.
func TestREADME(t *testing.T) {
	r := newReader(t)
	r.must(os.CopyFS(filepath.Join(r.folder, "docs/samples"), os.DirFS(root+"/docs/samples")))
	r.prelude = `go() { [ "$1 $2" = "run ./cmd/usher" ] && shift 2 && usher "$@"; }` // usher is built already
	r.follow("README.md")

	report, err := os.ReadFile(filepath.Join(r.folder, "report.html"))
	r.must(err)
	m := regexp.MustCompile(`(\d+)% fewer than admit-all`).FindSubmatch(report)
	if m == nil {
		t.Fatal("the report does not compare evictions")
	}
	if fewer, _ := strconv.Atoi(string(m[1])); fewer < 75 {
		t.Errorf("auto evicts only %d%% fewer; the README says far fewer", fewer)
	}
}
