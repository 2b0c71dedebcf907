package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
)

// A job is all that the cache keeps of a Job. It is never changed.
type job struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	group  string // of its pods
	series string // the name that it shares with its other runs
	// done counts the completions that need no more pods, and left the others.
	parallelism, done, left int
	hasRun                  bool // one of its pods has ended
	takenBack               int

	kueue, canAdmitWhole bool
	isHeld               bool // it is suspended for usher to admit

	// standIn is one of its pods as the template has it, under the Job's name. It is gated while the Job waits, and is
	// nil unless the Job waits or runs by usher's admission.
	standIn  *pod
	quotaUse quotaAmounts // of each pod
}

// DeepCopyObject is for runtime.Object.
func (j *job) DeepCopyObject() runtime.Object { return j }

// width returns how many pods the Job wants at once.
func (j *job) width() int { return max(min(j.parallelism, j.left), 0) }

func (r *podReader) readJob(full *batchv1.Job) *job {
	j := &job{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion},
		group:      full.Spec.Template.Labels[names.Group], series: cmp.Or(full.GenerateName, full.Name),
		parallelism: int(*cmp.Or(full.Spec.Parallelism, new(int32(1)))), hasRun: full.Status.Succeeded+full.Status.Failed > 0,
		kueue: r.kueue.ManagesJob(full), canAdmitWhole: names.CanAdmitWhole(full, r.kueue),
	}
	if owner := metav1.GetControllerOfNoCopy(full); owner != nil {
		j.series = owner.Name
	}
	switch {
	case full.Spec.Completions != nil:
		j.done = int(full.Status.Succeeded) + countIndexes(*cmp.Or(full.Status.FailedIndexes, new("")))
		j.left = int(*full.Spec.Completions) - j.done
	case full.Status.Succeeded == 0: // with no count of completions, the first success ends the need for pods
		j.left = j.parallelism
	}
	if count, err := strconv.ParseUint(full.Annotations[names.TakenBack], 10, 8); err == nil {
		j.takenBack = int(count)
	}
	state, suspended := full.Labels[names.JobState], isTrue(full.Spec.Suspend)
	j.isHeld = state == names.JobWaiting && suspended && j.canAdmitWhole && j.width() > 0
	if !hasEnded(full) && (state == names.JobWaiting || state == names.JobAdmitted && !suspended) {
		r.addStandIn(j, full)
	}
	return j
}

func hasEnded(full *batchv1.Job) bool {
	return full.DeletionTimestamp != nil || slices.ContainsFunc(full.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && c.Type != batchv1.JobSuspended
	})
}

func (r *podReader) addStandIn(j *job, full *batchv1.Job) {
	template := full.Spec.Template.DeepCopy()
	example := &corev1.Pod{ObjectMeta: j.ObjectMeta, Spec: template.Spec}
	example.CreationTimestamp, example.Labels, example.Annotations = full.CreationTimestamp, template.Labels, map[string]string{}
	maps.Copy(example.Annotations, full.Annotations)
	maps.Copy(example.Annotations, template.Annotations)
	example.Spec.NodeName, example.Spec.SchedulingGates = "", nil
	for _, containers := range [][]corev1.Container{example.Spec.InitContainers, example.Spec.Containers} {
		for i := range containers {
			// The API server does this for a pod, but not for a template.
			needs, requests := &containers[i].Resources, corev1.ResourceList{}
			maps.Copy(requests, needs.Limits)
			maps.Copy(requests, needs.Requests)
			needs.Requests = requests
		}
	}
	p := r.read(example)
	p.job, p.group, p.gated = j, "", full.Labels[names.JobState] == names.JobWaiting
	p.references = cmp.Or(p.references, &references{})
	p.references.priorityClass = &example.Spec.PriorityClassName
	if deadline := full.Spec.ActiveDeadlineSeconds; deadline != nil && p.wish.lifetime == 0 {
		p.wish.lifetime = min(cluster.Millis(*deadline), units.MaxTime/cluster.Second) * cluster.Second
	}
	j.standIn, j.quotaUse = p, quotaUseOf(example)
}

// countIndexes counts those of a list such as "1,3-5", whose form the API server has checked.
func countIndexes(list string) (count int) {
	for span := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		count++
		if from, to, isRange := strings.Cut(span, "-"); isRange {
			first, _ := strconv.Atoi(from)
			last, _ := strconv.Atoi(to)
			count += last - first
		}
	}
	return count
}

// isLastWave reports whether the group is one Job's, which has made all the pods that it still needs.
// A Job that runs fewer at once than the group's size is only a part of it.
func (ctl *controller) isLastWave(gr *group, asking []*member, size int) bool {
	j := ctl.jobs[asking[0].owner]
	if j == nil || j.done == 0 || j.parallelism < size {
		return false
	}
	made := 0
	for m := range gr.members {
		if m.owner == j.UID && !m.finished && !m.terminating && !m.hasOtherGates {
			made++
		}
	}
	return made >= j.left
}
