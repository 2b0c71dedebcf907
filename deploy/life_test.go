package deploy_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

const team = "team" // a namespace that opts in

func TestFromInstallToRemoval(t *testing.T) {
	in := newInstallation(t)
	in.AddNamespace(t, team, map[string]string{names.OptIn: names.Enabled})
	in.AddNode(t, kubetest.Node("node", "cpu=8 memory=32Gi"))

	t.Log("In shadow mode it leads, and may write to no pod.")
	in.helm("install", "usher", "./chart", in.ports)
	tokens := in.secret("usher-tokens")
	stop := in.startReplica("")
	in.expectRights()
	in.expectUngated(team)
	stop()
	in.afterRelease = func() { t.Error("an upgrade within shadow mode ran the release job") }
	in.helm("upgrade", "usher", "./chart", "--reuse-values", "--set=logFormat=json")
	in.afterRelease = nil

	t.Log("Switched on, it gates, admits and pins in the namespace that opts in, and says why a pod waits.")
	in.helm("upgrade", "usher", "./chart", "--reuse-values", "--set=shadow=false,pin=true")
	if !maps.EqualFunc(tokens, in.secret("usher-tokens"), slices.Equal) {
		t.Error("the upgrade changed the tokens")
	}
	stop = in.startReplica("")
	in.awaitWebhook()
	in.expectRights("patch pods", "delete pods", "create events")
	in.expectUngated("default")
	owned := kubetest.Pod(team, "owned", "cpu=6")
	owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "set", UID: "1", Controller: new(true)}}
	if pod := in.AwaitBound(t, in.AddPod(t, owned)); pod.Annotations[names.Pinned] != "node" {
		t.Errorf("the pod was not pinned: %v", pod.Annotations)
	}
	waiting := in.addWaiting("waiting")
	kubetest.Eventually(t, "an Event tells why it waits", func() bool {
		events, err := in.Client().CoreV1().Events(team).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=waiting"})
		return err == nil && len(events.Items) > 0
	})

	t.Log("An upgrade that replaces the configuration, and so its caBundle, is made good.")
	in.helm("upgrade", "usher", "./chart", "--reuse-values", "--set=pin=false", "--force-replace", "--server-side=false")
	in.awaitWebhook()
	in.expectRights("patch pods", "create events")

	t.Log("While it is down, pods pass. Once its Lease is stale, the watchdog lets go what it held.")
	held := in.addJob("held", nil)
	if in.runWatchdog(); !in.isSuspended(held) {
		t.Error("the Job was resumed while usher ran")
	}
	stop()
	in.expectUngated(team)
	in.ageLease()
	if in.runWatchdog(); in.isSuspended(held) || names.IsGated(in.Current(t, waiting)) {
		t.Error("the watchdog has left a Job or a pod waiting")
	}
	late := in.AddPod(t, kubetest.GatedPod(team, "gated-by-hand", "cpu=6"))

	t.Log("Going back to shadow mode releases what waits, also at the second try.")
	toShadow := []string{"upgrade", "usher", "./chart", "--reuse-values", "--set=shadow=true"}
	timesOut := slices.Concat(toShadow, []string{"--namespace", home, "--wait", "--timeout=1s"}) // no pod gets ready here
	if out, err := in.Command(t.Context(), "helm", timesOut...).CombinedOutput(); err == nil {
		t.Fatalf("the first try did not time out: %s", out)
	}
	deployment, err := in.Client().AppsV1().Deployments(home).Get(t.Context(), "usher", metav1.GetOptions{})
	must(t, err)
	if !slices.Contains(deployment.Spec.Template.Spec.Containers[0].Args, "--shadow") {
		t.Fatal("the first try failed before it changed the Deployment")
	}
	in.helm(toShadow...)
	in.AddNode(t, kubetest.Node("second", "cpu=14 memory=32Gi"))
	in.AwaitBound(t, waiting)
	in.AwaitBound(t, late)

	t.Log("Uninstalling strands no pod, even of those created meanwhile.")
	in.helm("upgrade", "usher", "./chart", "--reuse-values", "--set=shadow=false")
	in.startReplica("")
	in.awaitWebhook()
	in.uninstallUnderLoad()
}

func TestReplicasOnPostgreSQL(t *testing.T) {
	database := pgtest.Start(t)
	in := newInstallation(t)
	in.AddNamespace(t, team, map[string]string{names.OptIn: names.Enabled})
	in.AddNode(t, kubetest.Node("node", "cpu=8 memory=32Gi"))
	_, err := in.Client().CoreV1().Secrets(home).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "database"}, StringData: map[string]string{"url": database.URL()},
	}, metav1.CreateOptions{})
	must(t, err)
	in.helm("install", "usher", "./chart", in.ports, "--set=shadow=false,replicas=2,database.secret=database")
	defer in.helm("uninstall", "usher", "--no-hooks")

	stopLeader := in.startReplica("127.0.0.1")
	defer in.startReplica("")() // the follower has the Service's address, so it is the one that answers reviews
	in.awaitWebhook()
	in.AwaitBound(t, in.AddPod(t, kubetest.Pod(team, "before", "cpu=1")))
	stopLeader()
	in.AwaitBound(t, in.AddPod(t, kubetest.Pod(team, "after", "cpu=1")))
}

// uninstallUnderLoad creates pods that do not fit, from before the uninstall until after it.
func (in *installation) uninstallUnderLoad() {
	t, pods := in.t, in.Client().CoreV1().Pods(team)
	in.addWaiting("early")
	uninstalled, failed := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(failed)
		for i := 0; ; i++ {
			select {
			case <-uninstalled:
				return
			case <-time.After(100 * time.Millisecond):
			}
			if _, err := pods.Create(t.Context(), kubetest.Pod(team, fmt.Sprint("late", i), "cpu=6"), metav1.CreateOptions{}); err != nil {
				failed <- err
				return
			}
		}
	}()
	var takenBack string // as usher may do until it stops
	in.afterRelease = func() {
		in.afterRelease = nil
		takenBack = in.addJob("taken-back", map[string]string{names.JobState: names.JobWaiting})
	}
	in.helm("uninstall", "usher")
	in.uninstalled = true
	if in.isSuspended(takenBack) {
		t.Error("a Job that was taken back during the uninstall stays suspended")
	}
	close(uninstalled)
	must(t, <-failed)

	all, err := pods.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, pod := range all.Items {
		if len(pod.Spec.SchedulingGates) > 0 {
			t.Errorf("%s is stranded", pod.Name)
		}
	}
	left, err := in.Command(t.Context(), "kubectl", "get", "--all-namespaces", "--selector=app.kubernetes.io/name=usher", "--output=name",
		"mutatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,serviceaccounts,secrets,deployments,jobs,pvc").CombinedOutput()
	if err != nil || string(left) != "persistentvolumeclaim/usher\n" {
		t.Errorf("more or less than the ledger is left: %v\n%s", err, left)
	}
}

func (in *installation) addWaiting(name string) *corev1.Pod {
	in.t.Helper()
	pod := in.AddPod(in.t, kubetest.Pod(team, name, "cpu=6"))
	if len(pod.Spec.SchedulingGates) == 0 {
		in.t.Fatalf("%s was not gated", name)
	}
	return pod
}

// addJob returns the name of a Job that does not fit. With labels it is created suspended.
func (in *installation) addJob(name string, labels map[string]string) string {
	in.t.Helper()
	job := kubetest.Job(team, name, 1, "cpu=6")
	job.Labels, job.Spec.Suspend = labels, new(labels != nil)
	_, err := in.Client().BatchV1().Jobs(team).Create(in.t.Context(), job, metav1.CreateOptions{})
	must(in.t, err)
	return name
}

func (in *installation) isSuspended(name string) bool {
	in.t.Helper()
	job, err := in.Client().BatchV1().Jobs(team).Get(in.t.Context(), name, metav1.GetOptions{})
	must(in.t, err)
	return *job.Spec.Suspend
}

func (in *installation) wouldGate(namespace string) bool {
	in.t.Helper()
	pod, err := in.Client().CoreV1().Pods(namespace).
		Create(in.t.Context(), kubetest.Pod(namespace, "probe", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(in.t, err)
	return len(pod.Spec.SchedulingGates) > 0
}

func (in *installation) awaitWebhook() {
	in.t.Helper()
	kubetest.Eventually(in.t, "new pods are gated", func() bool { return in.wouldGate(team) })
}

func (in *installation) expectUngated(namespace string) {
	in.t.Helper()
	if in.wouldGate(namespace) {
		in.t.Errorf("a new pod in %s is gated", namespace)
	}
}

// expectRights checks that, of these rights in a user's namespace, the controller has just those given.
func (in *installation) expectRights(want ...string) {
	in.t.Helper()
	var got []string
	for _, right := range []string{
		"create pods", "update pods", "patch pods", "delete pods", "create pods/binding", "create pods/exec", "create events",
		"patch nodes", "get secrets", "list secrets", "create secrets", "get configmaps", "patch namespaces",
		"create leases.coordination.k8s.io", "update mutatingwebhookconfigurations.admissionregistration.k8s.io",
	} {
		asked := &authorizationv1.ResourceAttributes{Namespace: team, Name: "another"}
		asked.Verb, asked.Resource, _ = strings.Cut(right, " ")
		asked.Resource, asked.Group, _ = strings.Cut(asked.Resource, ".")
		asked.Resource, asked.Subresource, _ = strings.Cut(asked.Resource, "/")
		review, err := in.Client().AuthorizationV1().SubjectAccessReviews().Create(in.t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + home + ":usher", ResourceAttributes: asked},
		}, metav1.CreateOptions{})
		must(in.t, err)
		if review.Status.Allowed {
			got = append(got, right)
		}
	}
	if !slices.Equal(got, want) {
		in.t.Errorf("the controller may %q, want %q", got, want)
	}
}
