package e2e

import (
	"net/http"
	"path"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

func zone(name string) func(*corev1.Node) { return func(n *corev1.Node) { n.Labels["zone"] = name } }

// inZones requires one of the zones, with a term for each.
func inZones(zones ...string) change {
	required := &corev1.NodeSelector{}
	for _, name := range zones {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{name}}},
		})
	}
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
}

func TestOnlyOwnedAndModelledPodsArePinned(t *testing.T) {
	w := newWorld(t)
	w.node("empty", "cpu=16", zone("x"))
	w.node("fuller", "cpu=16", zone("y"))
	w.node("fullest", "cpu=16", zone("z"))
	w.pod("half", "cpu=8", on("fuller"))
	w.pod("most", "cpu=12", on("fullest"))
	w.start("--pin")
	// Left to itself, kube-scheduler takes the emptiest.
	w.awaitBoundTo("fuller", w.pod("zoned", "cpu=1", owned, inZones("x", "y")))
	w.awaitBoundTo("fullest", w.pod("plain", "cpu=1", owned))
	hostPort := func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	for _, p := range []*corev1.Pod{w.pod("bare", "cpu=1"), w.pod("port", "cpu=1", owned, hostPort)} {
		if p = w.AwaitBound(t, p); p.Spec.Affinity != nil {
			t.Errorf("%s was pinned", p.Name)
		}
	}
}

func TestOnlyAPodThatUsherPinnedIsDeletedWhenItFailsToBind(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	relay := w.newRelay(func(r *http.Request) bool { return r.Method == http.MethodPatch && path.Base(r.URL.Path) == "pinned" })
	u := w.start("--kubeconfig", relay.kubeconfig, "--pin", "--bind-timeout", "2s")
	copied := w.pod("copied", "cpu=1", owned, neverBound, ungated, annotated(names.Pinned, "a"), annotated(names.PinnedUID, "another"))
	running := w.AwaitBound(t, w.pod("running", "cpu=1", owned))
	// One is for another scheduler, and so is not pinned. The other's node fills up while its pin is on the way.
	foreign, pinned := w.pod("foreign", "cpu=3", owned, neverBound), w.pod("pinned", "cpu=4", owned)
	relay.awaitHeld(1)
	intruder := w.AwaitBound(t, w.pod("intruder", "cpu=7", ungated))
	relay.open()
	next := w.pod("next", "cpu=7")
	w.awaitEvent(foreign, "NotBound", "gives up the room")
	w.awaitEvent(pinned, "NotBound", "deleted")
	kubetest.Eventually(t, "the pinned pod is deleted", func() bool {
		_, err := w.core.Pods(pinned.Namespace).Get(w.ctx, pinned.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	w.remove(intruder)
	w.awaitBound(next)
	u.awaitUse("cpu", "a:8")
	for _, p := range []*corev1.Pod{copied, running, foreign} {
		if w.Current(t, p).DeletionTimestamp != nil {
			t.Errorf("%s was deleted", p.Name)
		}
	}
}

func TestPodsWaitForANodeThatTheyAccept(t *testing.T) {
	w := newWorld(t)
	u := w.start()
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Key: "team", Value: "ml"}} }
	byName := func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "c"} }
	otherGate := func(p *corev1.Pod) {
		p.Spec.SchedulingGates = append(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "example.com/quota"})
	}
	taint := func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "team", Value: "ml", Effect: corev1.TaintEffectNoSchedule}}
	}
	early := w.pod("early", "cpu=1", tolerant)
	w.awaitEvent(early, "LetThrough", "no node yet")
	w.node("a", "cpu=8", taint)
	w.awaitBoundTo("a", early)
	u.awaitUse("cpu", "a:1")

	w.node("b", "cpu=8", zone("x"))
	w.node("c", "cpu=1 "+gpu+"=1", zone("y"))
	blockers := []*corev1.Pod{w.pod("on-b", "cpu=8", on("b")), w.pod("on-c", "cpu=1 "+gpu+"=1", on("c"))}
	u.awaitUse("cpu", "a:1 b:8 c:1")
	plain, zoned := w.pod("plain", "cpu=2"), w.pod("zoned", "cpu=1", inZones("y"))
	named, device := w.pod("named", "cpu=1", byName), w.pod("device", gpu+"=1")
	queued := w.pod("queued", "cpu=1", otherGate)
	w.awaitHeld(plain, "Waiting", "cpu")
	w.awaitHeld(device, "Waiting", gpu)
	w.awaitBoundTo("a", w.pod("guest", "cpu=1", tolerant))
	w.remove(blockers[0])
	w.awaitBoundTo("b", plain)
	u.awaitUse("cpu", "a:2 b:2 c:1")
	w.patchNode("b", `{"metadata":{"labels":{"zone":"y"}}}`)
	w.awaitBoundTo("b", zoned)
	w.remove(blockers[1])
	w.awaitBound(named, device)
	if !w.isGated(queued) {
		t.Fatal("a pod with another gate did not wait for that")
	}
	w.patch(queued, `{"spec":{"schedulingGates":[{"$patch":"delete","name":"example.com/quota"}]}}`)
	w.awaitBoundTo("b", queued)
}
