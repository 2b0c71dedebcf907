package kueue

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
)

// Controller is usher's name to Kueue, in a job's admission gate and as the controller of an AdmissionCheck.
const Controller = "usher/admission"

// Annotations that usher writes on a waiting Workload.
const (
	ExpectedStart = "usher/expected-start"
	LatestStart   = "usher/latest-start"
	WaitingFor    = "usher/waiting-for"
	// OwnBoost repeats the boost that usher has set, to tell it from one that somebody else has.
	OwnBoost = "usher/boost"
)

// A workload is what usher keeps of a Workload. It never changes.
type workload struct {
	metav1.ObjectMeta
	owner *metav1.OwnerReference // the job that it stands for, or nil

	gates        []string
	ownBoost     int64
	foreignBoost int64
	notes        notes

	// over is true once it has finished, or is deactivated and holds no quota. The rest is then left out.
	over bool

	localQueue      string
	priority        int64
	podSets         []podSet
	deadlineSeconds int64
	// endless is true if its pods are restarted whenever they end.
	endless bool

	// tried is true once Kueue has tried to admit it, and found that it could not.
	tried bool
	// requeueAt is the end of its back-off after an eviction.
	requeueAt time.Time
	checks    []checkState
	// evictedAt is the place of the condition Evicted while that is true, and otherwise -1.
	evictedAt int

	// These are set while it holds quota.
	clusterQueue string
	uses         map[plan.Key]float64
	reservedAt   time.Time
	admitted     bool // all its checks have passed too
}

// notes are usher's own annotations, as they stand. One that is not there is "".
type notes struct{ boost, expectedStart, latestStart, waitingFor string }

type podSet struct {
	// pod has the metadata and the constraints of the template, and no containers.
	pod *corev1.Pod
	// least is what the fewest pods with which it can start ask for, and most what all of them do.
	least, most map[string]float64
}

func readWorkload(o *workloadObject) *workload {
	said, status := o.Annotations, &o.Status
	w := &workload{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: o.Name, UID: o.UID, ResourceVersion: o.ResourceVersion,
			CreationTimestamp: o.CreationTimestamp, Generation: o.Generation,
		},
		owner: metav1.GetControllerOf(o), gates: gatesOf(said), checks: status.AdmissionChecks,
		notes: notes{said[OwnBoost], said[ExpectedStart], said[LatestStart], said[WaitingFor]},
	}
	w.evictedAt = slices.IndexFunc(status.Conditions, func(c metav1.Condition) bool {
		return c.Type == "Evicted" && c.Status == metav1.ConditionTrue
	})
	if w.owner == nil && len(o.OwnerReferences) > 0 { // as for a group of pods
		w.owner = &o.OwnerReferences[0]
	}
	boost, _ := strconv.ParseInt(said[boostAnnotation], 10, 32) // Kueue too takes a malformed one as 0
	if said[OwnBoost] == said[boostAnnotation] {
		w.ownBoost = boost
	} else {
		w.foreignBoost = boost
	}
	reserved := meta.FindStatusCondition(status.Conditions, "QuotaReserved")
	holdsQuota := reserved != nil && reserved.Status == metav1.ConditionTrue && status.Admission != nil
	w.over = meta.IsStatusConditionTrue(status.Conditions, "Finished") || !holdsQuota && o.Spec.Active != nil && !*o.Spec.Active
	if w.over {
		return w
	}

	w.localQueue, w.priority, w.deadlineSeconds = o.Spec.QueueName, int64(o.Spec.Priority), o.Spec.MaximumExecutionTimeSeconds
	w.requeueAt = status.RequeueState.RequeueAt.Time
	w.tried = reserved != nil && reserved.Reason == "Pending" && !strings.HasPrefix(reserved.Message, "AdmissionGatedBy cleared")
	left := map[string]int64{} // the pods of each set that have yet to succeed
	for _, set := range o.Spec.PodSets {
		left[set.Name] = set.Count
	}
	for _, reclaimable := range status.ReclaimablePods {
		left[reclaimable.Name] = max(0, left[reclaimable.Name]-reclaimable.Count)
	}
	for i := range o.Spec.PodSets {
		set := &o.Spec.PodSets[i]
		w.podSets = append(w.podSets, readPodSet(o.Namespace, set, left[set.Name]))
		w.endless = w.endless || set.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways || set.Template.Spec.RestartPolicy == ""
	}
	if holdsQuota {
		w.clusterQueue, w.uses = status.Admission.ClusterQueue, usesOf(status.Admission.PodSetAssignments, left)
		w.reservedAt, w.admitted = reserved.LastTransitionTime.Time, meta.IsStatusConditionTrue(status.Conditions, "Admitted")
	}
	return w
}

func readPodSet(namespace string, set *podSetSpec, count int64) podSet {
	spec := set.Template.Spec.DeepCopy()
	// The API server gives a pod its limits as requests, but not a template.
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			asked, resources := corev1.ResourceList{}, &containers[i].Resources
			maps.Copy(asked, resources.Limits)
			maps.Copy(asked, resources.Requests)
			resources.Requests = asked
		}
	}
	each := resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	each[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	fewest := min(count, *cmp.Or(set.MinCount, &count))
	kept := podSet{least: map[string]float64{}, most: map[string]float64{}, pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: set.Template.Labels, Annotations: ownersAnnotations(set.Template.Annotations)},
		Spec: corev1.PodSpec{
			NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			PriorityClassName: spec.PriorityClassName, ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
		},
	}}
	for name, quantity := range each {
		if amount := amountOf(string(name), &quantity); amount > 0 {
			kept.least[string(name)], kept.most[string(name)] = amount*float64(fewest), amount*float64(count)
		}
	}
	return kept
}

// usesOf leaves out the pods that have succeeded, whose quota Kueue has taken back.
func usesOf(assignments []podSetAssignment, left map[string]int64) map[plan.Key]float64 {
	uses := map[plan.Key]float64{}
	for _, set := range assignments {
		for name, quantity := range set.ResourceUsage {
			amount := amountOf(string(name), &quantity)
			if pods := left[set.Name]; pods < set.Count {
				amount = amount / float64(set.Count) * float64(pods)
			}
			uses[plan.Key{Flavor: set.Flavors[string(name)], Resource: string(name)}] += amount
		}
	}
	return uses
}

// amountOf counts as Kueue does: CPU in thousandths and all else in whole units, rounded up.
func amountOf(name string, quantity *resource.Quantity) float64 {
	const exactUpTo = 1e15
	perUnit, scale := 1.0, resource.Scale(0)
	if name == string(corev1.ResourceCPU) {
		perUnit, scale = 1000, resource.Milli
	}
	if roughly := quantity.AsApproximateFloat64() * perUnit; roughly > exactUpTo {
		return min(roughly, 1<<63)
	}
	return float64(max(0, quantity.ScaledValue(scale)))
}

// ownersAnnotations returns those by which a job's owner talks to usher, or nil.
func ownersAnnotations(all map[string]string) (kept map[string]string) {
	for _, key := range []string{names.Type, names.Lifetime, names.Price} {
		if value, has := all[key]; has {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// gatesOf returns the admission gates that a job or a Workload has.
func gatesOf(annotations map[string]string) (gates []string) {
	for gate := range strings.SplitSeq(annotations[gateAnnotation], ",") {
		if gate = strings.TrimSpace(gate); gate != "" {
			gates = append(gates, gate)
		}
	}
	return gates
}

// id is NAMESPACE/NAME/UID, with the name cut to fit the service's limit.
func (w *workload) id() string {
	const longestName = 150
	return w.Namespace + "/" + w.Name[:min(len(w.Name), longestName)] + "/" + string(w.UID)
}

func (w *workload) isGated() bool { return slices.Contains(w.gates, Controller) }

func (w *workload) hasOtherGates() bool {
	return slices.ContainsFunc(w.gates, func(gate string) bool { return gate != Controller })
}

func (w *workload) holdsQuota() bool { return w.uses != nil }

// isEvicted is true from its eviction until it holds quota anew.
func (w *workload) isEvicted() bool { return w.evictedAt >= 0 }

// checksIn returns the places of those of the named checks that are in a state.
func (w *workload) checksIn(state string, named map[string]bool) (places []int) {
	for i, check := range w.checks {
		if named[check.Name] && check.State == state {
			places = append(places, i)
		}
	}
	return places
}
