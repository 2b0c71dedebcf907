package names

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrGateIsBack says that a write which removed the gate was accepted, and yet the pod still has it.
var ErrGateIsBack = errors.New("a mutating webhook or policy put the gate " + Gate + " back; have it act only on CREATE")

// IsGated reports whether a pod has usher's gate.
func IsGated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: Gate})
}

// IsSystemNamespace reports whether a namespace has the prefix that Kubernetes reserves for its own.
func IsSystemNamespace(name string) bool { return strings.HasPrefix(name, "kube-") }

// IsSystemPod reports whether a pod is one that the cluster cannot do without, and so is never gated.
func IsSystemPod(pod *corev1.Pod) bool {
	return BelongsToNode(pod) || isSystemClass(pod.Spec.PriorityClassName)
}

func isSystemClass(priorityClass string) bool { return strings.HasPrefix(priorityClass, "system-") }

// BelongsToNode reports whether a pod stays for as long as its node does: a DaemonSet's, or a static one.
func BelongsToNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	daemon := slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
	return mirror || daemon
}
