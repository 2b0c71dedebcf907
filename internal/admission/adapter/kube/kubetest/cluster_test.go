package kubetest

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestAJobGetsItsPodsAndTheChartsAccountMayOnlyReadThem(t *testing.T) {
	c := Start(t, Options{Controllers: WorkloadControllers})
	c.AddNode(t, Node("a", "cpu=2"))
	_, err := c.Client().BatchV1().Jobs("default").Create(t.Context(), Job("default", "job", 2, "cpu=1"), metav1.CreateOptions{})
	must(t, err)
	c.ApplyChart(t, "shadow=true", ChartRights...)
	config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigFor(t, ChartNamespace, "usher"))
	must(t, err)
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default")
	Eventually(t, "both pods are bound", func() bool {
		bound, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=a"})
		return err == nil && len(bound.Items) == 2
	})
	if _, err := pods.Create(t.Context(), Pod("default", "own", ""), metav1.CreateOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("creating a pod gave %v", err)
	}
}
