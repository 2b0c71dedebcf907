package names

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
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
func CanAdmitWhole(job *batchv1.Job, kueue *Kueue) bool {
	template := &job.Spec.Template
	parallelism := 1
	if job.Spec.Parallelism != nil {
		parallelism = int(*job.Spec.Parallelism)
	}
	whole := strings.ToLower(strings.TrimSpace(cmp.Or(job.Annotations[Whole], template.Annotations[Whole])))
	// A group of another size has members elsewhere, or is admitted in waves.
	isOwnGroup := template.Labels[Group] == "" || strings.TrimSpace(template.Annotations[GroupSize]) == strconv.Itoa(parallelism)
	return parallelism > 0 && isOwnGroup && !slices.Contains([]string{"false", "no", "off", "0"}, whole) &&
		template.Spec.NodeName == "" && !isSystemClass(template.Spec.PriorityClassName) && !isManagedElsewhere(job) && !kueue.ManagesJob(job)
}

// isManagedElsewhere reports whether another controller, such as JobSet, says when a Job is suspended.
func isManagedElsewhere(job *batchv1.Job) bool {
	owner, manager := metav1.GetControllerOfNoCopy(job), job.Spec.ManagedBy
	return owner != nil && owner.Kind != "CronJob" || manager != nil && *manager != batchv1.JobControllerName
}
