package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/numeric"
)

const (
	revenueNodes = 80
	loadFactor   = 1.4
)

func measureRevenue(folder string) {
	scenario := kit.Must(config.Load(config.Reference)).WithNodes(revenueNodes).WithLoad(loadFactor)
	if *even {
		for i := range scenario.Types {
			t := &scenario.Types[i]
			t.ArrivalsPerHour, t.Lifetime.Mean = t.Offered(), cluster.Hour
		}
	}
	policy, prices := train(scenario, folder), filepath.Join(folder, "prices.yaml")
	kit.Check(os.WriteFile(prices, []byte("allow_price_annotation: true"), 0o600))

	end := cluster.Millis(*warmUp+*batches**batch) * cluster.Hour
	var arrivals []workload.Arrival
	stream := workload.NewPoisson(scenario.Types, numeric.Seed(*seed))
	for next := stream.Next(); next.At < end; next = stream.Next() {
		arrivals = append(arrivals, next)
	}

	log.Printf("Revenue an hour from %d pods on %d nodes at load %v", len(arrivals), revenueNodes, loadFactor)
	var baseline []float64
	for arm := range strings.SplitSeq(*arms, ",") {
		if arm == remover {
			continue
		}
		start := time.Now()
		visits := playArm(arm, scenario, arrivals, end, "--policy", policy, "--config", prices)
		earned := revenueByBatch(visits)
		if baseline == nil {
			baseline = earned
		}
		gains := make([]float64, len(earned))
		for i := range gains {
			gains[i] = 100 * (earned[i] - baseline[i]) / stat.Mean(baseline, nil)
		}
		gain := numeric.MeanInterval(gains)
		log.Printf("  %-6s %.1f, %+.1f%% ± %.1f; by batch %.0f; never bound:%s; took %.0f s",
			arm, stat.Mean(earned, nil), gain.Mean, gain.HalfWidth(), earned, neverBound(scenario, visits), time.Since(start).Seconds())
	}
}

// train returns the path of a policy for the scenario, in the terms in which Kubernetes shows it.
func train(scenario *workload.Scenario, folder string) string {
	amounts := func(v cluster.Vector, pods int) string {
		return fmt.Sprintf("{cpu: %v, memory: %v, ephemeral-storage: %v, pods: %d}", v[0], v[1], v[2], pods)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "nodes: [{count: %d, capacity: %s}]\ntypes:\n", revenueNodes, amounts(scenario.Cluster.Pools[0].Capacity, 110))
	for _, t := range scenario.Types {
		fmt.Fprintf(&text, "- {name: %s, arrivals_per_hour: %v, mean_lifetime: %d, demand: %s, price_per_hour: %v}\n",
			t.Name(), t.ArrivalsPerHour, t.Lifetime.Mean/cluster.Second, amounts(t.Request.Demand, 1), t.Request.PricePerHour)
	}
	file, policy := filepath.Join(folder, "scenario.yaml"), cmp.Or(*policyFile, filepath.Join(folder, "policy.json"))
	if _, err := os.Stat(policy); err == nil {
		return policy
	}
	kit.Check(os.WriteFile(file, []byte(text.String()), 0o600))
	kit.Run(filepath.Join(*programs, "usher"), "train", file, "--seed", fmt.Sprint(*seed+1000), "--max-events", "1e6", "--out", policy)
	return policy
}

// playArm gives the arm a control plane of its own.
func playArm(arm string, scenario *workload.Scenario, arrivals []workload.Arrival, end cluster.Millis, flags ...string) []*visit {
	c := launch(revenueNodes, func(name string) *corev1.Node {
		return kubetest.Node(name, quantities(scenario.Cluster.Pools[0].Capacity))
	})
	defer c.Stop()
	describe, stop := startArm(c, arm, flags...)
	defer stop()
	return play(c, arrivals, end, describe)
}

// revenueByBatch returns the revenue an hour in each batch: a pod pays for the time from its binding to its deletion.
func revenueByBatch(visits []*visit) []float64 {
	earned, span := make([]float64, *batches), cluster.Millis(*batch)*cluster.Hour
	for i := range earned {
		from := cluster.Millis(*warmUp)*cluster.Hour + cluster.Millis(i)*span
		for _, v := range visits {
			if ran := min(v.boundAt+v.Lifetime, from+span) - max(v.boundAt, from); v.bound && ran > 0 {
				earned[i] += v.Request.PricePerHour * float64(ran) / float64(span)
			}
		}
	}
	return earned
}

func neverBound(scenario *workload.Scenario, visits []*visit) string {
	ended, lost := map[string]float64{}, map[string]float64{}
	for _, v := range visits {
		if name := v.Request.Type.Text; v.At >= cluster.Millis(*warmUp)*cluster.Hour && (v.bound || v.gone) {
			if ended[name]++; !v.bound {
				lost[name]++
			}
		}
	}
	var text strings.Builder
	for _, t := range scenario.Types {
		fmt.Fprintf(&text, " %s %.0f%%", t.Name(), 100*lost[t.Name()]/ended[t.Name()])
	}
	return text.String()
}
