package main

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

var rules = []place.Rule{place.MostUtilised, place.BestFit, place.LeastStranding}

type experiment struct {
	spec *cluster.Spec
	pods []workload.Row
}

// sample returns every pod, and more drawn from them until they ask for 130% of the GPUs, shuffled.
func (x *experiment) sample(seed numeric.Seed) (pods []*cluster.Request) {
	random, missing := seed.Random(), x.spec.Capacity()[gpu]*13/10
	for i := 0; ; i++ {
		next := i
		if i >= len(x.pods) {
			next = random.IntN(len(x.pods))
		}
		r := &x.pods[next].Request
		if missing -= r.Demand[gpu]; missing < 0 {
			break
		}
		pods = append(pods, r)
	}
	random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return pods
}

// allocated returns, for each sample, the percentage of the GPUs in use once every pod that fits is placed.
func (x *experiment) allocated(newPolicy func(numeric.Seed) policy.Policy, seed numeric.Seed, samples int) []float64 {
	percentages := make([]float64, samples)
	parallel.For(samples, func(i int) {
		e := scheduler.New(scheduler.Config{Cluster: x.spec, Policy: newPolicy(seed.Named("ties").Child(i))})
		for _, r := range x.sample(seed.Child(i)) {
			e.Submit(0, r, 0)
		}
		percentages[i] = 100 * e.Fleet().TotalUsed()[gpu].Float() / e.Fleet().TotalCapacity()[gpu].Float()
	})
	return percentages
}

func placingBy(rule place.Rule) func(numeric.Seed) policy.Policy {
	return func(numeric.Seed) policy.Policy { return policy.AdmitAll{Placement: rule} }
}

// publishedBestFit scores as hkust-adsl/kubernetes-scheduler-simulator does: a whole number from 0 to 100
// that falls with the cores and the GPUs left over, each as a share of the largest node's and weighing
// a half. Memory must fit, but does not score. Ties go by an order of the nodes drawn for each sample.
func (x *experiment) publishedBestFit(seed numeric.Seed) policy.Policy {
	order := make([]place.NodeID, x.spec.Nodes())
	for i, id := range seed.Random().Perm(len(order)) {
		order[i] = place.NodeID(id)
	}
	return &bestFit{order: order, largest: x.spec.LargestNode()}
}

type bestFit struct {
	policy.AdmitAll
	order   []place.NodeID
	largest cluster.Vector
}

func (p *bestFit) Place(s *policy.State, r *cluster.Request) place.NodeID {
	best, highest := place.None, -1
	for _, id := range p.order {
		if !s.Fleet.Fits(id, r) {
			continue
		}
		left := func(j int) float64 {
			return float64(s.Fleet.Pool(id).Capacity[j]-s.Fleet.Used(id)[j]-r.Demand[j]) / float64(p.largest[j])
		}
		if score := int(100 * (1 - (left(cpu)+left(gpu))/2)); score > highest {
			best, highest = id, score
		}
	}
	return best
}
