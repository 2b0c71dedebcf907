package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/numeric"
)

var shapes = []string{"cpu=500m memory=1Gi", "cpu=1 memory=2Gi", "cpu=2 memory=4Gi", "cpu=1 memory=8Gi", "cpu=4 memory=8Gi"}

func launchLarge() *kubetest.Cluster {
	return launch(*nodes, func(name string) *corev1.Node {
		node := kubetest.Node(name, "cpu=32 memory=128Gi ephemeral-storage=200Gi")
		node.Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", name[len(name)-1]%3)
		for i := range 20 { // most of a real node's bulk
			node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("image-%d@sha256:%064d", i, i)}, SizeBytes: 1e8})
		}
		return node
	})
}

// measureRate gives the arms turns on one cluster, each round starting with another. usher runs only in its own turns.
func measureRate(c *kubetest.Cluster) {
	names := strings.Split(*arms, ",")
	rates, costs := map[string][]float64{}, map[string]map[string]float64{}
	for _, arm := range names {
		costs[arm] = map[string]float64{}
	}
	for round := range *rounds {
		for turn := range names {
			arm := names[(round+turn)%len(names)]
			rates[arm] = append(rates[arm], bindBurst(c, arm, fmt.Sprintf("%s-%d-", arm, round), costs[arm]))
		}
	}
	log.Printf("Pods bound a second, on %d nodes, in %d turns of %d pods", *nodes, *rounds, *burst)
	for _, arm := range names {
		log.Printf("  %-7s %.0f", arm, rates[arm])
		for _, baseline := range []string{alone, remover} {
			if baseline != arm && rates[baseline] != nil {
				ratio := ratioOf(rates[arm], rates[baseline])
				log.Printf("    %.2f ± %.2f times the rate of %s", ratio.Mean, ratio.HalfWidth(), baseline)
			}
		}
		for _, program := range slices.Sorted(maps.Keys(costs[arm])) {
			log.Printf("    %-16s %.2f ms of processor time a pod", program, 1000*costs[arm][program]/float64(*rounds**burst))
		}
	}
}

func ratioOf(rates, baseline []float64) numeric.Interval {
	ratios := make([]float64, len(rates))
	for i := range ratios {
		ratios[i] = rates[i] / baseline[i]
	}
	return numeric.MeanInterval(ratios)
}

// bindBurst times from the first creation to the last binding, and returns pods a second.
// It adds to cpuSec what each program spends meanwhile.
func bindBurst(c *kubetest.Cluster, arm, prefix string, cpuSec map[string]float64) float64 {
	describe, stop := startArm(c, arm)
	defer stop()
	bound, done := map[string]bool{}, make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	defer watchPods(c, func(pod *corev1.Pod) {
		if pod.Spec.NodeName != "" && strings.HasPrefix(pod.Name, prefix) {
			if bound[pod.Name] = true; len(bound) == *burst {
				finish()
			}
		}
	})()
	addProcessorTime(cpuSec, -1)
	defer addProcessorTime(cpuSec, 1)
	start := time.Now()
	workqueue.ParallelizeUntil(ctx, writers, *burst, func(i int) { create(c, describe(fmt.Sprint(prefix, i), shapes[i%len(shapes)])) })
	select {
	case <-done:
	case <-time.After(10 * time.Minute):
		log.Panicf("%s: some pods were never bound", arm)
	}
	return float64(*burst) / time.Since(start).Seconds()
}

func addProcessorTime(cpuSec map[string]float64, sign float64) {
	for _, process := range kit.Must(procfs.AllProcs()) {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() {
			cpuSec[stat.Comm] += sign * stat.CPUTime()
		}
	}
}

// measureMemory fills the cluster under a running controller, and then has another start on the full cluster.
// One pod in eleven comes through the gate. The rest are created on their nodes, which spares the scheduler's time.
func measureMemory(c *kubetest.Cluster) {
	data := kit.Must(os.MkdirTemp("", "usher-bench-"))
	defer os.RemoveAll(data) //nolint:errcheck // it is a temporary folder
	stop := startUsher(c, data)
	workqueue.ParallelizeUntil(ctx, writers, *pods, func(i int) {
		pod := furnished(owned(kubetest.GatedPod(namespace, fmt.Sprint("resident-", i), shapes[i%len(shapes)])))
		if i%11 != 0 {
			pod.Spec.SchedulingGates, pod.Spec.NodeName = nil, nodeName(i/len(shapes)%*nodes)
		}
		create(c, pod)
	})
	awaitProbe(c, kubetest.GatedPod)
	filling := stop()

	start := time.Now()
	stop = startUsher(c, data)
	ready := time.Since(start)
	log.Printf("Peak resident memory with %d more pods: %d MB as they come; %d MB in a restart, which took %.0f s to bind a pod",
		*pods, filling/1e6, stop()/1e6, ready.Seconds())
}

// furnished adds the labels, annotations and environment that give a real pod its bulk.
func furnished(pod *corev1.Pod) *corev1.Pod {
	main := &pod.Spec.Containers[0]
	for i := range 6 {
		key, value := fmt.Sprint("setting-", i), fmt.Sprintf("%s-%030d", pod.Name, i)
		pod.Labels[key], pod.Annotations[key] = value, value
		main.Env = append(main.Env, corev1.EnvVar{Name: key, Value: value})
	}
	return pod
}
