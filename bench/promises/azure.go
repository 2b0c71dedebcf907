package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/usher/usher/internal/admission/auto"
	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/ingest"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
)

func azure(sizes []int) {
	if sizes == nil {
		return
	}
	scenario := must(config.Load(filepath.Join(*azureFolder, "cluster.yaml")))
	trace, _, err := ingest.Read(context.Background(), filepath.Join(*azureFolder, "trace.csv.gz"), scenario, ingest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(os.Stdout, "| Nodes | Types promised | Daily promises kept | Furthest over | Revenue over admit-all's | 95% interval |")
	fmt.Fprintln(os.Stdout, strings.Repeat("| --- ", 6)+"|")
	for _, nodes := range sizes {
		spec := scenario.WithNodes(nodes).Cluster
		terms := workload.Terms{Promises: dailyPromises(trace, spec)}
		learner := auto.NewLearner(nil, place.MostUtilised, numeric.Seed(*seed)).Rehearse(auto.DefaultDelay)
		result := must(backtest.Run(context.Background(), trace, spec, backtest.Options{Learner: learner, Terms: terms, Seed: numeric.Seed(*seed)}))
		over := 0.0
		for _, p := range result.Promises {
			over = max(over, p.WorstShare-p.Limit)
		}
		kept, all := result.Windows()
		interval := "-"
		if gain := result.Gain; gain.Low != nil {
			interval = fmt.Sprintf("%+.1f to %+.1f%%", 100**gain.Low, 100**gain.High)
		}
		fmt.Fprintf(os.Stdout, "| %d | %d | %d of %d | %.1f points | %+.1f%% | %s |\n",
			nodes, len(terms.Promises), kept, all, 100*over, 100*(result.Revenue/result.AdmitAllRevenue-1), interval)
	}
}

// dailyPromises gives each type that has 100 requests a day admit-all's worst daily share plus five points.
func dailyPromises(trace *workload.Trace, spec *cluster.Spec) []workload.Promise {
	var all workload.Terms
	for _, name := range trace.Types.All() {
		all.Promises = append(all.Promises, workload.Promise{Party: workload.Party{Name: name.Text}, Window: workload.PerDay})
	}
	plain := must(backtest.Run(context.Background(), trace, spec, backtest.Options{Policy: policy.AdmitAll{}.New, Plain: true, Terms: all}))
	var promises []workload.Promise
	for i, p := range all.Promises {
		record := plain.Promises[i]
		if p.MaxRejectedShare = record.WorstShare + 0.05; float64(record.Requests) >= 100*plain.Hours/24 && p.MaxRejectedShare < 1 {
			promises = append(promises, p)
		}
	}
	return promises
}
