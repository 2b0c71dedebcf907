package release

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

var plane = kubetest.Shared{Options: kubetest.Options{NoScheduler: true}}

func TestMain(m *testing.M) {
	defer plane.Stop()
	m.Run()
}

func expect(t *testing.T, c *kubetest.Cluster, options Options, want int) {
	t.Helper()
	if got, err := All(t.Context(), c.Config(), options); got != want || err != nil {
		t.Fatalf("%+v: %d pods, want %d; error: %v", options, got, want, err)
	}
}

func TestOnlyUshersGateGoes(t *testing.T) {
	c := plane.Get(t)
	c.AddNamespace(t, "other", nil)
	shared := kubetest.Pod("default", "shared", "")
	shared.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "a"}, {Name: names.Gate}, {Name: "b"}}
	c.AddPod(t, shared)
	c.AddPod(t, kubetest.Pod("default", "free", ""))
	elsewhere := c.AddPod(t, kubetest.GatedPod("other", "p", ""))

	expect(t, c, Options{DryRun: true}, 2)
	expect(t, c, Options{Namespace: "default"}, 1)
	if gates := c.Current(t, shared).Spec.SchedulingGates; !slices.Equal(gates, []corev1.PodSchedulingGate{{Name: "a"}, {Name: "b"}}) {
		t.Errorf("the gates left are %v", gates)
	}
	expect(t, c, Options{}, 1)
	if gates := c.Current(t, elsewhere).Spec.SchedulingGates; len(gates) > 0 {
		t.Errorf("the gates left are %v", gates)
	}
	expect(t, c, Options{}, 0)
}

func TestItReadsPastTheFirstPage(t *testing.T) {
	c := plane.Get(t)
	for i := range pageSize {
		c.AddPod(t, kubetest.Pod("default", fmt.Sprint("a", i), ""))
	}
	c.AddPod(t, kubetest.GatedPod("default", "z", ""))
	expect(t, c, Options{}, 1)
}

// onPatch lets a test act between the listing of a pod and its release.
type onPatch struct {
	next http.RoundTripper
	act  func(path string) error
}

func (o onPatch) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPatch {
		if err := o.act(r.URL.Path); err != nil {
			return nil, err
		}
	}
	return o.next.RoundTrip(r)
}

func releaseWhile(t *testing.T, c *kubetest.Cluster, act func(path string) error) (int, error) {
	t.Helper()
	config := c.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return onPatch{next, act} })
	return All(t.Context(), config, Options{})
}

func TestPodsCreatedMeanwhile(t *testing.T) {
	for _, late := range []int{3, 1000} {
		t.Run(fmt.Sprint(late), func(t *testing.T) {
			c := plane.Get(t)
			c.AddPod(t, kubetest.GatedPod("default", "first", ""))
			created := 0
			ungated, err := releaseWhile(t, c, func(string) (err error) {
				if created++; created <= late {
					_, err = c.Client().CoreV1().Pods("default").Create(t.Context(), kubetest.GatedPod("default", fmt.Sprint("p", created), ""), metav1.CreateOptions{})
				}
				return err
			})
			if endless := late > maxSweeps; endless != (err != nil) || ungated != min(late+1, maxSweeps) {
				t.Errorf("released %d; error: %v", ungated, err)
			}
		})
	}
}

func TestAPodThatFailsOrGoesHoldsUpNoOther(t *testing.T) {
	c := plane.Get(t)
	for _, name := range []string{"failing", "going", "plain"} {
		c.AddPod(t, kubetest.GatedPod("default", name, ""))
	}
	ungated, err := releaseWhile(t, c, func(url string) error {
		switch path.Base(url) {
		case "failing":
			return errors.New("out of order")
		case "going":
			return c.Client().CoreV1().Pods("default").Delete(t.Context(), "going", metav1.DeleteOptions{})
		}
		return nil
	})
	if ungated != 1 || err == nil || !strings.Contains(err.Error(), "1 still gated, such as the pod default/failing") {
		t.Errorf("released %d; error: %v", ungated, err)
	}
}
