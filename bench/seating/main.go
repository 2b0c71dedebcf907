// Command seating measures the balancer against its baselines in the simulator, and prints the figures as Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
	"github.com/usher/usher/internal/seating/hostsim"
)

var (
	baselines = []string{"local", "random", "least-load", "shortest-queue", "two-choices", "latency"}
	ablations = []string{"usher-prior-index", "usher-prior-policy", "usher-greedy", "usher-untrained"}
)

// cell is one scenario, with what each policy did in each round.
type cell struct {
	scenario hostsim.Scenario
	policies []string
	rounds   []map[string]measured
}

type measured struct{ meanSec, rightShare float64 }

func main() {
	rounds := flag.Int("rounds", 8, "runs of each scenario, at least 2")
	seed := flag.Uint64("seed", 1, "names the jobs and the background")
	dir := flag.String("bitbrains", "../shared/data/bitbrains", "folder of Bitbrains VM traces, used in every second round if it exists")
	flag.Parse()
	if *rounds < 2 {
		log.Fatal("an interval needs at least 2 rounds")
	}
	vms, err := readBitbrains(*dir)
	if err != nil {
		log.Fatal(err)
	}
	mixed := grid(hostsim.Mixed, *rounds, slices.Concat(baselines, []string{"usher", "oracle"}, ablations))
	equal := grid(hostsim.Equal, *rounds, slices.Concat(baselines, []string{"usher", "oracle"}))
	cells := slices.Concat(mixed, equal)
	failures := make([]error, len(cells)**rounds)
	parallel.For(len(failures), func(i int) {
		c, round := i%len(cells), i/len(cells)
		failures[i] = cells[c].run(round, vms, numeric.Seed(*seed).Child(round).Child(c))
	})
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(os.Stdout, "Seed %d, %d rounds, %d Bitbrains VMs.\n", *seed, *rounds, len(vms))
	report(os.Stdout, mixed, equal)
}

func grid(scenario func(int, float64) hostsim.Scenario, rounds int, policies []string) (cells []cell) {
	for _, hosts := range []int{4, 16, 64} {
		for _, utilisation := range []float64{0.3, 0.6, 0.85} {
			cells = append(cells, cell{scenario(hosts, utilisation), policies, make([]map[string]measured, rounds)})
		}
	}
	return cells
}

func (c cell) run(round int, vms [][]hostsim.Load, seed numeric.Seed) error {
	scenario := c.scenario
	if round%2 == 1 && len(vms) > 1 {
		vms = slices.Clone(vms)
		seed.Named("split").Random().Shuffle(len(vms), func(i, j int) { vms[i], vms[j] = vms[j], vms[i] })
		scenario.TrainingBackground, scenario.Background, scenario.StepSec = vms[:len(vms)/2], vms[len(vms)/2:], bitbrainsStepSec
	}
	c.rounds[round] = map[string]measured{}
	for _, policy := range c.policies {
		jobs, pairs, err := hostsim.RunWithPairs(context.Background(), scenario, policy, seed)
		if err != nil {
			return err
		}
		c.rounds[round][policy] = measured{hostsim.MeanSec(jobs), float64(pairs.Right) / float64(max(1, pairs.All))}
	}
	return nil
}
