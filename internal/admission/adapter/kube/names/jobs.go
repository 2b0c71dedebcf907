package names

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobState is the label of a Job that usher has suspended. usher resumes no Job but one that is JobWaiting.
const JobState = "usher/job"

// The values of JobState.
const (
	JobWaiting  = "waiting"
	JobAdmitted = "admitted"
	JobReleased = "released" // it was resumed without an admission, so its pods are decided one by one
)

// Annotations of a Job.
const (
	Whole     = "usher/whole"      // its owner sets it to false to have its pods decided one by one
	TakenBack = "usher/taken-back" // how often usher has suspended it again
)

// CanAdmitWhole reports whether a Job is one for usher to suspend and resume.
func CanAdmitWhole(job *batchv1.Job) bool {
	template := &job.Spec.Template
	parallelism := 1
	if job.Spec.Parallelism != nil {
		parallelism = int(*job.Spec.Parallelism)
	}
	whole := strings.ToLower(strings.TrimSpace(cmp.Or(job.Annotations[Whole], template.Annotations[Whole])))
	// A group of another size has members elsewhere, or is admitted in waves.
	isOwnGroup := template.Labels[Group] == "" || strings.TrimSpace(template.Annotations[GroupSize]) == strconv.Itoa(parallelism)
	return parallelism > 0 && isOwnGroup && !slices.Contains([]string{"false", "no", "off", "0"}, whole) &&
		template.Spec.NodeName == "" && !isSystemClass(template.Spec.PriorityClassName) && !isManagedElsewhere(job)
}

// isManagedElsewhere reports whether another controller, such as Kueue or JobSet, says when a Job is suspended.
func isManagedElsewhere(job *batchv1.Job) bool {
	owner, manager := metav1.GetControllerOfNoCopy(job), job.Spec.ManagedBy
	return owner != nil && owner.Kind != "CronJob" || manager != nil && *manager != batchv1.JobControllerName || IsKueueJob(job)
}

const kueuePrefix = "kueue.x-k8s.io/"

// IsKueueJob reports whether Kueue manages a Job.
func IsKueueJob(job *batchv1.Job) bool {
	return hasKueueMark(&job.ObjectMeta) || hasKueueMark(&job.Spec.Template.ObjectMeta)
}

// IsKueuePod reports whether Kueue manages a pod, or the workload that it belongs to.
func IsKueuePod(pod *corev1.Pod) bool {
	return hasKueueMark(&pod.ObjectMeta) ||
		slices.ContainsFunc(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return strings.HasPrefix(g.Name, kueuePrefix) })
}

// hasKueueMark finds the queue's name, or what Kueue writes on the pods of a workload that it has admitted.
func hasKueueMark(object *metav1.ObjectMeta) bool {
	for _, marks := range []map[string]string{object.Labels, object.Annotations} {
		for key := range marks {
			if strings.HasPrefix(key, kueuePrefix) {
				return true
			}
		}
	}
	return false
}
