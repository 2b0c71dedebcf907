//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

var packedAzure = trace{
	"Azure", shared + "/data/azure-vm/trace.csv.gz", shared + "/data/azure-vm/cluster.yaml", "cpu=48,memory=192", []string{"-spot"},
}

var alibaba = trace{
	"Alibaba GPU", shared + "/data/alibaba-gpu-2023/trace.csv", shared + "/data/alibaba-gpu-2023/cluster.yaml",
	"cpu=96,memory=384,gpu=8", []string{"BE-0gpu", "BE-1gpu"},
}

// rewritten returns a plain copy of t, as change leaves it.
func (b bench) rewritten(t trace, name string, change func(*workload.Trace)) trace {
	rows, _ := kit.ReadTrace(t.path, t.cluster)
	change(rows)
	t.name, t.path = name, b.file(name+".csv")
	file, err := os.Create(t.path)
	kit.Check(err)
	kit.Check(ingest.Write(file, rows, reading.Summary{}))
	kit.Check(file.Close())
	return t
}

func (b bench) firstTenth(t trace) trace {
	return b.rewritten(t, "tenth", func(rows *workload.Trace) { rows.Rows = rows.Rows[:len(rows.Rows)/10] })
}

// withTiers draws three price tiers, and one of them for each run of like requests.
func (b bench) withTiers(t trace, seed uint64) trace {
	const perCore, perGiB = 0.031611, 0.004237
	random := numeric.Seed(seed).Random()
	discounts, tier := []float64{0.2 + 0.3*random.Float64(), 0.55 + 0.3*random.Float64(), 1}, 0
	t.cheap = []string{"-tier0"}
	return b.rewritten(t, fmt.Sprintf("Azure, tiers at %.2f, %.2f and 1", discounts[0], discounts[1]), func(rows *workload.Trace) {
		var previous *cluster.Name
		for i := range rows.Rows {
			r := &rows.Rows[i].Request
			if r.Type != previous {
				previous, tier = r.Type, random.IntN(len(discounts))
			}
			shape, _, _ := strings.Cut(r.Type.Text, "-")
			r.Type = rows.Types.Intern(shape + "-tier" + strconv.Itoa(tier))
			r.PricePerHour = discounts[tier] * (perCore*r.Demand[0].Float() + perGiB*r.Demand[1].Float())
		}
	})
}

// generated is the reference cloud at load 1.4, with a cluster file that says nothing of the demand.
func (b bench) generated(nodes, hours int, seed uint64) trace {
	kit.Run(b.file("referee"), "generate", "-nodes", strconv.Itoa(nodes), "-load", "1.4", "-hours", strconv.Itoa(hours), "-seed", strconv.FormatUint(seed, 10), "-dir", b.dir)
	return trace{
		fmt.Sprintf("Reference cloud, load 1.4, %d h", hours), b.file("trace.csv"),
		b.clusterOf("reference", "{cpu: 32, memory: 64, disk: 29.26}"), "cpu=32,memory=64,disk=29.26", []string{"B2", "S2"},
	}
}

func (b bench) swf(path string) trace {
	return trace{name: filepath.Base(path), path: shared + "/data/" + path, cluster: b.clusterOf("swf", "{cpu: 2}")}
}

func (b bench) clusterOf(name, capacity string) string {
	path := b.file(name + ".yaml")
	kit.Check(os.WriteFile(path, []byte("nodes: [{name: node, count: 1, capacity: "+capacity+"}]\n"), 0o600))
	return path
}

// nearlyFull refuses the cheap types while the cluster is over 90% full.
type nearlyFull struct {
	policy.AdmitAll
	cheap *[]string
}

func (p nearlyFull) Admit(s *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return s.Fleet.Fullness() <= 0.9 || !slices.ContainsFunc(*p.cheap, func(ending string) bool { return strings.HasSuffix(r.Type.Text, ending) })
}

func ninetyPercentRule(t trace, nodes int) (revenue float64) {
	rows, scenario := kit.ReadTrace(t.path, t.cluster)
	result, err := backtest.Run(context.Background(), rows, scenario.WithNodes(nodes).Cluster,
		backtest.Options{Policy: func() policy.Policy { return nearlyFull{cheap: &t.cheap} }})
	kit.Check(err)
	return result.Revenue
}
