// Command waiting replays two public batch logs and generated GPU queues with every job waiting,
// and sets usher's slowdown beside that of EASY backfilling and of first come, first served.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

// A batchLog is replayed on one pool of its machine's processors.
type batchLog struct {
	name, path  string
	processors  cluster.Amount
	adjustments backtest.Adjustments
	skipShare   float64 // of the jobs, from the start
}

var (
	hpc2n = batchLog{name: "HPC2N", path: "swf-hpc2n/HPC2N-2002-2.2-cln.swf.gz", processors: 240}
	// The NASA log records starts, not arrivals, and no requested times.
	nasa = batchLog{
		name: "NASA × 0.6", path: "swf-nasa/NASA-iPSC-1993-3.1-cln.swf.gz", processors: 128,
		adjustments: backtest.Adjustments{ArrivalScale: 0.6, KnownLifetimes: true},
	}
)

func (l batchLog) replay(ctx context.Context, data string) (*backtest.Result, error) {
	spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "pool", Count: 1, Capacity: cluster.Vector{l.processors * cluster.Unit}}}}
	trace, _, err := ingest.Read(ctx, filepath.Join(data, l.path), &workload.Scenario{Cluster: spec}, ingest.Options{})
	if err != nil {
		return nil, err
	}
	trace.Rows = trace.Rows[int(l.skipShare*float64(len(trace.Rows))):]
	return replayWaiting(ctx, trace, spec, l.adjustments)
}

func replayWaiting(ctx context.Context, trace *workload.Trace, spec *cluster.Spec, adjustments backtest.Adjustments) (*backtest.Result, error) {
	adjustments.Patience = cluster.Forever
	if err := adjustments.Apply(trace); err != nil {
		return nil, err
	}
	return backtest.Run(ctx, trace, spec, backtest.Options{Policy: policy.AdmitAll{}.New, Discipline: queue.Slowdown})
}

func main() {
	data := flag.String("data", "../shared/data", "the `FOLDER` of the public logs")
	nearby := flag.Bool("nearby", false, "also replay NASA at six arrival factors near 0.6")
	flag.Parse()
	if err := printGenerated(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// The constants were chosen without the second halves.
	unseen, unseenNASA := hpc2n, nasa
	unseen.name, unseen.skipShare = "HPC2N, second half", 0.5
	unseenNASA.name, unseenNASA.skipShare = "NASA × 0.6, second half", 0.5
	fmt.Fprintln(os.Stdout, "\n| Log | Order | Jobs run | Mean bounded slowdown | Mean wait | 99% wait | 99% wait, widest tenth |\n| --- | --- | ---: | ---: | ---: | ---: | ---: |")
	logs := []batchLog{hpc2n, unseen, nasa, unseenNASA}
	if *nearby {
		for _, factor := range []float64{0.58, 0.59, 0.595, 0.605, 0.61, 0.62} {
			l := nasa
			l.name, l.adjustments.ArrivalScale = fmt.Sprint("NASA × ", factor), factor
			logs = append(logs, l)
		}
	}
	for _, l := range logs {
		r, err := l.replay(context.Background(), *data)
		if err != nil {
			log.Fatal(err)
		}
		easy := r.AdmitAll.Waits
		for i, w := range []*account.Breakdown{r.Waits, easy, r.FCFSWaits} {
			fmt.Fprintf(os.Stdout, "| %s | %s | %d of %d | %.1f (%.2f×) | %.1f h | %.1f h | %.1f h (%.2f×) |\n",
				l.name, []string{"usher", "EASY", "FCFS"}[i], w.Started, r.Requests, w.MeanSlowdown, w.MeanSlowdown/easy.MeanSlowdown,
				w.MeanSec/3600, w.P99Sec/3600, w.Widest.P99Sec/3600, w.Widest.P99Sec/easy.Widest.P99Sec)
		}
	}
}
