// Kueue measures usher inside the real Kueue, against Kueue alone. Run it from the project's root, on Linux,
// after scripts/kueue-test has built Kueue; -help lists its flags.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/usher/usher/bench/internal/kit"
)

var (
	parts   = flag.String("parts", "real", "what to measure: real, or model, which needs no Kueue")
	logPath = flag.String("log", "../shared/data/queues/philly.csv.gz", "the job log, with the columns arrival, lifetime, customer and gpu")

	teamNames   = flag.String("teams", "", "three of the log's customers, separated by commas (default: those with the most jobs)")
	streamCount = flag.Int("streams", 3, "the streams that each arm runs")
	seed        = flag.Uint64("seed", 1, "that of the first stream; the others have those that follow")
	count       = flag.Int("jobs", 600, "the jobs in a stream")
	span        = flag.Duration("span", 20*time.Hour, "over which they arrive, on the log's clock")
	longest     = flag.Duration("longest", 3*time.Hour, "a job's lifetime is cut to this, on the log's clock")
	load        = flag.Float64("load", 0.9, "the GPU time of a stream over that of the quotas")

	sideBySide = flag.Int("side-by-side", 2, "real: how many streams run at once, each on a control plane of its own")
)

var ctx = context.Background()

// An arm is one way to run the queues.
type arm struct {
	name                string
	strict, gate, boost bool
}

var (
	bestEffort = arm{name: "Kueue alone, BestEffortFIFO"}
	strict     = arm{name: "Kueue alone, StrictFIFO", strict: true}
	withUsher  = arm{name: "With usher", gate: true}
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	all := readLog()
	kit.PrintParts(*parts, map[string]func(){
		"real":  func() { measureReal(all) },
		"model": func() { measureModel(all) },
	})
}
