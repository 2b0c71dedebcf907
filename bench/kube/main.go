// Kube measures usher on a real control plane, against kube-scheduler alone. Run it from the project's root, on Linux,
// after scripts/test has installed the control plane; -help lists its flags.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/usher/usher/bench/internal/kit"
)

var (
	parts = flag.String("parts", "revenue,rate,memory", "what to measure")
	arms  = flag.String("arms", "alone,remover,usher,pin",
		"kube-scheduler alone, which must come first; for the rate, with a controller that only removes the gate; with usher; with usher --pin")

	seed       = flag.Uint64("seed", 1, "revenue: the seed of the load; training takes another")
	policyFile = flag.String("policy", "", "revenue: keep the trained policy in this `file`, and take one that is there")
	even       = flag.Bool("even", true, "revenue: give every type a mean lifetime of one hour, at its usual offered load")
	hour       = flag.Duration("hour", 8*time.Second, "revenue: how long an hour of the load takes, at least")
	patience   = flag.Duration("patience", 3*time.Minute, "revenue: how long a pod waits, on the load's clock")
	warmUp     = flag.Int("warm-up", 3, "revenue: the hours that are not counted")
	batches    = flag.Int("batches", 5, "revenue: the batches that are counted")
	batch      = flag.Int("batch", 2, "revenue: the hours in a batch")

	nodes  = flag.Int("nodes", 5000, "rate and memory: the nodes")
	rounds = flag.Int("rounds", 8, "rate: the turns of each arm")
	burst  = flag.Int("burst", 800, "rate: the pods in a turn")
	pods   = flag.Int("pods", 50_000, "memory: the pods")

	qps      = flag.Int("scheduler-qps", 0, "limit kube-scheduler's calls a second, as it does to 50 when left to itself")
	programs = flag.String("programs", "", "take usher and usher-kube from this `folder`, and build neither")
)

const (
	alone   = "alone"
	remover = "remover"
	pin     = "pin"
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	log.SetOutput(os.Stdout)
	folder := kit.Must(os.MkdirTemp("", "usher-bench-"))
	defer os.RemoveAll(folder) //nolint:errcheck // it is a temporary folder
	if *programs == "" {
		*programs = folder
		kit.Run("go", "build", "-o", folder, "./cmd/usher", "./cmd/usher-kube")
	}
	*programs = kit.Must(filepath.Abs(*programs))

	if strings.Contains(*parts, "revenue") {
		measureRevenue(folder)
	}
	if strings.Contains(*parts, "rate") || strings.Contains(*parts, "memory") {
		c := launchLarge()
		defer c.Stop()
		if strings.Contains(*parts, "rate") {
			measureRate(c)
		}
		if strings.Contains(*parts, "memory") {
			measureMemory(c)
		}
	}
}
