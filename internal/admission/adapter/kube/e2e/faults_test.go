package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

// Each test here is a fault that another scheduler has shipped.

const gpu = "nvidia.com/gpu"

func TestAReleasedPodIsCountedOnceAndAtOnce(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	u := w.start()
	first, second := w.pod("first", "cpu=5", neverBound), w.pod("second", "cpu=5")
	w.awaitUngated(first)
	w.awaitHeld(second, "Waiting", "no node has 5 cpu free")

	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: first.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: "a"}}
	if err := w.core.Pods(first.Namespace).Bind(w.ctx, binding, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	third := w.pod("third", "cpu=3")
	w.awaitBound(third)
	u.awaitUse("cpu", "a:8")
	if events := w.events(third); len(events) > 0 {
		t.Errorf("a plain admission made an Event: %s", events[0].Message)
	}
}

func TestATerminatingPodHoldsItsRoom(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	w.start()
	leaving := w.AwaitBound(t, w.pod("leaving", "cpu=8"))
	if err := w.core.Pods(leaving.Namespace).Delete(w.ctx, leaving.Name, *metav1.NewDeleteOptions(600)); err != nil {
		t.Fatal(err)
	}
	next := w.pod("next", "cpu=8")
	w.awaitHeld(next, "Waiting", "cpu")
	w.remove(leaving)
	w.awaitBound(next)
}

func TestAFinishedPodHoldsNothing(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	u := w.start()
	admitted, unmanaged := w.AwaitBound(t, w.pod("admitted", "cpu=4")), w.pod("unmanaged", "cpu=4", on("a"))
	u.awaitUse("cpu", "a:8")
	w.patch(admitted, `{"status":{"phase":"Succeeded"}}`, "status")
	w.patch(unmanaged, `{"status":{"phase":"Failed"}}`, "status")
	u.awaitUse("cpu", "a:0")
	w.awaitBound(w.pod("next", "cpu=8"))
}

func TestACordonedOrUnreadyNodeTakesNothing(t *testing.T) {
	w := newWorld(t)
	w.node("cordoned", "cpu=8", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	w.node("unready", "cpu=8")
	u := w.start()
	w.patchNode("unready", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, "status")
	u.awaitUse("cpu", "cordoned:0(cordoned) unready:0(cordoned)")
	p := w.pod("p", "cpu=1")
	w.awaitHeld(p, "Waiting", "closed")
	w.patchNode("cordoned", `{"spec":{"unschedulable":false}}`)
	w.awaitBound(p)
}

func TestAResizedPodCountsAtItsNewSize(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	u := w.start()
	p := w.AwaitBound(t, w.pod("p", "cpu=2"))
	const resize = `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"%d"}}}]}}`
	const enacted = `{"status":{"containerStatuses":[{"name":"main","image":"none","resources":{"requests":{"cpu":"%d"}}}]}}`
	w.patch(p, fmt.Sprintf(resize, 6), "resize")
	u.awaitUse("cpu", "a:6")
	w.patch(p, fmt.Sprintf(enacted, 6), "status")
	// It has shrunk only once the kubelet says so.
	w.patch(p, fmt.Sprintf(resize, 1), "resize")
	next := w.pod("next", "cpu=4")
	w.awaitHeld(next, "Waiting", "a with 2")
	w.patch(p, fmt.Sprintf(enacted, 1), "status")
	w.awaitBound(next)
}

func TestANodeWithNoPodSlotIsFull(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8 pods=2")
	w.start()
	unmanaged := w.pod("unmanaged", "", on("a"))
	w.awaitBound(w.pod("second", "cpu=1"))
	third := w.pod("third", "cpu=1")
	w.awaitHeld(third, "Waiting", "1 pods")
	w.remove(unmanaged)
	w.awaitBound(third)
}

func TestAnOverfullNodeIsOnlyFull(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	w.pod("hog", "cpu=6", on("a"))
	u := w.start()
	w.patchNode("a", `{"status":{"allocatable":{"cpu":"4"}}}`, "status")
	w.pod("another", "cpu=20", on("a"))
	u.awaitUse("cpu", "a:26")
	p := w.pod("p", "cpu=2")
	w.awaitHeld(p, "Waiting", "a with 0")
	// What a is short of is not taken from b.
	w.node("b", "cpu=2")
	w.awaitBoundTo("b", p)
}

func TestNothingIsDecidedBeforeTheCachesAreInSync(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	early := w.pod("a-first-in-the-list", "cpu=1")
	for i := range 40 {
		w.pod(fmt.Sprint("z", i), "cpu=200m", on("a"))
	}
	relay := w.newRelay(isPodRead)
	u := w.launch("--kubeconfig", relay.kubeconfig)
	relay.awaitHeld(1)
	time.Sleep(time.Second) // time enough to do wrong
	if status := u.call("GET", "/readyz", "", nil); status == 200 {
		t.Error("it is ready before it has seen the pods")
	}
	relay.open()
	w.awaitHeld(early, "Waiting", "a with 0")
}

func TestAGangThatDoesNotFitHoldsNothing(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.node(name, "cpu=64 "+gpu+"=8")
	}
	blocker := w.pod("on-a", gpu+"=1", on("a"))
	w.pod("on-b", gpu+"=1", on("b"))
	u := w.start()
	one, two := w.pod("one", gpu+"=8", inGroup("gang", "2")), w.pod("two", gpu+"=8", inGroup("gang", "2"))
	w.awaitHeld(one, "Waiting", "only 1 of its 2")
	w.awaitHeld(two, "Waiting", "only 1 of its 2")
	u.awaitUse(gpu, "a:1 b:1 c:0")
	other := w.pod("other", gpu+"=8")
	w.awaitBoundTo("c", other)
	w.remove(other, blocker)
	w.awaitBound(one, two)
}

func TestTheNodeWithTwoGPUsFreeStaysWhole(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=64 "+gpu+"=2")
	w.node("b", "cpu=64 "+gpu+"=2")
	w.node("c", "cpu=64 "+gpu+"=1")
	w.pod("unmanaged", gpu+"=1", on("b"))
	w.start("--pin")
	w.awaitBound(w.pod("one", "cpu=1 "+gpu+"=1", owned), w.pod("another", "cpu=1 "+gpu+"=1", owned))
	w.awaitBoundTo("a", w.pod("two", gpu+"=2", owned))
}

func TestALargePodStartsThoughSmallOnesKeepComing(t *testing.T) {
	// Unpinned, each small pod goes to the emptiest node, which is the one being cleared.
	for _, flags := range [][]string{{"--pin"}, nil} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "cpu=4")
			w.node("b", "cpu=4")
			w.start(flags...)
			var small []*corev1.Pod
			for i := range 8 {
				small = append(small, w.AwaitBound(t, w.pod(fmt.Sprint("first", i), "cpu=1", owned)))
			}
			large, made := w.pod("large", "cpu=4", owned), 0
			kubetest.Eventually(t, "the large pod is bound", func() bool {
				// One more than there is room for is always waiting, and the oldest that runs ends.
				for ; len(small) <= 8; made++ {
					small = append(small, w.pod(fmt.Sprint("later", made), "cpu=1", owned))
				}
				if time.Sleep(100 * time.Millisecond); w.Current(t, small[0]).Spec.NodeName != "" {
					w.remove(small[0])
					small = small[1:]
				}
				return w.Current(t, large).Spec.NodeName != ""
			})
			if made < 4 {
				t.Errorf("only %d small pods came meanwhile", made)
			}
		})
	}
}

func TestLaterPodsPassOneThatDoesNotFit(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	w.pod("server", "cpu=4", on("a"))
	w.start()
	whole, huge := w.pod("whole", "cpu=8"), w.pod("huge", "cpu=100")
	w.awaitHeld(whole, "Waiting", "a with 4")
	w.awaitEvent(huge, "LetThrough", "too large")
	w.awaitBound(w.pod("small", "cpu=2"), w.pod("smaller", "cpu=1"))
}
