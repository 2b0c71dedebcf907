package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/kubelist"
)

// drawPod returns a pod with init containers, sidecars, totals of its own, overhead and a resize, or without.
func drawPod(random *rand.Rand) *corev1.Pod {
	sometimes := func() bool { return random.IntN(3) == 0 }
	list := func(names ...corev1.ResourceName) corev1.ResourceList {
		drawn := corev1.ResourceList{}
		for _, name := range names {
			if !sometimes() {
				drawn[name] = resource.MustParse(fmt.Sprint(1+random.IntN(8), map[corev1.ResourceName]string{"memory": "Gi"}[name]))
			}
		}
		return drawn
	}
	all, pod := []corev1.ResourceName{"cpu", "memory", "example.com/fpga"}, &corev1.Pod{}
	for i := range 1 + random.IntN(5) {
		c := corev1.Container{Name: fmt.Sprint("c", i), Resources: corev1.ResourceRequirements{Requests: list(all...)}}
		containers, statuses := &pod.Spec.Containers, &pod.Status.ContainerStatuses
		if i > 0 && !sometimes() {
			containers, statuses = &pod.Spec.InitContainers, &pod.Status.InitContainerStatuses
			if sometimes() {
				c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
		}
		status := corev1.ContainerStatus{Name: c.Name}
		if sometimes() {
			status.AllocatedResources = list(all...)
		}
		if sometimes() {
			status.Resources = &corev1.ResourceRequirements{Requests: list(all...)}
		}
		*containers, *statuses = append(*containers, c), append(*statuses, status)
	}
	if sometimes() {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: list("cpu", "memory")}
	}
	if inForce := list(all...); sometimes() && len(inForce) > 0 {
		pod.Status.Resources, pod.Status.AllocatedResources = &corev1.ResourceRequirements{Requests: inForce}, list(all...)
	}
	if sometimes() {
		pod.Spec.Overhead = list("cpu", "memory")
	}
	if sometimes() {
		reason := []string{corev1.PodReasonInfeasible, corev1.PodReasonDeferred}[random.IntN(2)]
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: reason}}
	}
	return pod
}

// A backtest reads pods without Kubernetes' own code, and must size them as the live controller does.
func TestAListedPodNeedsWhatALiveOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		text, err := json.Marshal(drawPod(random))
		if err != nil {
			t.Fatal(err)
		}
		var live corev1.Pod
		var listed kubelist.Pod
		if json.Unmarshal(text, &live) != nil || json.Unmarshal(text, &listed) != nil {
			t.Fatalf("cannot read %s", text)
		}
		got, err := listed.Requests()
		if err != nil {
			t.Fatal(err)
		}
		got[kubelist.PodSlots] = cluster.Unit
		maps.DeleteFunc(got, func(_ string, amount cluster.Amount) bool { return amount == 0 })
		if want := newPodReader(&config.Kube{}).read(&live).shape.key; keyOf(got) != want {
			t.Fatalf("got %s, want %s, for %s", keyOf(got), want, text)
		}
	}
}
