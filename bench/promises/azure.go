package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

func azure(sizes []int) {
	if sizes == nil {
		return
	}
	trace, scenario := kit.ReadTrace(filepath.Join(*azureFolder, "trace.csv.gz"), filepath.Join(*azureFolder, "cluster.yaml"))
	kit.Header("Nodes", "Types promised", "Daily promises kept", "Furthest over", "Revenue over admit-all's", "95% interval")
	for _, nodes := range sizes {
		spec := scenario.WithNodes(nodes).Cluster
		terms := workload.Terms{Promises: dailyPromises(trace, spec)}
		learner := auto.NewLearner(nil, place.MostUtilised, numeric.Seed(*seed)).Rehearse(auto.DefaultDelay)
		result := kit.Must(backtest.Run(context.Background(), trace, spec, backtest.Options{Learner: learner, Terms: terms, Seed: numeric.Seed(*seed)}))
		over := 0.0
		for _, p := range result.Promises {
			over = max(over, p.WorstShare-p.Limit)
		}
		kept, all := result.Windows()
		interval := "-"
		if gain := result.Gain; gain.Low != nil {
			interval = fmt.Sprintf("%+.1f to %+.1f%%", 100**gain.Low, 100**gain.High)
		}
		kit.Row("%d | %d | %d of %d | %.1f points | %+.1f%% | %s",
			nodes, len(terms.Promises), kept, all, 100*over, 100*(result.Revenue/result.AdmitAllRevenue-1), interval)
	}
	fmt.Fprintln(os.Stdout)
}

// dailyPromises gives each type that has 100 requests a day admit-all's worst daily share plus five points.
func dailyPromises(trace *workload.Trace, spec *cluster.Spec) []workload.Promise {
	var all workload.Terms
	for _, name := range trace.Types.All() {
		all.Promises = append(all.Promises, workload.Promise{Party: workload.Party{Name: name.Text}, Window: workload.PerDay})
	}
	plain := kit.Must(backtest.Run(context.Background(), trace, spec, backtest.Options{Policy: policy.AdmitAll{}.New, Plain: true, Terms: all}))
	var promises []workload.Promise
	for i, p := range all.Promises {
		record := plain.Promises[i]
		if p.MaxRejectedShare = record.WorstShare + 0.05; float64(record.Requests) >= 100*plain.Hours/24 && p.MaxRejectedShare < 1 {
			promises = append(promises, p)
		}
	}
	return promises
}
