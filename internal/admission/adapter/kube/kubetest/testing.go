package kubetest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Shared is a control plane for all of a package's tests, which the first of them starts. TestMain should Stop it.
type Shared struct {
	Options Options

	once    sync.Once
	cluster *Cluster
	err     error
}

// Get returns the cluster, and clears it when the test ends.
// It skips the test where the programs are not installed.
func (s *Shared) Get(t testing.TB) *Cluster {
	t.Helper()
	s.once.Do(func() { s.cluster, s.err = Launch(context.Background(), s.Options) })
	if errors.Is(s.err, ErrUnavailable) {
		t.Skip(s.err)
	}
	must(t, s.err)
	t.Cleanup(func() { must(t, errors.Join(s.cluster.Err(), s.cluster.Clear(context.Background()))) })
	return s.cluster
}

// Stop stops the cluster if a test has started it.
func (s *Shared) Stop() {
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// Start returns a control plane for this test alone, or skips it where the programs are not installed.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	own := &Shared{Options: options}
	t.Cleanup(own.Stop)
	return own.Get(t)
}

// Clear removes every pod, node and event at once, and first what would make more pods or limit them.
func (c *Cluster) Clear(ctx context.Context) error {
	core, all, now := c.client.CoreV1(), metav1.ListOptions{}, *metav1.NewDeleteOptions(0)
	now.PropagationPolicy = new(metav1.DeletePropagationBackground)
	namespaces, err := core.Namespaces().List(ctx, all)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		name, apps := namespace.Name, c.client.AppsV1()
		if strings.HasPrefix(name, "kube-") && name != metav1.NamespaceSystem {
			continue
		}
		if len(c.options.Controllers) > 0 {
			err = errors.Join(err,
				apps.Deployments(name).DeleteCollection(ctx, now, all), apps.ReplicaSets(name).DeleteCollection(ctx, now, all),
				apps.StatefulSets(name).DeleteCollection(ctx, now, all), c.client.BatchV1().Jobs(name).DeleteCollection(ctx, now, all),
				core.ResourceQuotas(name).DeleteCollection(ctx, now, all))
		}
		err = errors.Join(err, core.Pods(name).DeleteCollection(ctx, now, all), core.Events(name).DeleteCollection(ctx, now, all))
	}
	return errors.Join(err, c.awaitNoPods(ctx), core.Nodes().DeleteCollection(ctx, now, all))
}

// awaitNoPods outlasts the finalizers of the Job controller, and pods that a controller made as its workload went.
func (c *Cluster) awaitNoPods(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		left, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		for _, pod := range left.Items {
			pods := c.client.CoreV1().Pods(pod.Namespace)
			// Either fails if the pod has gone meanwhile, and any other is met again in the next round.
			_, _ = pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		}
		return len(left.Items) == 0, nil
	})
}

// AddNamespace creates a namespace, unless it exists.
func (c *Cluster) AddNamespace(t testing.TB, name string, labels map[string]string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	if _, err := c.client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
}

// AddNode creates a node and returns it as stored.
func (c *Cluster) AddNode(t testing.TB, node *corev1.Node) *corev1.Node {
	t.Helper()
	node, err := c.client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	return node
}

// AddPod creates a pod and returns it as stored.
func (c *Cluster) AddPod(t testing.TB, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, err := c.client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	return pod
}

// Current returns a pod as it is now.
func (c *Cluster) Current(t testing.TB, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, err := c.client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
	must(t, err)
	return pod
}

// AwaitBound waits until kube-scheduler has bound a pod, and returns it.
func (c *Cluster) AwaitBound(t testing.TB, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	Eventually(t, "pod "+pod.Name+" is bound", func() bool {
		pod = c.Current(t, pod)
		return pod.Spec.NodeName != ""
	})
	return pod
}

// Eventually waits for a condition, long enough for a busy machine, and fails the test if it does not come to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
