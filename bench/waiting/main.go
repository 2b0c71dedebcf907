// Command waiting replays queues under the learned order: generated GPU queues beside EASY backfilling,
// and four public logs with the tuning or the predictor switched off.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

// A batchLog is replayed on one pool of its machine's processors or GPUs.
type batchLog struct {
	name, resource string
	capacity       cluster.Amount
}

var logs = []batchLog{{"kth", "cpu", 100}, {"ctc", "cpu", 338}, {"hpc2n", "cpu", 240}, {"philly", "gpu", 640}}

func (l batchLog) path(data string) string { return filepath.Join(data, "queues", l.name+".csv.gz") }

func (l batchLog) read(ctx context.Context, data string) (*workload.Trace, *cluster.Spec, error) {
	spec := &cluster.Spec{
		Resources: []string{l.resource}, Pools: []cluster.Pool{{Name: "pool", Count: 1, Capacity: cluster.Vector{l.capacity * cluster.Unit}}},
	}
	trace, _, err := ingest.Read(ctx, l.path(data), &workload.Scenario{Cluster: spec}, ingest.Options{})
	return trace, spec, err
}

// A variant is auto, or auto with a part switched off.
type variant struct{ untuned, asDeclared bool }

var learned variant

// replay has every job wait for ever.
func (v variant) replay(ctx context.Context, trace *workload.Trace, spec *cluster.Spec) (*backtest.Result, error) {
	if err := (backtest.Adjustments{Patience: cluster.Forever}).Apply(trace); err != nil {
		return nil, err
	}
	first := &policy.Ordered{AdmitAll: policy.AdmitAll{Placement: place.Suited(spec)}, Order: order.Prior()}
	first.Order.AsDeclared = v.asDeclared
	if v.untuned {
		return backtest.Run(ctx, trace, spec, backtest.Options{Policy: first.New, Discipline: queue.Slowdown})
	}
	learner := auto.NewLearner(nil, first.Placement, 1)
	learner.Serving(queue.Slowdown, nil)
	learner.SetLive(first)
	return backtest.Run(ctx, trace, spec, backtest.Options{Learner: learner.Rehearse(auto.DefaultDelay), Discipline: queue.Slowdown})
}

func printAblations(ctx context.Context, out io.Writer, data string) error {
	fmt.Fprintln(out, "| Log | Without tuning | Without the predictor |\n| --- | ---: | ---: |")
	for _, l := range logs {
		trace, spec, err := l.read(ctx, data)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "| %s |", l.name)
		for _, v := range []variant{{untuned: true}, {asDeclared: true}} {
			r, err := v.replay(ctx, trace, spec)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, " %.1f |", r.Waits.MeanSlowdown)
		}
		fmt.Fprintln(out)
	}
	return nil
}

func main() {
	ablations := flag.Bool("ablations", false, "replay the public logs with parts of auto switched off, in place of the GPU queues")
	data := flag.String("data", "../shared/data", "the `FOLDER` of the public logs")
	histories := flag.Int("histories", seedsPerMix, "how many GPU queues of each kind")
	flag.Parse()
	var err error
	if *ablations {
		err = printAblations(context.Background(), os.Stdout, *data)
	} else {
		err = printGenerated(context.Background(), os.Stdout, *histories)
	}
	if err != nil {
		log.Fatal(err)
	}
}
