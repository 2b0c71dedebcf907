//go:build unix

// Backtests holds `auto` against the best fixed rule in hindsight, on the traces in ../shared,
// and prints the tables of docs/results.md. Run it from the project's root.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/workload"
)

const shared = "../shared"

// A trace is a file with its cluster, and how the referee spells a node of it.
type trace struct {
	name, path, cluster, capacity string
	// cheap lists the endings of the names of the types that the 90%-full rule refuses.
	cheap []string
}

// A bench is a scratch folder with usher and the referee in it.
type bench struct{ dir string }

func main() {
	seed := flag.Uint64("seed", 11, "the seed of the generated traces and price tiers")
	flag.Parse()
	dir, err := os.MkdirTemp("", "usher-backtests")
	kit.Check(err)
	defer os.RemoveAll(dir) //nolint:errcheck // scratch files
	b := bench{dir}
	kit.Run("go", "build", "-o", b.file("usher"), "./cmd/usher")
	kit.Run("go", "build", "-C", shared+"/referee", "-o", b.file("referee"), ".")

	// A child's peak memory counts its parent's, so this comes before any trace is read here.
	_, first := b.auto(packedAzure, 400)
	fmt.Fprintf(os.Stdout, "On the Azure trace auto takes %.0f s of one core and %d MB.\n\n", first.seconds, first.megabytes)

	azure := b.rewritten(packedAzure, "Azure", func(*workload.Trace) {})
	kit.Header("Trace", "Nodes", "auto", "Best fixed rule in hindsight", "Nearly-full rule", "auto's time over the search's")
	b.againstHindsight(azure, 400)
	b.againstHindsight(azure, 800)
	b.againstHindsight(b.withTiers(azure, *seed), 400)
	b.againstHindsight(b.withTiers(azure, *seed+1), 800)
	b.againstHindsight(b.generated(80, 2000, *seed), 80)
	b.againstHindsight(b.generated(400, 1000, *seed), 400)
	b.againstHindsight(alibaba, 4)

	fmt.Fprintln(os.Stdout)
	kit.Header("Trace", "Nodes", "auto")
	b.againstAdmitAll(azure, 1100, 1500)
	b.againstAdmitAll(b.swf("swf-hpc2n/HPC2N-2002-2.2-cln.swf.gz"), 120)
	b.againstAdmitAll(b.swf("swf-nasa/NASA-iPSC-1993-3.1-cln.swf.gz"), 64)
	b.againstAdmitAll(alibaba, 2, 3, 4, 5, 6, 7, 8)

	_, tenth := b.auto(b.firstTenth(azure), 400)
	fmt.Fprintf(os.Stdout, "\nThe whole Azure trace takes %.1f times as long as its first tenth.\n", first.seconds/tenth.seconds)
}

func (b bench) file(name string) string { return filepath.Join(b.dir, name) }

// revenues are the fields that usher and the referee both print.
type revenues struct {
	Revenue   float64 `json:"revenue"`
	AdmitAll  float64 `json:"admit_all_revenue"`
	Hindsight float64 `json:"best_fixed_rule_revenue"`
}

func (r revenues) gain(revenue float64) string {
	return fmt.Sprintf("%+.1f%%", 100*(revenue/r.AdmitAll-1))
}

func (b bench) auto(t trace, nodes int) (revenues, cost) {
	return runJSON(b.file("usher"), "backtest", t.path, "--cluster", t.cluster, "--nodes", strconv.Itoa(nodes), "--decisions", b.file("decisions.csv"), "--json")
}

// againstHindsight takes auto's revenue from the referee's audit of its decisions.
func (b bench) againstHindsight(t trace, nodes int) {
	_, ours := b.auto(t, nodes)
	audit, theirs := runJSON(b.file("referee"), "audit", "-trace", t.path, "-decisions", b.file("decisions.csv"),
		"-nodes", strconv.Itoa(nodes), "-capacity", t.capacity, "-hindsight")
	kit.Row("%s | %d | %s | %s | %s | %.2f", t.name, nodes, audit.gain(audit.Revenue), audit.gain(audit.Hindsight),
		audit.gain(ninetyPercentRule(t, nodes)), ours.seconds/theirs.seconds)
}

func (b bench) againstAdmitAll(t trace, sizes ...int) {
	var counts, gains []string
	for _, nodes := range sizes {
		r, _ := b.auto(t, nodes)
		counts, gains = append(counts, strconv.Itoa(nodes)), append(gains, r.gain(r.Revenue))
	}
	kit.Row("%s | %s | %s", t.name, strings.Join(counts, ", "), strings.Join(gains, ", "))
}

// cost is a process's processor time and peak resident memory.
type cost struct {
	seconds   float64
	megabytes int64
}

// runJSON runs a program on one core.
func runJSON(program string, args ...string) (r revenues, c cost) {
	cmd := exec.Command(program, args...) //nolint:gosec // programs that main has just built
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
	out, err := cmd.Output()
	kit.Check(err)
	kit.Check(json.Unmarshal(out, &r))
	state := cmd.ProcessState
	return r, cost{(state.UserTime() + state.SystemTime()).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss / 1000}
}
