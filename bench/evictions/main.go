//go:build unix

// Evictions backtests auto against the admit-all that evicts, and has the referee audit the decisions.
// It prints the table of docs/results.md. Run it from the project's root; -help lists its flags.
package main

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/usher/usher/bench/internal/kit"
)

const shared = "../shared"

// A bench is a scratch folder with usher and the referee in it.
type bench struct{ dir string }

// A trace is a plain CSV file, its cluster file, and how the referee spells a node of that.
type trace struct{ name, path, cluster, capacity string }

func main() {
	parts := flag.String("parts", "cost,azure,small", "the `tables` to print")
	flag.Parse()
	b := bench{kit.Must(os.MkdirTemp("", "usher-evictions"))}
	defer os.RemoveAll(b.dir) //nolint:errcheck // scratch files
	kit.Run("go", "build", "-o", b.file("usher"), "./cmd/usher")
	kit.Run("go", "build", "-C", shared+"/referee", "-o", b.file("referee"), ".")
	header := func() { kit.Header("Trace", "Nodes", "Revenue", "Evictions", "Admit-all's", "Share of those") }
	kit.PrintParts(*parts, map[string]func(){
		"azure": func() {
			header()
			b.compare(b.azure("Azure", 1, 1), 400, 800, 1100)
		},
		"small": func() {
			header()
			b.compare(b.azure("Azure, one VM in 40", 1, 40), 10, 16, 24)
			b.compare(b.azure("Azure, one burst in 8 and one of its VMs in 5", 8, 5), 10, 16, 24)
			b.compare(b.alibaba(), 4)
		},
		"cost": b.cost,
	})
}

func (b bench) file(name string) string { return filepath.Join(b.dir, name) }

type outcome struct {
	Revenue float64 `json:"revenue"`
	Evicted int     `json:"evicted"`
}

func (o outcome) mustEqual(audited outcome) {
	if o.Evicted != audited.Evicted || math.Abs(o.Revenue-audited.Revenue) > 1e-9*o.Revenue {
		log.Panicf("usher says %+v, and the referee %+v", o, audited)
	}
}

func (b bench) backtest(path, cluster string, nodes int) *exec.Cmd {
	return exec.Command(b.file("usher"), "backtest", path, "--cluster", cluster, "--nodes", strconv.Itoa(nodes), //nolint:gosec // built by main
		"--decisions", b.file("decisions.csv"), "--json")
}

func (b bench) compare(t trace, sizes ...int) {
	for _, nodes := range sizes {
		var ours struct {
			outcome
			AdmitAll outcome `json:"admit_all"`
		}
		kit.Check(json.Unmarshal(kit.Must(b.backtest(t.path, t.cluster, nodes).Output()), &ours))
		var theirs map[string]outcome
		audit := exec.Command(b.file("referee"), "evict", "-trace", t.path, "-decisions", b.file("decisions.csv"), //nolint:gosec // built by main
			"-nodes", strconv.Itoa(nodes), "-capacity", t.capacity)
		kit.Check(json.Unmarshal(kit.Must(audit.Output()), &theirs))
		ours.mustEqual(theirs["decisions"])
		ours.AdmitAll.mustEqual(theirs["admit_all"])
		kit.Row("%s | %d | %+.2f%% | %d | %d | %.2f", t.name, nodes, 100*(ours.Revenue/ours.AdmitAll.Revenue-1),
			ours.Evicted, ours.AdmitAll.Evicted, float64(ours.Evicted)/float64(max(ours.AdmitAll.Evicted, 1)))
	}
}

// cost must run before any trace is read here, or alone, since a child's peak memory counts its parent's.
func (b bench) cost() {
	kit.Header("Azure on 800 nodes", "Processor time", "Memory")
	for _, name := range []string{"trace.csv.gz", "trace-evictable.csv.gz"} {
		cmd := b.backtest(azureFolder+name, azureFolder+"cluster.yaml", 800)
		kit.Check(cmd.Run())
		state := cmd.ProcessState
		kit.Row("%s | %.0f s | %d MB", name, (state.UserTime() + state.SystemTime()).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss/1000)
	}
}

func (b bench) write(rows [][]string) string {
	file := kit.Must(os.CreateTemp(b.dir, "*.csv"))
	kit.Check(csv.NewWriter(file).WriteAll(rows))
	kit.Check(file.Close())
	return file.Name()
}

// alibaba marks the best-effort pods as evictable.
func (b bench) alibaba() trace {
	const folder = shared + "/data/alibaba-gpu-2023/"
	rows := [][]string{{"id", "arrival", "lifetime", "type", "price_per_hour", "cpu", "memory", "gpu", "evictable"}}
	for _, row := range kit.Must(kit.ReadRows(folder + "trace.csv")) {
		rows = append(rows, append(row, fmt.Sprint(strings.HasPrefix(row[3], "BE-"))))
	}
	return trace{"Alibaba GPU", b.write(rows), folder + "cluster.yaml", "cpu=96,memory=384,gpu=8"}
}
