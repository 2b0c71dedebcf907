package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// podByPod keeps a Job from being suspended, so that its pods meet the gate.
var podByPod = annotated(names.Whole, "false")

func (tr *trial) patchJob(name, patch string) *batchv1.Job {
	return must(tr.Client().BatchV1().Jobs(tr.namespace).Patch(tr.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

// wantNoneOrHalf checks that usher keeps all of a Job's pods off the nodes, where the control starts some.
func (tr *trial) wantNoneOrHalf(j *batchv1.Job, half int) {
	tr.t.Helper()
	if !tr.withUsher {
		tr.awaitRunning(j.Name, half)
		return
	}
	if *j.Spec.Suspend {
		tr.awaitEvent(j, "Waiting", "")
	} else {
		kubetest.Eventually(tr.t, "its pods exist", func() bool { return len(tr.pods(j.Name)) == int(*j.Spec.Parallelism) })
		tr.awaitEvent(&tr.pods(j.Name)[0], "Waiting", "")
	}
	if pods := tr.pods(j.Name); *j.Spec.Suspend && len(pods) > 0 || slices.ContainsFunc(pods, func(p corev1.Pod) bool { return !names.IsGated(&p) }) {
		tr.t.Fatalf("%s has started, with %d pods", j.Name, len(pods))
	}
}

func TestSmallPodsDoNotSplitTheNodesOfAGang(t *testing.T) {
	compare(t, func(tr *trial) {
		var blockers []*corev1.Pod
		for _, name := range []string{"a", "b", "c"} {
			tr.node(name, "cpu=64 "+gpu+"=8")
			blockers = append(blockers, tr.pod("on-"+name, gpu+"=8", on(name)))
		}
		tr.begin()
		var small []*corev1.Pod
		for i := range 3 {
			small = append(small, tr.submit(fmt.Sprint("small", i), "cpu=8 "+gpu+"=1"))
		}
		gang := tr.job("gang", 2, "cpu=8 "+gpu+"=8", func(p *corev1.Pod) { p.Spec.HostNetwork = true })
		tr.awaitQueued(small[2])
		tr.awaitTold(gang, "Waiting", "")
		tr.remove(blockers...)
		taken := map[string]bool{}
		for _, p := range small {
			taken[tr.AwaitBound(tr.t, p).Spec.NodeName] = true
		}
		// In the control, the gang gets just the nodes that the small pods happen to leave whole.
		want := min(2, len(blockers)-len(taken))
		if tr.withUsher {
			want = 2
		}
		tr.awaitRunning("gang", want)
	})
}

func TestTwoJobsUnderOneQuotaBothFinish(t *testing.T) {
	for name, changes := range map[string]func(job string) []change{
		"whole":     func(string) []change { return nil },
		"as groups": func(job string) []change { return []change{inGroup(job, "8"), podByPod} },
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(tr *trial) {
				tr.node("a", "cpu=64 "+gpu+"=16")
				limit := kubetest.Resources("requests." + gpu + "=8")
				quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "gpus"}, Spec: corev1.ResourceQuotaSpec{Hard: limit}}
				must(tr.core.ResourceQuotas(tr.namespace).Create(tr.ctx, quota, metav1.CreateOptions{}))
				kubetest.Eventually(tr.t, "the quota is in force", func() bool {
					return len(must(tr.core.ResourceQuotas(tr.namespace).Get(tr.ctx, "gpus", metav1.GetOptions{})).Status.Used) > 0
				})
				tr.begin("--group-timeout", "2s")
				tr.job("one", 8, gpu+"=1", changes("one")...)
				tr.job("two", 8, gpu+"=1", changes("two")...)
				kubetest.Eventually(tr.t, "both are done", func() bool {
					for _, job := range []string{"one", "two"} {
						// Admitted whole, they finish even if their pods need each other.
						if !tr.withUsher || name != "whole" || len(tr.running(job)) == 8 {
							tr.finish(job)
						}
					}
					return tr.currentJob("one").Status.Succeeded+tr.currentJob("two").Status.Succeeded == 16
				})
			})
		})
	}
}

func TestAGroupThatCannotFormIsLetGo(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=8")
		tr.begin("--group-timeout", "1s")
		tr.statefulSet("store", 3, appsv1.OrderedReadyPodManagement, "cpu=1", inGroup("store", "3"))
		tr.awaitRunning("store", 3)
		tr.awaitTold(&tr.pods("store")[0], "GroupLetGo", "has not formed")
	})
}

func TestASecondJobMayReuseAGroupsLabel(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=3")
		tr.begin()
		tr.job("monday", 2, "cpu=1", inGroup("nightly", "2"), podByPod)
		tr.awaitRunning("monday", 2)
		tr.wantNoneOrHalf(tr.job("tuesday", 2, "cpu=1", inGroup("nightly", "2"), podByPod), 1)
		tr.finish("monday")
		tr.awaitRunning("tuesday", 2)
	})
}

func TestTwoGangsDoNotShareTooFewDevices(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=64")
		tr.apply(`
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec:
  driver: gpu.example.com
  nodeName: a
  pool: {name: a-NAMESPACE, generation: 1, resourceSliceCount: 1}
  devices: [{name: d0}, {name: d1}, {name: d2}, {name: d3}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu, namespace: NAMESPACE}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}`)
		claims := func(p *corev1.Pod) {
			p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("one-gpu")}}
		}
		tr.begin()
		tr.job("one", 3, "cpu=1", claims)
		tr.awaitRunning("one", 3)
		tr.wantNoneOrHalf(tr.job("two", 3, "cpu=1", claims, inGroup("two", "3"), podByPod), 1)
		tr.finish("one")
		tr.awaitRunning("two", 3)
	})
}

func TestAJobWaitsWholeAndKeepsItsRoomFromWaveToWave(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		blocker := tr.pod("blocker", "cpu=2", on("a"))
		tr.begin()
		limitsOnly := func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = kubetest.Resources("cpu=2") }
		j := tr.describeJob("job", 2, "", limitsOnly)
		j.Spec.Completions = new(int32(3))
		tr.wantNoneOrHalf(tr.create(j), 1)
		tr.remove(blocker)
		tr.awaitRunning("job", 2)
		if !tr.withUsher {
			return
		}
		tr.usher.stop()
		tr.begin()
		later := tr.submit("later", "cpu=4")
		tr.awaitQueued(later)
		tr.finish("job")
		tr.awaitRunning("job", 1)
		tr.usher.awaitUse("cpu", "a:2")
		tr.finish("job")
		tr.awaitBound(later)
		if requests := tr.usher.requests(); len(requests) != 2 || len(requests["job:job"]) != 1 {
			tr.t.Errorf("the ledger has %+v", requests)
		}
	})
}

func TestAJobThatIsWiderThanTheClusterStillRuns(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=2")
		tr.begin()
		j := tr.job("wide", 3, "cpu=1")
		tr.awaitRunning("wide", 2)
		tr.awaitTold(j, "LetThrough", "one by one")
	})
}

func TestAnUrgentJobPreempts(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=2")
		tr.pod("victim", "cpu=2", on("a"))
		tr.begin()
		tr.job("urgent", 2, "cpu=1", class("high"))
		tr.awaitRunning("urgent", 2)
	})
}

func TestOnlyItsOwnerResumesAJobThatItSuspended(t *testing.T) {
	tr := newTrial(t, true)
	tr.node("a", "cpu=2")
	tr.begin()
	paused := tr.describeJob("paused", 2, "cpu=1")
	paused.Spec.Suspend = new(true)
	tr.create(paused)
	tr.job("first", 2, "cpu=1")
	tr.awaitRunning("first", 2)
	tr.patchJob("first", `{"spec":{"suspend":true}}`)
	tr.job("second", 2, "cpu=1")
	tr.awaitRunning("second", 2)

	// Resumed, it takes its turn. What waits when usher goes is released, and nothing else.
	tr.wantNoneOrHalf(tr.patchJob("first", `{"spec":{"suspend":false}}`), 0)
	tr.usher.stop()
	if said := string(must(tr.command("release").Output())); !strings.Contains(said, "released: 1") {
		t.Errorf("release said %q", said)
	}
	if *tr.currentJob("first").Spec.Suspend || !*tr.currentJob("paused").Spec.Suspend {
		t.Error("the wrong Job was resumed")
	}
}

func TestAGangThatHalfStartsIsTakenBackUnlessThatLosesIt(t *testing.T) {
	tr := newTrial(t, true)
	tr.node("a", "cpu=64")
	tr.node("b", "cpu=64")
	// usher knows nothing of ports, and on one node each is taken.
	port := func(number int32) change {
		return func(p *corev1.Pod) {
			p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: number, HostPort: number}}
		}
	}
	var blockers []*corev1.Pod
	for number := range int32(4) {
		blockers = append(blockers, tr.pod(fmt.Sprint("blocker", number), "", on("a"), port(80+number)))
	}
	tr.begin("--bind-timeout", "3s")
	whole := tr.job("whole", 2, "cpu=1", port(80))
	tr.job("labelled", 2, "cpu=1", port(81), inGroup("labelled", "2"))
	tr.statefulSet("store", 2, appsv1.ParallelPodManagement, "cpu=1", port(82), inGroup("store", "2"))
	bare := []*corev1.Pod{tr.submit("bare1", "cpu=1", port(83), inGroup("bare", "2")), tr.submit("bare2", "cpu=1", port(83), inGroup("bare", "2"))}
	workloads := []string{"whole", "labelled", "store"}
	for _, count := range []int{1, 0} {
		for _, name := range workloads {
			tr.awaitRunning(name, count)
		}
	}
	tr.awaitEvent(whole, "HalfStarted", "queues again")
	tr.awaitEvent(bare[0], "HalfStarted", "left as it is")
	tr.remove(blockers...)
	for _, name := range workloads {
		tr.awaitRunning(name, 2)
	}
	tr.awaitBound(bare...)
	if failed := tr.currentJob("whole").Status.Failed; failed > 0 {
		t.Errorf("the Job counts %d failures", failed)
	}
}
