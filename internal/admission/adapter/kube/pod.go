package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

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
	boundAt               time.Time
	priority              int32
	owner                 types.UID // its controller
	lineage               lineage
	revision              string
	// ofNode is true of a pod that stays as long as its node; replaceable, of one whose owner makes another at no cost.
	ofNode, replaceable  bool
	gated, hasOtherGates bool
	terminating          bool
	declaresEnd          bool // only once it has a node
	succeeded, finished  bool
	wish                 *wish // nil once it has a node
	references           *references
	job                  *job // only of a Job's stand-in
}

// DeepCopyObject is for runtime.Object.
func (p *pod) DeepCopyObject() runtime.Object { return p }

// id names the pod's own request in the ledger.
func (p *pod) id() string {
	const longestName = 150 // with the longest namespace and a UID, within catalog.MaxIDBytes
	if p.job != nil {
		return fmt.Sprintf("%s/job:%s/%s/%d", p.Namespace, p.Name, p.UID, p.job.takenBack)
	}
	return p.Namespace + "/" + p.Name[:min(len(p.Name), longestName)] + "/" + string(p.UID)
}

// where returns the node that the pod is on or is pinned to, or "".
func (p *pod) where() string { return cmp.Or(p.node, p.pinnedTo) }

// A shape is a demand, shared by the pods that have it.
type shape struct {
	key     string
	amounts ledger.Amounts
}

func (s *shape) hasDevices() bool {
	for name := range s.amounts {
		if strings.Contains(name, "/") {
			return true
		}
	}
	return false
}

// A wish is what matters of a pod until it has a node.
type wish struct {
	bid
	constraint constraint
	groupSize  string
	// system is true of a pod that the webhook would not gate.
	system, pinnable, modelled bool
	kueue, preempts            bool
	// hasPreferences is true of a pod that says where it would rather run.
	hasPreferences bool
	unschedulable  string // what kube-scheduler last said
	nominated      string // the node that kube-scheduler keeps for it, as while it preempts
}

// A podReader may be used from any goroutine.
type podReader struct {
	config *config.Kube
	kueue  *names.Kueue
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
	if owner != nil {
		p.owner, p.replaceable = owner.UID, slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, owner.Kind)
	}
	p.priority, p.ofNode, p.references = schedulinghelper.PodPriority(full), names.BelongsToNode(full), readReferences(full)
	p.lineage, p.revision = readLineage(full, owner)
	var scheduled corev1.PodCondition
	if i := slices.IndexFunc(full.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled }); i >= 0 {
		scheduled = full.Status.Conditions[i]
	}
	if p.node != "" {
		p.boundAt = cmp.Or(scheduled.LastTransitionTime, full.CreationTimestamp).Time
		p.declaresEnd = full.Annotations[names.Lifetime] != "" || full.Spec.ActiveDeadlineSeconds != nil
		return p
	}
	p.wish = &wish{
		bid: readBid(r.config, full, p.shape.amounts), constraint: readConstraint(&full.Spec), groupSize: full.Annotations[names.GroupSize],
		system: names.IsSystemPod(full), modelled: isModelled(&full.Spec), nominated: full.Status.NominatedNodeName,
		kueue: r.kueue.ManagesPod(full), preempts: preempts(full.Spec.PreemptionPolicy), hasPreferences: hasPreferences(&full.Spec),
	}
	p.wish.pinnable = owner != nil && p.wish.modelled
	if p.wish.kueue {
		p.group = ""
	}
	// Anyone who may edit a pod can forge these annotations, so the affinity, which is fixed once the gate is off, must agree.
	if to := full.Annotations[names.Pinned]; owner != nil && !p.gated && full.Annotations[names.PinnedUID] == string(full.UID) && p.wish.constraint.isPinnedTo(to) {
		p.pinnedTo = to
	}
	if scheduled.Reason == corev1.PodReasonUnschedulable {
		p.wish.unschedulable = scheduled.Message
	}
	return p
}

func hasPreferences(spec *corev1.PodSpec) bool {
	a := spec.Affinity
	return len(spec.TopologySpreadConstraints) > 0 || a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil ||
		a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0)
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
