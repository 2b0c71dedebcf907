// General measures `auto` beyond the paper's cases: on random scenarios, under a model that is
// wrong, and with declared lifetimes. It prints the tables of docs/results.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
)

var (
	parts     = flag.String("parts", "random,wrong,declared", "the tables to print")
	scenarios = flag.Int("scenarios", 50, "how many random scenarios")
	budget    = flag.Float64("budget", 2e7, "simulated events to train each random scenario with; the reference cloud gets three times that")
	seed      = flag.Uint64("seed", 1, "the seed of the scenarios, and of training and evaluation")
)

func main() {
	flag.Parse()
	tables := map[string]func(){"random": randomScenarios, "wrong": wrongModel, "declared": declaredLifetimes}
	kit.PrintParts(*parts, tables)
}

func trained(s *workload.Scenario, events float64) policy.Factory {
	job := train.Job{Method: "auto", Options: setup.Options{Seed: numeric.Seed(*seed), Budget: events}}
	return kit.Must(train.Run(context.Background(), s, job)).Rule.New
}

// compare measures the policies after admit-all, each on at most that many events.
func compare(s *workload.Scenario, events int64, policies ...policy.Factory) *sim.Comparison {
	options := sim.Options{Seed: numeric.Seed(*seed), MaxEvents: events}
	entrants := []sim.Entrant{{Policy: policy.AdmitAll{}.New}}
	for _, p := range policies {
		entrants = append(entrants, sim.Entrant{Policy: p})
	}
	return kit.Must(sim.Compare(context.Background(), s, entrants, options))
}

func signed(i numeric.Interval) string { return fmt.Sprintf("%+.3f ± %.3f", i.Mean, i.HalfWidth()) }

func randomScenarios() {
	var gains, plainGaps, gaps []float64
	above, below := 0, 0
	for i := range *scenarios {
		s := randomScenario(numeric.Seed(*seed).Child(i).Random())
		c := compare(s, 8e6, trained(s, *budget))
		plain, tuned := c.Policies[0].Revenue.Mean, c.Policies[1]
		if tuned.OverFirst.Low > 0 {
			above++
		} else if tuned.OverFirst.High < 0 {
			below++
		}
		gains, plainGaps, gaps = append(gains, tuned.Revenue.Mean/plain-1), append(plainGaps, 1-plain/c.UpperBound), append(gaps, 1-tuned.Revenue.Mean/c.UpperBound)
		load, _ := s.LoadFactor()
		log.Printf("%d: %d nodes in %d pools, %d resources, %d types, load %.2f: gain %+.1f%% ± %.1f, %.1f%% below the bound", i, s.Cluster.Nodes(),
			len(s.Cluster.Pools), len(s.Cluster.Resources), len(s.Types), load, 100*gains[i], 100*tuned.OverFirst.HalfWidth()/plain, 100*gaps[i])
	}
	fmt.Fprintf(os.Stdout, "Of %d scenarios, auto is significantly above admit-all in %d and below it in %d.\n\n", *scenarios, above, below)
	kit.Header("", "Least", "Lower quartile", "Median", "Upper quartile", "Most")
	spread("auto's gain over admit-all", gains)
	spread("auto's distance from the bound", gaps)
	spread("admit-all's distance from the bound", plainGaps)
}

func spread(name string, shares []float64) {
	slices.Sort(shares)
	for _, quantile := range []float64{0, 0.25, 0.5, 0.75, 1} {
		name += fmt.Sprintf(" | %.1f%%", 100*stat.Quantile(quantile, stat.Empirical, shares, nil))
	}
	kit.Row("%s", name)
}

func reference(load float64) *workload.Scenario {
	return kit.Must(config.Load("reference")).WithNodes(80).WithLoad(load)
}

func changed(s *workload.Scenario, change func(*workload.Type)) *workload.Scenario {
	for i := range s.Types {
		change(&s.Types[i])
	}
	return s
}

func wrongModel() {
	const load = 1.2
	assumed := trained(reference(load), 3**budget)
	kit.Header("What really comes", "Admit-all", "The policy's gain", "Against one trained for it")
	for _, truth := range []struct {
		name     string
		scenario *workload.Scenario
	}{
		{"20% fewer arrivals", reference(0.8 * load)},
		{"20% more arrivals", reference(1.2 * load)},
		{"Lognormal lifetimes, deviation 3 times the mean", changed(reference(load), func(t *workload.Type) {
			t.Lifetime.Distribution, t.Lifetime.Variation = workload.Lognormal, 3
		})},
		{"Pareto lifetimes, shape 1.5", changed(reference(load), func(t *workload.Type) {
			t.Lifetime.Distribution, t.Lifetime.Shape = workload.Pareto, 1.5
		})},
	} {
		c := compare(truth.scenario, 3e7, assumed, trained(truth.scenario, 3**budget))
		kit.Row("%s | %.2f | %s | %s", truth.name, c.Policies[0].Revenue.Mean, signed(c.Difference(1, 0)), signed(c.Difference(1, 2)))
	}
}

func declaredLifetimes() {
	kit.Header("Load", "Declared", "Ignoring them", "Gain from using them")
	for _, load := range []float64{1, 1.4} {
		blind := trained(reference(load), 3**budget)
		for _, factor := range []float64{1, 3} {
			s := changed(reference(load), func(t *workload.Type) { t.Overstatement = factor })
			c := compare(s, 3e7, blind, trained(s, 3**budget))
			kit.Row("%.1f | %v × the lifetime | %.3f | %s", load, factor, c.Policies[1].Revenue.Mean, signed(c.Difference(2, 1)))
		}
	}
}
