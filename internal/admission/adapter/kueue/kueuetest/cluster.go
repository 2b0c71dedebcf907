package kueuetest

import (
	"context"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

// Kueue's annotations.
const (
	Gate  = "kueue.x-k8s.io/admission-gated-by"
	Boost = "kueue.x-k8s.io/priority-boost"
)

// GPU is the resource that a Queue has quota for.
const GPU = "nvidia.com/gpu"

const defaultFlavor = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}"

// Cluster is a control plane that has Kueue's API.
type Cluster struct {
	*kubetest.Cluster
	api dynamic.Interface
}

func newCluster(c *kubetest.Cluster) *Cluster {
	return &Cluster{c, dynamic.NewForConfigOrDie(c.Config())}
}

// Resource returns an administrator's client for one of Kueue's resources, such as "workloads".
func (c *Cluster) Resource(name string) dynamic.NamespaceableResourceInterface {
	return c.api.Resource(schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: name})
}

// Apply creates or changes the objects of some YAML documents.
func (c *Cluster) Apply(ctx context.Context, manifests string) error {
	for document := range strings.SplitSeq("\n"+manifests, "\n---\n") {
		var o unstructured.Unstructured
		if strings.TrimSpace(document) == "" {
			continue
		}
		// The comment keeps a document that begins with a brace from being taken as JSON.
		if err := yaml.Unmarshal([]byte("#\n"+document), &o.Object); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		_, err := c.api.Resource(resource).Namespace(o.GetNamespace()).Apply(ctx, o.GetName(), &o, metav1.ApplyOptions{FieldManager: "test", Force: true})
		if err != nil {
			return fmt.Errorf("applying the %s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
	return nil
}

// A Queue is a namespace, a ClusterQueue and a LocalQueue of one name.
type Queue struct {
	Name string
	GPUs int
	// Spec has further fields of the ClusterQueue's, as in "cohortName: all, queueingStrategy: StrictFIFO".
	Spec         string
	WithoutUsher bool
}

// Add creates the queue.
func (c *Cluster) Add(ctx context.Context, q Queue) error {
	labels := ""
	if q.WithoutUsher {
		labels = "usher/admission: disabled"
	}
	return c.Apply(ctx, fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {%[2]s}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s, labels: {%[2]s}}
spec: {namespaceSelector: {},
  resourceGroups: [{coveredResources: [%[3]s], flavors: [{name: default, resources: [{name: %[3]s, nominalQuota: %[4]d}]}]}], %[5]s}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: %[1]s, namespace: %[1]s}, spec: {clusterQueue: %[1]s}}`,
		q.Name, labels, GPU, q.GPUs, q.Spec))
}

// Job describes a Job for the Queue of that name, with one pod that asks for so many GPUs.
func Job(queue, name string, gpus int) *batchv1.Job {
	job := kubetest.Job(queue, name, 1, fmt.Sprint(GPU, "=", gpus))
	job.Labels["kueue.x-k8s.io/queue-name"], job.Spec.Suspend = queue, new(true)
	return job
}

// Condition returns the status of one of an object's conditions, and its message. Both are "" if it has none such.
func Condition(o *unstructured.Unstructured, name string) (status, message string) {
	conditions, _, _ := unstructured.NestedFieldNoCopy(o.Object, "status", "conditions")
	list, _ := conditions.([]any)
	for _, item := range list {
		if fields, _ := item.(map[string]any); fields["type"] == name {
			return fmt.Sprint(fields["status"]), fmt.Sprint(fields["message"])
		}
	}
	return "", ""
}
