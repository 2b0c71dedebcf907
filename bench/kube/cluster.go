package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/workqueue"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

const (
	namespace = "default"
	writers   = 16
)

var ctx = context.Background()

func launch(nodes int, node func(name string) *corev1.Node) *kubetest.Cluster {
	c := kit.Must(kubetest.Launch(ctx, kubetest.Options{NoScheduler: true, SchedulerQPS: *qps}))
	workqueue.ParallelizeUntil(ctx, writers, nodes, func(i int) {
		kit.Must(c.Client().CoreV1().Nodes().Create(ctx, node(nodeName(i)), metav1.CreateOptions{}))
	})
	kit.Check(c.StartScheduler(true))
	awaitProbe(c, kubetest.Pod)
	return c
}

func nodeName(i int) string { return "node-" + strconv.Itoa(i) }

func create(c *kubetest.Cluster, pod *corev1.Pod) {
	kit.Must(c.Client().CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}))
}

// remove does at once what a kubelet would finish after the grace period.
func remove(c *kubetest.Cluster, name string) {
	kit.Check(c.Client().CoreV1().Pods(namespace).Delete(ctx, name, *metav1.NewDeleteOptions(0)))
}

// awaitProbe returns once a pod has gone all the way to a node.
func awaitProbe(c *kubetest.Cluster, describe func(namespace, name, requests string) *corev1.Pod) {
	const name = "probe"
	create(c, describe(namespace, name, "cpu=1m"))
	deadline := time.Now().Add(5 * time.Minute)
	for kit.Must(c.Client().CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})).Spec.NodeName == "" {
		if time.Now().After(deadline) {
			log.Panic("no pod gets a node: ", c.Err())
		}
		time.Sleep(50 * time.Millisecond)
	}
	remove(c, name)
}

// watchPods calls changed, in order, for each pod that is created or changed from now on.
func watchPods(c *kubetest.Cluster, changed func(*corev1.Pod)) (stop func()) {
	pods := c.Client().CoreV1().Pods(namespace)
	from := kit.Must(pods.List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion
	watcher := kit.Must(watchtools.NewRetryWatcherWithContext(ctx, from, &cache.ListWatch{WatchFuncWithContext: pods.Watch}))
	go func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				log.Panic("the watch broke: ", event.Object)
			} else if event.Type != watch.Deleted {
				changed(event.Object.(*corev1.Pod))
			}
		}
	}()
	return watcher.Stop
}

// owned gives a pod a controller, without which usher would not pin it.
func owned(pod *corev1.Pod) *corev1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "load", UID: "1", Controller: new(true)}}
	return pod
}

// startUsher returns once the controller decides. stop ends it, and returns the most memory that it held.
func startUsher(c *kubetest.Cluster, data string, args ...string) (stop func() (peakBytes uint64)) {
	args = append(args, "--kubeconfig", c.Kubeconfig(), "--data", data, "--listen", "127.0.0.1:0", "--log-level", "warn")
	cmd := c.Command(ctx, filepath.Join(*programs, "usher-kube"), args...)
	cmd.Stderr = os.Stderr
	kit.Check(cmd.Start())
	awaitProbe(c, kubetest.GatedPod)
	return func() uint64 {
		peak := kit.Must(kit.Must(procfs.NewProc(cmd.Process.Pid)).NewStatus()).VmHWM
		kit.Check(cmd.Process.Signal(syscall.SIGTERM))
		kit.Check(cmd.Wait())
		return peak
	}
}

// startArm starts what an arm needs beside kube-scheduler, and returns how that arm describes a pod.
func startArm(c *kubetest.Cluster, arm string, args ...string) (describe func(name, requests string) *corev1.Pod, stop func()) {
	if arm == alone {
		return func(name, requests string) *corev1.Pod { return owned(kubetest.Pod(namespace, name, requests)) }, func() {}
	}
	gated := func(name, requests string) *corev1.Pod { return owned(kubetest.GatedPod(namespace, name, requests)) }
	if arm == remover {
		return gated, startRemover(c)
	}
	data := kit.Must(os.MkdirTemp("", "usher-bench-"))
	stopUsher := startUsher(c, data, append(args, fmt.Sprintf("--pin=%t", arm == pin))...)
	return gated, func() {
		stopUsher()
		kit.Check(os.RemoveAll(data))
	}
}

// startRemover runs the least that any controller with a gate must do: it watches the pods, and removes each gate at
// once, with usher's own patch and as many writers. It runs in this process, and keeps no cache and no record.
func startRemover(c *kubetest.Cluster) (stop func()) {
	const removers, patch = 32, `{"spec":{"schedulingGates":null}}`
	gated := workqueue.NewTyped[string]()
	var workers sync.WaitGroup
	for range removers {
		workers.Go(func() {
			for name, stopped := gated.Get(); !stopped; name, stopped = gated.Get() {
				kit.Must(c.Client().CoreV1().Pods(namespace).Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
				gated.Done(name)
			}
		})
	}
	stopWatching := watchPods(c, func(pod *corev1.Pod) {
		if len(pod.Spec.SchedulingGates) > 0 {
			gated.Add(pod.Name)
		}
	})
	awaitProbe(c, kubetest.GatedPod)
	return func() {
		stopWatching()
		gated.ShutDown()
		workers.Wait()
	}
}
