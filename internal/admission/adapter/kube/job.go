package kube

import (
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// A job is all that the cache keeps of a Job. It is never changed.
type job struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	group string // of its pods
	// done counts the completions that need no more pods, and left the others. Both are 0 if the Job states none.
	parallelism, done, left int
}

// DeepCopyObject is for runtime.Object.
func (j *job) DeepCopyObject() runtime.Object { return j }

func readJob(full *batchv1.Job) *job {
	j := &job{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion},
		group:      full.Spec.Template.Labels[names.Group],
	}
	if full.Spec.Parallelism == nil || full.Spec.Completions == nil {
		return j
	}
	j.parallelism, j.done = int(*full.Spec.Parallelism), int(full.Status.Succeeded)
	if failed := full.Status.FailedIndexes; failed != nil {
		j.done += countIndexes(*failed)
	}
	j.left = int(*full.Spec.Completions) - j.done
	return j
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

func (ctl *controller) setJob(j *job, deleted bool) {
	if delete(ctl.jobs, j.UID); !deleted && j.group != "" {
		ctl.jobs[j.UID] = j
	}
	if gr := ctl.groups[groupKey{j.Namespace, j.group}]; gr != nil {
		ctl.touchGroup(gr)
	}
}

// isLastWave reports whether the group is one Job's, which has made all the pods that it still needs.
// A Job that runs fewer at once than the group's size is only a part of it.
func (ctl *controller) isLastWave(gr *group, asking []*member, size int) bool {
	j := ctl.jobs[asking[0].groupOwner]
	if j == nil || j.done == 0 || j.parallelism < size {
		return false
	}
	made := 0
	for m := range gr.members {
		if m.groupOwner == j.UID && !m.finished && !m.terminating && !m.hasOtherGates {
			made++
		}
	}
	return made >= j.left
}
