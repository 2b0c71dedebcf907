package deploy_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
)

// TestUnderKueueFromInstallToRemoval follows docs/reference/kueue.md, and does Kueue's part itself.
// scripts/kueue-test runs the tests that have the real manager.
func TestUnderKueueFromInstallToRemoval(t *testing.T) {
	const queue = "queued"
	in, ctx := newInstallation(t), t.Context()
	standIn, err := kueuetest.StandIn(ctx, in.Cluster)
	must(t, err)
	must(t, standIn.Add(ctx, kueuetest.Queue{Name: queue, GPUs: 4, Spec: "admissionChecksStrategy: {admissionChecks: [{name: usher}]}"}))
	must(t, standIn.Activate(ctx, queue))
	jobs, workloads := in.Client().BatchV1().Jobs(queue), standIn.Resource("workloads").Namespace(queue)
	submit := func(name, lifetime string) {
		job := kueuetest.Job(queue, name, 4)
		job.Annotations["usher/lifetime"] = lifetime
		job, err := jobs.Create(ctx, job, metav1.CreateOptions{})
		must(t, err)
		must(t, standIn.AddWorkload(ctx, job))
	}
	isGated := func(name string) bool {
		job, err := jobs.Get(ctx, name, metav1.GetOptions{})
		must(t, err)
		return job.Annotations[kueuetest.Gate] != ""
	}
	notesOf := func(name string) map[string]string {
		w, err := workloads.Get(ctx, name, metav1.GetOptions{})
		must(t, err)
		return w.GetAnnotations()
	}

	t.Log("In shadow mode it may only read.")
	submit("first", "1h")
	must(t, standIn.Admit(ctx, queue, "first", 4))
	in.helm("install", "usher", "./chart", in.ports, "--set=kueue=true")
	in.startReplica("")()
	role, err := in.Client().RbacV1().ClusterRoles().Get(ctx, "usher", metav1.GetOptions{})
	must(t, err)
	for _, rule := range role.Rules {
		if verbs := strings.Join(rule.Verbs, " "); verbs != "list watch" {
			t.Errorf("it may %s %v", verbs, rule.Resources)
		}
	}

	t.Log("Switched on, it gates Jobs, says when they will start, and lets the brief one go first.")
	in.helm("upgrade", "usher", "./chart", "--reuse-values", "--set=shadow=false")
	stop := in.startReplica("")
	kubetest.Eventually(t, "the webhook gates Jobs", func() bool {
		job, err := jobs.Create(ctx, kueuetest.Job(queue, "probe", 1), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && job.Annotations[kueuetest.Gate] == kueue.Controller
	})
	submit("long", "100h")
	submit("brief", "1m")
	kubetest.Eventually(t, "both have estimates", func() bool {
		return notesOf("long")[kueue.ExpectedStart] != "" && notesOf("brief")[kueue.ExpectedStart] != ""
	})
	must(t, workloads.Delete(ctx, "first", metav1.DeleteOptions{}))
	kubetest.Eventually(t, "brief is let go", func() bool { return !isGated("brief") })
	must(t, standIn.Admit(ctx, queue, "brief", 4))

	t.Log("The watchdog does nothing while usher runs, and lets all go once its Lease is stale.")
	if in.runWatchdog(); !isGated("long") {
		t.Error("long was let go")
	}
	out, err := in.Command(ctx, "helm", "upgrade", "usher", "./chart", "--namespace", home, "--reuse-values", "--set=kueue=false").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "first upgrade with shadow=true") {
		t.Errorf("going straight over to the pod gate gives %v: %s", err, out)
	}
	submit("orphan", "1h")
	stop()
	in.ageLease()
	if in.runWatchdog(); isGated("long") || isGated("orphan") || len(notesOf("long")) > 0 {
		t.Errorf("long is left with %v", notesOf("long"))
	}

	t.Log("Uninstalling takes the check off the ClusterQueue, which would otherwise admit nothing.")
	in.helm("uninstall", "usher")
	stored, err := standIn.Resource("clusterqueues").Get(ctx, queue, metav1.GetOptions{})
	must(t, err)
	if checks := stored.Object["spec"].(map[string]any)["admissionChecksStrategy"]; checks != nil {
		t.Errorf("it still lists %v", checks)
	}
}

// runWatchdog does what the CronJob's controller would.
func (in *installation) runWatchdog() {
	in.t.Helper()
	watchdog, err := in.Client().BatchV1().CronJobs(home).Get(in.t.Context(), "usher-watchdog", metav1.GetOptions{})
	must(in.t, err)
	if out, err := in.container(watchdog.Spec.JobTemplate.Spec.Template.Spec, "").CombinedOutput(); err != nil {
		in.t.Fatalf("the watchdog: %v\n%s", err, out)
	}
}

// ageLease makes it look as if usher had been dead for long.
func (in *installation) ageLease() {
	in.t.Helper()
	_, err := in.Client().CoordinationV1().Leases(home).Patch(in.t.Context(), "usher", types.MergePatchType,
		[]byte(`{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`), metav1.PatchOptions{})
	must(in.t, err)
}
