// Serve measures `usher serve` under load: its rate, its latency while it retrains, its memory and
// its restart. It prints the tables of docs/results.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
	"github.com/usher/usher/internal/numeric"
)

var (
	parts    = flag.String("parts", "rate,latency,history", "the tables to print; or browse, by itself")
	postgres = flag.Bool("postgres", false, "keep the ledger in a PostgreSQL that is started for the run")
	nodes    = flag.Int("nodes", 10_000, "the size of the cluster")
	clients  = flag.Int("clients", 64, "callers, each with one call under way")
	rounds   = flag.Int("rounds", 8, "turns that each arm takes")
	orders   = flag.Int("orders", 1_000_000, "the length of the history to reach")
	waiting  = flag.Int("waiting", 100_000, "the length of the queue to browse")
	seed     = flag.Uint64("seed", 1, "the seed of the orders")
	parent   = flag.String("dir", "", "a folder on the disk to measure (default: the temporary one)")
	profile  = flag.String("profile", "", "write the service's CPU profile to this file")
)

func main() {
	if role := os.Getenv(roleVariable); role != "" {
		os.Exit(playRole(role))
	}
	flag.Parse()
	if !*postgres {
		run("")
		return
	}
	// pgtest wants a test to belong to. A benchmark that takes over a second runs once.
	testing.Init()
	if testing.Benchmark(func(b *testing.B) { run(pgtest.Start(b).URL()) }).N == 0 {
		log.Fatal("PostgreSQL is not installed, or did not start")
	}
}

func run(database string) {
	dir := kit.Must(os.MkdirTemp(*parent, "usher-bench-"))
	defer func() { kit.Check(os.RemoveAll(dir)) }()
	b := &bench{dir: dir, database: database, traffic: newTraffic(numeric.Seed(*seed))}
	if *parts == "browse" { // it needs a cluster of its own
		b.browse()
		return
	}
	tables := map[string]func(){"rate": b.rate, "latency": b.latency, "history": b.history}
	b.usher = b.start(b.ledgerFlags()...)
	defer func() { b.usher.stop() }()
	b.traffic.fill(b.usher)
	kit.PrintParts(*parts, tables)
}

// spread gives a mean over the rounds, with its 95% interval.
func spread(format string, values []float64) string {
	mean := numeric.MeanInterval(values)
	return fmt.Sprintf(format+" ± "+format, mean.Mean, mean.HalfWidth())
}
