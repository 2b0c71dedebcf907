package kueue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/core/cluster"
	demand "github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A request is a Workload as the service has it: one copy, which asks for what all its pods do.
type request struct {
	order       catalog.Order // it never changes
	isSubmitted bool          // only the loop uses it
}

func (f *follower) requestOf(w *workload, q *queue) *request {
	total, pod := map[string]float64{}, &corev1.Pod{}
	for _, set := range slices.Backward(w.podSets) {
		pod = set.pod
		for name, amount := range set.most {
			if _, hasQuota := q.cohort.capacity[name]; hasQuota {
				total[name] += amount
			}
		}
	}
	name, deadlineSeconds := w.Name, w.deadlineSeconds
	if w.owner != nil {
		name = w.owner.Name
	}
	// Kueue copies neither a Job's annotations nor its deadline.
	if j := f.caches.jobs.find(w.Namespace + "/" + name); j != nil && w.owner != nil && j.UID == w.owner.UID {
		said := map[string]string{}
		maps.Copy(said, pod.Annotations)
		maps.Copy(said, j.Annotations)
		pod = pod.DeepCopy()
		pod.Annotations, deadlineSeconds = said, cmp.Or(deadlineSeconds, j.Spec.ActiveDeadlineSeconds)
		name = cmp.Or(j.GenerateName, cmp.Or(metav1.GetControllerOf(j), w.owner).Name)
	}
	deadlineSeconds = cmp.Or(deadlineSeconds, *cmp.Or(pod.Spec.ActiveDeadlineSeconds, new(int64)))

	order, ignored := kube.OrderOf(f.Config, pod, f.amountsOf(total, units.Up))
	if len(ignored) > 0 && f.complaints.TryAccept() {
		f.log.Warn(strings.Join(ignored, "; "), "workload", w.Namespace+"/"+w.Name)
	}
	// Tenants cannot use up the service's types: a type that the operator has not listed only says which jobs are alike.
	order.JobName = name
	if order.Type != "" && !slices.ContainsFunc(f.Config.Types, func(t demand.Type) bool { return t.Name() == order.Type }) {
		order.JobName, order.Type = order.Type, ""
	}
	order.Customer, order.User, order.Selector = w.Namespace, w.localQueue, q.cohort.name
	order.Patience, order.PriorityTier, order.Evictable = cluster.Forever, new(int32(w.priority)), new(false)
	deadline := cluster.Millis(min(max(0, deadlineSeconds), int64(units.MaxTime/cluster.Second))) * cluster.Second
	order.DeclaredLifetime = cmp.Or(order.DeclaredLifetime, deadline)
	return &request{order: order}
}

// amountsOf converts from Kueue's units to the service's, and leaves out what that does not count.
func (f *follower) amountsOf(amounts map[string]float64, rounding units.Rounding) ledger.Amounts {
	list := corev1.ResourceList{}
	for _, name := range f.resources {
		scale := resource.Scale(0)
		if name == string(corev1.ResourceCPU) {
			scale = resource.Milli
		}
		list[corev1.ResourceName(name)] = *resource.NewScaledQuantity(int64(min(amounts[name], 1<<62)), scale)
	}
	return kube.AmountsOf(list, rounding)
}
