package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// A world is the shared control plane, emptied, as one test uses it.
type world struct {
	*kubetest.Cluster
	t         *testing.T
	ctx       context.Context
	core      corev1client.CoreV1Interface
	dir       string
	namespace string // of its pods and workloads
}

func newWorld(t *testing.T) *world {
	t.Helper()
	cluster := shared.Get(t)
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return &world{cluster, t, context.WithoutCancel(t.Context()), cluster.Client().CoreV1(), t.TempDir(), "default"}
}

func (w *world) file(name, content string) string {
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
	return name
}

func (w *world) node(name, allocatable string, changes ...func(*corev1.Node)) {
	n := kubetest.Node(name, allocatable)
	for _, change := range changes {
		change(n)
	}
	w.AddNode(w.t, n)
}

type change = func(*corev1.Pod)

// pod creates one that is gated, unless a change says otherwise.
func (w *world) pod(name, requests string, changes ...change) *corev1.Pod {
	w.t.Helper()
	p := kubetest.GatedPod(w.namespace, name, requests)
	for _, change := range changes {
		change(p)
	}
	return w.AddPod(w.t, p)
}

func ungated(p *corev1.Pod) { p.Spec.SchedulingGates = nil }

func on(node string) change {
	return func(p *corev1.Pod) { p.Spec.SchedulingGates, p.Spec.NodeName = nil, node }
}

func in(namespace string) change { return func(p *corev1.Pod) { p.Namespace = namespace } }

func annotated(key, value string) change { return func(p *corev1.Pod) { p.Annotations[key] = value } }

func inGroup(name, size string) change {
	return func(p *corev1.Pod) { p.Labels[names.Group], p.Annotations[names.GroupSize] = name, size }
}

func owned(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "owner", UID: "1", Controller: new(true)}}
}

// neverBound hands the pod to a scheduler that does not exist.
func neverBound(p *corev1.Pod) { p.Spec.SchedulerName = "nobody" }

func (w *world) remove(pods ...*corev1.Pod) {
	w.t.Helper()
	for _, p := range pods {
		if err := w.core.Pods(p.Namespace).Delete(w.ctx, p.Name, *metav1.NewDeleteOptions(0)); err != nil {
			w.t.Fatal(err)
		}
	}
}

func (w *world) patch(p *corev1.Pod, patch string, subresource ...string) {
	must(w.core.Pods(p.Namespace).Patch(w.ctx, p.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
}

func (w *world) patchNode(name, patch string, subresource ...string) {
	must(w.core.Nodes().Patch(w.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
}

func (w *world) isGated(p *corev1.Pod) bool {
	return names.IsGated(w.Current(w.t, p))
}

func (w *world) awaitUngated(p *corev1.Pod) {
	w.t.Helper()
	kubetest.Eventually(w.t, p.Name+" is ungated", func() bool { return !w.isGated(p) })
}

func (w *world) awaitBound(pods ...*corev1.Pod) {
	w.t.Helper()
	for _, p := range pods {
		w.AwaitBound(w.t, p)
	}
}

func (w *world) awaitBoundTo(node string, p *corev1.Pod) {
	w.t.Helper()
	if got := w.AwaitBound(w.t, p).Spec.NodeName; got != node {
		w.t.Fatalf("%s is on %s, want %s", p.Name, got, node)
	}
}

// events returns usher's own, on a pod or a Job.
func (w *world) events(p metav1.Object) []corev1.Event {
	return must(w.core.Events(p.GetNamespace()).List(w.ctx, metav1.ListOptions{FieldSelector: "source=usher,involvedObject.uid=" + string(p.GetUID())})).Items
}

func (w *world) awaitEvent(p metav1.Object, reason, words string) {
	w.t.Helper()
	var message string
	kubetest.Eventually(w.t, p.GetName()+" has the Event "+reason, func() bool {
		return slices.ContainsFunc(w.events(p), func(e corev1.Event) bool {
			message = e.Message
			return e.Reason == reason
		})
	})
	if !strings.Contains(message, words) {
		w.t.Fatalf("%s is told %q, want %q", p.GetName(), message, words)
	}
}

// awaitHeld waits until usher has told the pod why it stays gated.
func (w *world) awaitHeld(p *corev1.Pod, reason, words string) {
	w.t.Helper()
	check := func() {
		if !w.isGated(p) {
			w.t.Fatalf("%s was let through", p.Name)
		}
	}
	kubetest.Eventually(w.t, p.Name+" has an Event", func() bool { check(); return len(w.events(p)) > 0 })
	w.awaitEvent(p, reason, words)
	check()
}
