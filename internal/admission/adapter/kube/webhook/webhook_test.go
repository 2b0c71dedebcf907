package webhook

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/testrun/freeport"
)

var plane = kubetest.Shared{Options: kubetest.Options{NoScheduler: true}}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	defer plane.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// register makes the Service and a configuration that is as wide as can be, so that what is spared is spared by the webhook.
func register(t *testing.T, c *kubetest.Cluster, name string, onFailure registrationv1.FailurePolicyType) Options {
	t.Helper()
	ports, err := freeport.Find(1)
	must(t, err)
	port := int32(ports[0])
	c.AddNamespace(t, "usher", nil)
	service, err := c.Client().CoreV1().Services("usher").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: port}}},
	}, metav1.CreateOptions{})
	must(t, err)
	configurations := c.Client().AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err = configurations.Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: service.Name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "gate.admission.usher", AdmissionReviewVersions: []string{"v1"}, FailurePolicy: &onFailure,
			SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			ClientConfig: registrationv1.WebhookClientConfig{
				Service: &registrationv1.ServiceReference{Namespace: "usher", Name: service.Name, Port: &port, Path: new(Path)},
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, configurations.Delete(context.Background(), service.Name, metav1.DeleteOptions{})) })
	kubetest.Eventually(t, "the API server calls the webhook", func() bool {
		_, err := try(t, c, kubetest.Pod("default", "probe", ""))
		return err != nil || onFailure == registrationv1.Ignore
	})
	return Options{Address: fmt.Sprintf("%s:%d", service.Spec.ClusterIP, port), Namespace: "usher", Name: service.Name}
}

func serve(t *testing.T, c *kubetest.Cluster, options Options) (stop func()) {
	t.Helper()
	mgr, err := manager.New(c.Config(), manager.Options{Metrics: metrics.Options{BindAddress: "0"}})
	must(t, err)
	must(t, Add(mgr, options))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// try returns the gates that a pod would be created with.
func try(t *testing.T, c *kubetest.Cluster, pod *corev1.Pod) (gates []string, err error) {
	t.Helper()
	pod, err = c.Client().CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	return gates, err
}

func awaitGates(t *testing.T, c *kubetest.Cluster, want ...string) {
	t.Helper()
	kubetest.Eventually(t, fmt.Sprintf("a new pod gets the gates %q", want), func() bool {
		gates, err := try(t, c, kubetest.Pod("default", "probe", ""))
		return err == nil && slices.Equal(gates, want)
	})
}

func TestWhichPodsAreGated(t *testing.T) {
	c := plane.Get(t)
	serve(t, c, register(t, c, "which", registrationv1.Fail))
	awaitGates(t, c, names.Gate)
	ownedBy := func(kind string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "o", UID: "1", Controller: new(true)}}
		}
	}
	with := func(gates ...corev1.PodSchedulingGate) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.SchedulingGates = gates }
	}
	ours, theirs := corev1.PodSchedulingGate{Name: names.Gate}, corev1.PodSchedulingGate{Name: "example.com/quota"}
	for name, test := range map[string]struct {
		change func(*corev1.Pod)
		want   []string
	}{
		"of a ReplicaSet":      {ownedBy("ReplicaSet"), []string{ours.Name}},
		"with another gate":    {with(theirs), []string{theirs.Name, ours.Name}},
		"with the gate":        {with(ours, theirs), []string{ours.Name, theirs.Name}},
		"of a DaemonSet":       {ownedBy("DaemonSet"), nil},
		"already placed":       {func(p *corev1.Pod) { p.Spec.NodeName = "n" }, nil},
		"a static pod's image": {func(p *corev1.Pod) { p.Spec.NodeName, p.Annotations[corev1.MirrorPodAnnotationKey] = "n", "1" }, nil},
		"critical to a node":   {func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" }, nil},
		"critical to all":      {func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" }, nil},
		"in kube-system":       {func(p *corev1.Pod) { p.Namespace = "kube-system" }, nil},
		"in usher's namespace": {func(p *corev1.Pod) { p.Namespace = "usher" }, nil},
	} {
		pod := kubetest.Pod("default", "p", "cpu=1")
		test.change(pod)
		if gates, err := try(t, c, pod); err != nil || !slices.Equal(gates, test.want) {
			t.Errorf("a pod %s has the gates %q, want %q; error: %v", name, gates, test.want, err)
		}
	}

	pod := c.AddPod(t, kubetest.Pod("default", "admitted", "cpu=1"))
	pod.Spec.SchedulingGates = nil
	pod, err := c.Client().CoreV1().Pods("default").Update(t.Context(), pod, metav1.UpdateOptions{})
	if err != nil || len(pod.Spec.SchedulingGates) > 0 {
		t.Errorf("removing the gate left %v; error: %v", pod.Spec.SchedulingGates, err)
	}
}

func TestShadowModeGatesNothing(t *testing.T) {
	c := plane.Get(t)
	options := register(t, c, "shadow", registrationv1.Fail) // so a pod that is created was reviewed
	options.Shadow = true
	serve(t, c, options)
	awaitGates(t, c)
}

func TestPodsPassWhileItIsDown(t *testing.T) {
	c := plane.Get(t)
	stop := serve(t, c, register(t, c, "down", registrationv1.Ignore))
	awaitGates(t, c, names.Gate)
	stop()
	if gates, err := try(t, c, kubetest.Pod("default", "p", "")); err != nil || gates != nil {
		t.Errorf("gates %q, error %v", gates, err)
	}
}

func TestAnAddressNeedsAPort(t *testing.T) {
	for _, address := range []string{"9443", "localhost", ":0", ":https", ":70000"} {
		if _, _, err := splitAddress(address); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}

func TestTheGateGoesFromAPodThatALaterWebhookHasPlaced(t *testing.T) {
	c := plane.Get(t)
	serve(t, c, register(t, c, "placed", registrationv1.Fail))
	awaitGates(t, c, names.Gate)
	pod := kubetest.GatedPod("default", "placed", "") // as the second call finds it
	pod.Spec.NodeName = "a"
	if gates, err := try(t, c, pod); err != nil || len(gates) > 0 {
		t.Errorf("it has the gates %q: %v", gates, err)
	}
}
