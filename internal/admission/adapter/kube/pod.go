package kube

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A pod is all that the cache keeps of one. It is never changed.
type pod struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	shape                 *shape
	node, pinnedTo, group string
	groupOwner            types.UID // its controller, kept only if it is in a group
	gated, hasOtherGates  bool
	terminating           bool
	succeeded, finished   bool
	wish                  *wish // nil once it has a node
}

// DeepCopyObject is for runtime.Object.
func (p *pod) DeepCopyObject() runtime.Object { return p }

// id names the pod's own request in the ledger.
func (p *pod) id() string {
	const longestName = 150 // with the longest namespace and a UID, within catalog.MaxIDBytes
	return p.Namespace + "/" + p.Name[:min(len(p.Name), longestName)] + "/" + string(p.UID)
}

// where returns the node that the pod is on or is pinned to, or "".
func (p *pod) where() string { return cmp.Or(p.node, p.pinnedTo) }

// A shape is a demand, shared by the pods that have it.
type shape struct {
	key     string
	amounts ledger.Amounts
}

// A wish is what matters of a pod until it has a node.
type wish struct {
	bid
	constraint constraint
	groupSize  string
	// system is true of a pod that the webhook would not gate.
	system, pinnable bool
	unschedulable    string // what kube-scheduler last said
	nominated        string // the node that kube-scheduler keeps for it, as while it preempts
}

// A podReader may be used from any goroutine.
type podReader struct {
	config *config.Kube
	mutex  sync.Mutex
	shapes map[string]*shape
}

func newPodReader(c *config.Kube) *podReader {
	return &podReader{config: c, shapes: map[string]*shape{}}
}

func (r *podReader) read(full *corev1.Pod) *pod {
	gates, phase := full.Spec.SchedulingGates, full.Status.Phase
	p := &pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion, CreationTimestamp: full.CreationTimestamp,
		},
		shape: r.shapeOf(full), node: full.Spec.NodeName, group: full.Labels[names.Group],
		gated:         names.IsGated(full),
		hasOtherGates: slices.ContainsFunc(gates, func(g corev1.PodSchedulingGate) bool { return g.Name != names.Gate }),
		terminating:   full.DeletionTimestamp != nil,
		succeeded:     phase == corev1.PodSucceeded, finished: phase == corev1.PodSucceeded || phase == corev1.PodFailed,
	}
	owner := metav1.GetControllerOfNoCopy(full)
	if owner != nil && p.group != "" {
		p.groupOwner = owner.UID
	}
	if p.node != "" {
		return p
	}
	p.wish = &wish{
		bid: readBid(r.config, full, p.shape.amounts), constraint: readConstraint(&full.Spec), groupSize: full.Annotations[names.GroupSize],
		system: names.IsSystemPod(full), pinnable: owner != nil && isModelled(&full.Spec), nominated: full.Status.NominatedNodeName,
	}
	// Anyone who may edit a pod can forge these annotations, so the affinity, which is fixed once the gate is off, must agree.
	if to := full.Annotations[names.Pinned]; owner != nil && !p.gated && full.Annotations[names.PinnedUID] == string(full.UID) && p.wish.constraint.isPinnedTo(to) {
		p.pinnedTo = to
	}
	for _, c := range full.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			p.wish.unschedulable = c.Message
		}
	}
	return p
}

func (r *podReader) shapeOf(full *corev1.Pod) *shape {
	const mostShared = 16_384
	amounts := amountsOf(resourcehelper.PodRequests(full, resourcehelper.PodResourcesOptions{
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}), units.Up)
	amounts[string(corev1.ResourcePods)] = cluster.Unit
	key := keyOf(amounts)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.shapes[key] == nil {
		if len(r.shapes) >= mostShared {
			clear(r.shapes)
		}
		r.shapes[key] = &shape{key, amounts}
	}
	return r.shapes[key]
}

func keyOf(amounts ledger.Amounts) string { return fmt.Sprint(amounts) } // maps print in the order of their keys

// isModelled reports whether usher knows all that could keep a pod off a node. Another scheduler, or a
// gang of kube-scheduler's own, may hold a pod back on purpose.
func isModelled(spec *corev1.PodSpec) bool {
	hasHostPort := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}
	isAttached := func(v corev1.Volume) bool {
		return v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.HostPath == nil && v.Image == nil
	}
	affinity := spec.Affinity
	return cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName && spec.SchedulingGroup == nil &&
		(affinity == nil || affinity.PodAffinity == nil && affinity.PodAntiAffinity == nil) &&
		len(spec.TopologySpreadConstraints) == 0 && len(spec.ResourceClaims) == 0 && !slices.ContainsFunc(spec.Volumes, isAttached) &&
		!slices.ContainsFunc(spec.Containers, hasHostPort) && !slices.ContainsFunc(spec.InitContainers, hasHostPort)
}
