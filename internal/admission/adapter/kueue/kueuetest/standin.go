package kueuetest

import (
	"context"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

const (
	definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: %[3]s
  names: {plural: %[1]s, kind: %[2]s}
  versions:
  - {name: v1beta2, served: true, storage: true, subresources: {status: {}},
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
`
	// validation refuses what Kueue's webhook would with both alpha features on.
	validation = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kueue}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [kueue.x-k8s.io], apiVersions: ["*"], operations: [CREATE], resources: [workloads]}]}
  validations:
  - expression: "object.metadata.?annotations[?'` + Boost + `'].orValue('0').matches('^-?[0-9]+$')"
    message: "` + Boost + ` and ` + Gate + ` are malformed"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kueue}
spec: {policyName: kueue, validationActions: [Deny]}
`
)

// StandIn gives a cluster Kueue's API with no manager, for tests that cannot wait for one to be built.
// They do its part by Activate, AddWorkload and Admit.
func StandIn(ctx context.Context, in *kubetest.Cluster) (*Cluster, error) {
	c, manifests := newCluster(in), ""
	for _, kind := range []string{
		"workloads Workload Namespaced", "localqueues LocalQueue Namespaced", "clusterqueues ClusterQueue Cluster", "cohorts Cohort Cluster",
		"admissionchecks AdmissionCheck Cluster", "workloadpriorityclasses WorkloadPriorityClass Cluster", "resourceflavors ResourceFlavor Cluster",
	} {
		parts := strings.Fields(kind)
		manifests += fmt.Sprintf(definition, parts[0], parts[1], parts[2])
	}
	if err := c.Apply(ctx, manifests+validation); err != nil {
		return nil, err
	}
	malformed := "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: probe, namespace: default, annotations: {" + Boost + ": x}}}"
	return c, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Apply(ctx, malformed)
		if err == nil {
			return false, c.Resource("workloads").Namespace("default").Delete(ctx, "probe", metav1.DeleteOptions{})
		}
		return strings.Contains(err.Error(), Gate) && c.Apply(ctx, defaultFlavor) == nil, nil
	})
}

// Activate has a ClusterQueue take workloads.
func (c *Cluster) Activate(ctx context.Context, queue string) error {
	return c.setStatus(ctx, "clusterqueues", "", queue, `{"conditions": [{"type": "Active", "status": "True"}]}`)
}

// AddWorkload makes the Workload of a stored Job, under the Job's own name.
func (c *Cluster) AddWorkload(ctx context.Context, job *batchv1.Job) error {
	template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&job.Spec.Template)
	if err != nil {
		return err
	}
	w := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload",
		"spec": map[string]any{"queueName": job.Namespace, "podSets": []any{map[string]any{"name": "main", "count": 1, "template": template}}},
	}}
	w.SetName(job.Name)
	w.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))})
	if gates := job.Annotations[Gate]; gates != "" {
		w.SetAnnotations(map[string]string{Gate: gates})
	}
	_, err = c.Resource("workloads").Namespace(job.Namespace).Create(ctx, w, metav1.CreateOptions{})
	return err
}

// Admit gives a Workload so many GPUs of its Queue.
func (c *Cluster) Admit(ctx context.Context, queue, name string, gpus int) error {
	return c.setStatus(ctx, "workloads", queue, name, fmt.Sprintf(`{
		"conditions": [{"type": "QuotaReserved", "status": "True", "lastTransitionTime": %q}, {"type": "Admitted", "status": "True"}],
		"admission": {"clusterQueue": %q, "podSetAssignments": [{"name": "main", "count": 1, "flavors": {%[3]q: "default"}, "resourceUsage": {%[3]q: "%[4]d"}}]}}`,
		time.Now().Format(time.RFC3339), queue, GPU, gpus))
}

func (c *Cluster) setStatus(ctx context.Context, resource, namespace, name, status string) error {
	_, err := c.Resource(resource).Namespace(namespace).Patch(ctx, name, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	return err
}
