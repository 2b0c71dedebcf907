package kubetest

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// Resources reads amounts such as "cpu=8 memory=32Gi nvidia.com/gpu=4". It panics on a malformed one.
func Resources(amounts string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for field := range strings.FieldsSeq(amounts) {
		name, amount, _ := strings.Cut(field, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

// Node describes a ready node with the given Resources, and 110 pod slots unless they say otherwise.
func Node(name, allocatable string) *corev1.Node {
	amounts := Resources("pods=110 " + allocatable)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Capacity: amounts, Allocatable: amounts.DeepCopy(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// Pod describes a pod of one container that requests the given Resources.
func Pod(namespace, name, requests string) *corev1.Pod {
	needs := corev1.ResourceRequirements{Requests: Resources(requests), Limits: corev1.ResourceList{}}
	for name, amount := range needs.Requests {
		if strings.Contains(string(name), "/") { // an extended resource must have a limit too
			needs.Limits[name] = amount
		}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none", Resources: needs}}},
	}
}

// GatedPod is a Pod with usher's gate.
func GatedPod(namespace, name, requests string) *corev1.Pod {
	pod := Pod(namespace, name, requests)
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: names.Gate}}
	return pod
}

// Job describes a Job that runs so many pods at once, each to completion and with the given Resources.
func Job(namespace, name string, pods int32, requests string) *batchv1.Job {
	spec := Pod(namespace, name, requests).Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       batchv1.JobSpec{Parallelism: &pods, Completions: new(pods), Template: corev1.PodTemplateSpec{Spec: spec}},
	}
}
