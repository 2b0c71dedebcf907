package webhook

import (
	"encoding/json"
	"maps"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// reviewJob suspends a Job that is about to start: one that is created so, or that its owner resumes.
// The label tells it from a Job that its owner has suspended.
func (o Options) reviewJob(request admission.Request) admission.Response {
	var job, before batchv1.Job
	if json.Unmarshal(request.Object.Raw, &job) != nil || isSuspended(&job) || !names.CanAdmitWhole(&job, o.Kueue) {
		return admission.Allowed("")
	}
	if request.Operation == admissionv1.Update {
		if json.Unmarshal(request.OldObject.Raw, &before) != nil || !isSuspended(&before) || job.DeletionTimestamp != nil {
			return admission.Allowed("")
		}
		state := job.Labels[names.JobState]
		byUsher := before.Labels[names.JobState] == names.JobWaiting && (state == names.JobAdmitted || state == names.JobReleased)
		// Kueue can be set to manage Jobs that name no queue.
		if byUsher || strings.HasSuffix(request.UserInfo.Username, "kueue-controller-manager") {
			return admission.Allowed("")
		}
	}
	labels := map[string]string{}
	maps.Copy(labels, job.Labels)
	labels[names.JobState] = names.JobWaiting
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec/suspend", true), jsonpatch.NewOperation("add", "/metadata/labels", labels))
}

func isSuspended(job *batchv1.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }
