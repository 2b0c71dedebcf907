package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A service's pod that takes the place of another is no new demand, so it does not queue. When a pod of a Deployment or
// a StatefulSet ends, a vacancy keeps its room, until one of theirs is bound or it is clear that none is coming.

const (
	// A vacancy lasts for vacancyTime, and while a replacement is unbound, for kube-scheduler's longest back-off more.
	vacancyTime, longestSchedulerBackoff = 5 * time.Second, 10 * time.Second
)

// A lineage is a Deployment or a StatefulSet. The zero one is none.
type lineage struct{ namespace, kind, name string }

// readLineage returns a pod's lineage, and which version of the template it has.
func readLineage(full *corev1.Pod, owner *metav1.OwnerReference) (of lineage, revision string) {
	switch {
	case owner == nil:
	case owner.Kind == "ReplicaSet":
		revision = full.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	case owner.Kind == "StatefulSet":
		revision = full.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	if revision == "" {
		return of, ""
	}
	return lineage{full.Namespace, owner.Kind, strings.TrimSuffix(owner.Name, "-"+revision)}, revision
}

// keepVacancy is for a pod that has just given up its node. A vacancy is a bound pod of no revision.
func (ctl *controller) keepVacancy(m *member, was *pod) {
	n := ctl.classes.nodes[was.node]
	if ctl.shadow || was.revision == "" || was.finished || m.takenBack || n == nil || ctl.isOutranked(was, n) {
		return
	}
	vacancy := &pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: was.Namespace, Name: "vacancy:" + was.Name, UID: was.UID + "-vacancy", CreationTimestamp: metav1.Now()},
		shape:      was.shape, node: was.node, priority: was.priority, lineage: was.lineage,
	}
	ctl.setPod(vacancy)
	ctl.vacancies[was.lineage] = append(ctl.vacancies[was.lineage], ctl.members[vacancy.UID])
}

func (p *pod) isVacancy() bool { return p.revision == "" && p.lineage != lineage{} }

// isOutranked reports whether something of a higher priority waits that could use the node.
func (ctl *controller) isOutranked(p *pod, n *node) bool {
	for c := range ctl.waiting {
		if m := c.asker(); m != nil && m.priority > p.priority && m.asked.constraint.accepts(n.Name, n.Labels, n.taints) {
			return true
		}
	}
	return false
}

// fillVacancy is for a pod that has just been bound. It takes the one on its own node, or else the oldest.
func (ctl *controller) fillVacancy(p *pod) {
	if all := ctl.vacancies[p.lineage]; len(all) > 0 && !p.isVacancy() {
		ctl.endVacancy(all[max(slices.IndexFunc(all, func(v *member) bool { return v.node == p.node }), 0)])
	}
}

func (ctl *controller) endVacancy(v *member) {
	ctl.vacancies[v.lineage] = slices.DeleteFunc(ctl.vacancies[v.lineage], func(other *member) bool { return other == v })
	if len(ctl.vacancies[v.lineage]) == 0 {
		delete(ctl.vacancies, v.lineage)
	}
	ctl.removePod(v.pod)
	ctl.reviewer.stirred = true
}

// expireVacancy returns when to look again, or the zero time once it has ended.
func (ctl *controller) expireVacancy(v *member) time.Time {
	deadline := cmp.Or(v.awaitedUntil, v.CreationTimestamp.Add(vacancyTime))
	if time.Now().Before(deadline) {
		return deadline
	}
	ctl.endVacancy(v)
	return time.Time{}
}

// replaces reports whether so many pods like m would take the place of a vacancy, or of pods of another revision.
func (s *census) replaces(m *member, copies int) bool {
	places := -s.replacements[m.lineage]
	for revision, running := range s.revisions[m.lineage] {
		if revision != m.revision {
			places += running
		}
	}
	return places >= copies
}
