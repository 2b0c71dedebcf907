// Promises measures how well `auto` keeps promises, and what it earns under them: on the
// reference cloud, on the Azure trace, and on generated VM clouds. It prints the tables of docs/results.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
)

var (
	referenceNodes = flag.String("reference", "80,800", "the sizes of the reference cloud, if any")
	azureNodes     = flag.String("azure", "400,800", "the sizes of the cluster for the Azure trace, if any")
	azureFolder    = flag.String("data", "../shared/data/azure-vm", "the folder of the Azure trace")
	strictClouds   = flag.Int("strict", 30, "how many generated clouds to try each strict promise on, if any")
	budget         = flag.Float64("budget", 0, "simulated events to train with (default: auto's own)")
	seed           = flag.Uint64("seed", 1, "the seed of training and evaluation")
)

func main() {
	flag.Parse()
	reference(sizes(*referenceNodes))
	azure(sizes(*azureNodes))
	strict(*strictClouds)
}

func sizes(list string) (nodes []int) {
	for text := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		nodes = append(nodes, kit.Must(strconv.Atoi(text)))
	}
	return nodes
}

func reference(sizes []int) {
	if sizes == nil {
		return
	}
	cloud := kit.Must(config.Load("reference"))
	promise := func(name string, share float64) workload.Promise {
		return workload.Promise{Party: workload.Party{Name: name}, MaxRejectedShare: share, Window: workload.LongRun}
	}
	cloud.Terms.Promises = []workload.Promise{promise("S2", 0.7), promise("B2", 0.7), promise("P4", 0.1)}
	kit.Header("Nodes", "Load", "S2", "B2", "P4", "P4 under admit-all", "Revenue", "admit-all", "Bound", "Below it")
	for _, nodes := range sizes {
		for _, load := range []float64{1, 1.2} {
			s := cloud.WithNodes(nodes).WithLoad(load)
			job := train.Job{Method: "auto", Options: setup.Options{Seed: numeric.Seed(*seed), Budget: *budget}}
			rule := kit.Must(train.Run(context.Background(), s, job)).Rule
			policies := []sim.Entrant{{Policy: policy.AdmitAll{}.New, Enforcement: terms.Observed}, {Policy: rule.New}}
			c := kit.Must(sim.Compare(context.Background(), s, policies, sim.Options{Seed: numeric.Seed(*seed), Accuracy: 0.02}))
			plain, held := &c.Policies[0], &c.Policies[1]
			fmt.Fprintf(os.Stdout, "| %d | %.1f |", nodes, load)
			for _, result := range append(held.Terms.Promises, plain.Terms.Promises[2]) {
				fmt.Fprintf(os.Stdout, " %.1f%% |", 100*result.Share)
			}
			fmt.Fprintf(os.Stdout, " %.3f ±%.3f | %.3f | %.3f | %.1f%% |\n",
				held.Revenue.Mean, held.Revenue.HalfWidth(), plain.Revenue.Mean, c.UpperBound, 100*(1-held.Revenue.Mean/c.UpperBound))
		}
	}
	fmt.Fprintln(os.Stdout)
}
