package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A node is all that the cache keeps of one. It is never changed.
type node struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	allocatable ledger.Amounts
	// withoutDevices is the allocatable of a node to which those of its ResourceSlices have been added.
	withoutDevices ledger.Amounts
	taints         []corev1.Taint // those that keep pods off, in order
	open           bool
}

// DeepCopyObject is for runtime.Object.
func (n *node) DeepCopyObject() runtime.Object { return n }

// closingTaints come and go with a node's health or its removal, so they close it rather than change its class.
// The autoscaler's has the time as its value, and would make a class for each node.
var closingTaints = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, "ToBeDeletedByClusterAutoscaler"}

func readNode(full *corev1.Node) *node {
	n := &node{
		ObjectMeta:  metav1.ObjectMeta{Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion, Labels: full.Labels},
		allocatable: capacityOf(full.Status.Allocatable),
		open: !full.Spec.Unschedulable && !slices.ContainsFunc(full.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		}),
	}
	for _, taint := range full.Spec.Taints {
		switch {
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
		case slices.Contains(closingTaints, taint.Key):
			n.open = false
		default:
			n.taints = append(n.taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	slices.SortFunc(n.taints, func(a, b corev1.Taint) int { return strings.Compare(a.ToString(), b.ToString()) })
	return n
}

// traits yields all that a constraint could find in the node.
func (n *node) traits(yield func(trait) bool) {
	for key, value := range n.Labels {
		if !yield(trait{hasValue, key, value}) || !yield(trait{kind: hasKey, key: key}) || !yield(trait{kind: anyValue, key: key}) {
			return
		}
	}
	yield(trait{kind: hasName, value: n.Name})
}

// capacityOf allows for each pod's demand being rounded up, where the node's own size is not exact in usher's units.
// Pods that fill it to the byte then fit.
func capacityOf(allocatable corev1.ResourceList) ledger.Amounts {
	const mostPods = 1024
	capacity := amountsOf(allocatable, units.Down)
	pods := min(max(capacity[podSlots]/cluster.Unit, 1), mostPods)
	for name, up := range amountsOf(allocatable, units.Up) {
		if up > capacity[name] {
			capacity[name] = min(capacity[name]+pods, cluster.MaxAmount)
		}
	}
	return capacity
}

// amountsOf returns those above zero, in usher's units. One beyond usher's limit counts as that.
func amountsOf(list corev1.ResourceList, rounding units.Rounding) ledger.Amounts {
	const beyondAnyLimit = 1e18
	amounts := make(ledger.Amounts, len(list))
	for name, quantity := range list {
		if quantity.Sign() <= 0 || strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
			continue
		}
		amount := cluster.MaxAmount
		if quantity.AsApproximateFloat64() < beyondAnyLimit {
			if exact, err := units.Quantity(string(name), quantity.AsDec().String(), rounding); err == nil {
				amount = exact
			}
		}
		amounts[string(name)] = amount
	}
	return amounts
}
