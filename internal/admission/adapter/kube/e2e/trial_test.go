package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/testrun/freeport"
)

// A trial is a world with a stand-in for the kubelet, in which usher runs as the chart installs it, or not at all.
// Nothing in a trial names usher's gate: the webhook adds it.
type trial struct {
	*world
	withUsher bool
	usher     *usher
}

// compare plays a scenario without usher, as the control, and then with it.
func compare(t *testing.T, scenario func(*trial)) {
	t.Run("without usher", func(t *testing.T) { scenario(newTrial(t, false)) })
	t.Run("with usher", func(t *testing.T) { scenario(newTrial(t, true)) })
}

// chartFlags are those of the chart's Deployment. The first trial sets them.
var chartFlags []string

func newTrial(t *testing.T, withUsher bool) *trial {
	tr := &trial{world: newWorld(t), withUsher: withUsher}
	if chartFlags == nil {
		tr.installChart()
	}
	if withUsher {
		tr.namespace = "team"
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			tr.playKubelet()
		}
	}()
	t.Cleanup(func() { stop(); <-done })
	return tr
}

func (tr *trial) installChart() {
	port := must(freeport.Find(1))[0]
	tr.AddNamespace(tr.t, "team", nil)
	tr.ApplyChart(tr.t, fmt.Sprint("shadow=false,ports.webhook=", port),
		append([]string{"Service", "Secret", "MutatingWebhookConfiguration"}, kubetest.ChartRights...)...)
	tr.apply(`
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000000}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 1000, preemptionPolicy: Never}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -10}`)
	service := must(tr.core.Services(kubetest.ChartNamespace).Get(tr.ctx, "usher", metav1.GetOptions{}))
	chartFlags = []string{"--namespace", kubetest.ChartNamespace, "--webhook", fmt.Sprint(service.Spec.ClusterIP, ":", port)}
}

// begin starts usher, unless this is the control.
func (tr *trial) begin(flags ...string) {
	tr.t.Helper()
	if !tr.withUsher {
		return
	}
	label := func(value string) {
		patch := fmt.Sprintf(`{"metadata":{"labels":{%q:%s}}}`, names.OptIn, value)
		must(tr.core.Namespaces().Patch(tr.ctx, tr.namespace, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	label(`"` + names.Enabled + `"`)
	var u *usher
	tr.t.Cleanup(func() {
		label("null")
		if u != nil && strings.Contains(u.log.String(), "forbidden") {
			tr.t.Errorf("the chart's rights fall short:\n%s", &u.log)
		}
	})
	u = tr.start(slices.Concat(chartFlags, []string{"--kubeconfig", tr.KubeconfigFor(tr.t, kubetest.ChartNamespace, "usher")}, flags)...)
	tr.usher = u
	kubetest.Eventually(tr.t, "new pods are gated", func() bool {
		probe := kubetest.Pod(tr.namespace, "probe", "")
		probe, err := tr.core.Pods(tr.namespace).Create(tr.ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && names.IsGated(probe)
	})
}

// playKubelet starts the pods that are bound, and ends those that are deleted. What fails is tried in the next round.
func (tr *trial) playKubelet() {
	const running = `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	pods := tr.core.Pods(tr.namespace)
	for _, p := range tr.pods("") {
		if p.DeletionTimestamp != nil {
			_ = pods.Delete(tr.ctx, p.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &p.UID}})
		} else if p.Spec.NodeName != "" && p.Status.Phase == corev1.PodPending {
			_, _ = pods.Patch(tr.ctx, p.Name, types.StrategicMergePatchType, []byte(running), metav1.PatchOptions{}, "status")
		}
	}
}

// apply makes objects from YAML, which are deleted when the trial ends unless they are priority classes.
func (tr *trial) apply(objects string) {
	tr.t.Helper()
	kubectl := func(args ...string) {
		cmd := tr.Command(tr.ctx, "kubectl", append(args, "-f", "-")...)
		cmd.Stdin = strings.NewReader(strings.ReplaceAll("---\n"+objects, "NAMESPACE", tr.namespace))
		if said, err := cmd.CombinedOutput(); err != nil {
			tr.t.Fatalf("%v: %s", err, said)
		}
	}
	kubectl("create", "--validate=false")
	if !strings.Contains(objects, "kind: PriorityClass") {
		tr.t.Cleanup(func() { kubectl("delete", "--wait=false") })
	}
}

// submit creates a pod as a user would, with no gate of its own.
func (tr *trial) submit(name, requests string, changes ...change) *corev1.Pod {
	tr.t.Helper()
	return tr.pod(name, requests, append([]change{ungated}, changes...)...)
}

func class(name string) change { return func(p *corev1.Pod) { p.Spec.PriorityClassName = name } }

// template describes the pods of the workload of that name.
func template(name, requests string, changes []change) corev1.PodTemplateSpec {
	p := kubetest.Pod("", "", requests)
	p.Labels["app"] = name
	for _, change := range changes {
		change(p)
	}
	return corev1.PodTemplateSpec{ObjectMeta: p.ObjectMeta, Spec: p.Spec}
}

func (tr *trial) deployment(name string, replicas int32, requests string, changes ...change) {
	must(tr.Client().AppsV1().Deployments(tr.namespace).Create(tr.ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Template: template(name, requests, changes), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
		},
	}, metav1.CreateOptions{}))
}

func (tr *trial) statefulSet(name string, replicas int32, order appsv1.PodManagementPolicyType, requests string, changes ...change) {
	must(tr.Client().AppsV1().StatefulSets(tr.namespace).Create(tr.ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Template: template(name, requests, changes), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			PodManagementPolicy: order,
		},
	}, metav1.CreateOptions{}))
}

// describeJob describes an Indexed Job that fails with its first pod.
func (tr *trial) describeJob(name string, pods int32, requests string, changes ...change) *batchv1.Job {
	j := kubetest.Job(tr.namespace, name, pods, requests)
	j.Spec.Template, j.Spec.CompletionMode, j.Spec.BackoffLimit = template(name, requests, changes), new(batchv1.IndexedCompletion), new(int32)
	j.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return j
}

func (tr *trial) create(j *batchv1.Job) *batchv1.Job {
	return must(tr.Client().BatchV1().Jobs(tr.namespace).Create(tr.ctx, j, metav1.CreateOptions{}))
}

func (tr *trial) job(name string, pods int32, requests string, changes ...change) *batchv1.Job {
	return tr.create(tr.describeJob(name, pods, requests, changes...))
}

func (tr *trial) currentJob(name string) *batchv1.Job {
	return must(tr.Client().BatchV1().Jobs(tr.namespace).Get(tr.ctx, name, metav1.GetOptions{}))
}

// pods returns those of a workload, or with no name all.
func (tr *trial) pods(workload string) []corev1.Pod {
	var options metav1.ListOptions
	if workload != "" {
		options.LabelSelector = "app=" + workload
	}
	return must(tr.core.Pods(tr.namespace).List(tr.ctx, options)).Items
}

func (tr *trial) running(workload string) []corev1.Pod {
	return slices.DeleteFunc(tr.pods(workload), func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil })
}

func (tr *trial) awaitRunning(workload string, count int) {
	tr.t.Helper()
	kubetest.Eventually(tr.t, fmt.Sprintf("%d pods of %q run", count, workload), func() bool { return len(tr.running(workload)) == count })
}

// finish has the running pods of a workload succeed.
func (tr *trial) finish(workload string) {
	for _, p := range tr.running(workload) {
		tr.patch(&p, `{"status":{"phase":"Succeeded"}}`, "status")
	}
}

// awaitUnschedulable waits for the condition that an autoscaler acts on.
func (tr *trial) awaitUnschedulable(p *corev1.Pod) {
	tr.t.Helper()
	kubetest.Eventually(tr.t, "kube-scheduler has tried "+p.Name, func() bool {
		return slices.ContainsFunc(tr.Current(tr.t, p).Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	})
}

// awaitQueued waits until a pod is in usher's queue, or in the control kube-scheduler's.
func (tr *trial) awaitQueued(p *corev1.Pod) {
	tr.t.Helper()
	if tr.withUsher {
		tr.awaitHeld(p, "Waiting", "")
	} else {
		tr.awaitUnschedulable(p)
	}
}

// awaitTold is awaitEvent, where there is an usher to tell.
func (tr *trial) awaitTold(object metav1.Object, reason, words string) {
	tr.t.Helper()
	if tr.withUsher {
		tr.awaitEvent(object, reason, words)
	}
}
