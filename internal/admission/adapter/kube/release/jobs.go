package release

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// findWaitingJobs returns those that usher has suspended.
func findWaitingJobs(ctx context.Context, client kubernetes.Interface, namespace string) (jobs []held, err error) {
	var kueue names.Kueue
	if err := kueue.Look(ctx, client); err != nil {
		return nil, err
	}
	waiting := metav1.ListOptions{LabelSelector: names.JobState + "=" + names.JobWaiting, Limit: pageSize}
	for {
		page, err := client.BatchV1().Jobs(namespace).List(ctx, waiting)
		if err != nil {
			return nil, fmt.Errorf("listing Jobs: %w", err)
		}
		for i := range page.Items {
			if job := &page.Items[i]; !kueue.ManagesJob(job) {
				jobs = append(jobs, held{"Job", types.NamespacedName{Namespace: job.Namespace, Name: job.Name}, resume})
			}
		}
		waiting.Continue = page.Continue
		if page.Continue == "" {
			return jobs, nil
		}
	}
}

// resume fails if the Job's owner has meanwhile taken the label off, to keep it suspended.
func resume(ctx context.Context, client kubernetes.Interface, job types.NamespacedName) error {
	const label = "/metadata/labels/usher~1job"
	const patch = `[{"op":"test","path":"` + label + `","value":"` + names.JobWaiting + `"},
		{"op":"replace","path":"` + label + `","value":"` + names.JobReleased + `"},
		{"op":"add","path":"/spec/suspend","value":false}]`
	_, err := client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	return err
}
