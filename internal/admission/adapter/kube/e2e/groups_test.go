package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func TestAGroupWaitsForAllItsMembersAndTheirReplacements(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	u := w.start()
	member := func(name string) *corev1.Pod { return w.pod(name, "cpu=2", inGroup("job", "3")) }
	first, second := member("first"), member("second")
	w.awaitHeld(second, "WaitingForGroup", "all its 3 pods")
	u.awaitUse("cpu", "a:0")
	third := member("third")
	w.awaitBound(first, second, third)

	w.remove(first, second)
	again := member("again")
	w.awaitHeld(again, "WaitingForGroup", "all its 3 pods")
	w.awaitBound(member("again2"), again)

	surplus := member("surplus")
	w.awaitBound(surplus)
	w.awaitEvent(surplus, "BeyondGroupSize", "decided alone")
	u.awaitUse("cpu", "a:8")
	// All are found again after a restart, each under its own request.
	u.stop()
	u = w.start()
	u.awaitUse("cpu", "a:8")
	requests := u.requests()
	for _, r := range append(requests["group:job"], requests["surplus"]...) {
		if r.Status != ledger.Admitted {
			t.Errorf("%s is %s", r.ID, r.Status)
		}
	}
}

func TestAGroupWithABadSizeWaitsUntilItIsMended(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	w.start()
	word, one, other := w.pod("word", "cpu=1", inGroup("x", "many")), w.pod("one", "cpu=1", inGroup("y", "2")), w.pod("other", "cpu=1", inGroup("y", "3"))
	w.awaitHeld(word, "BadGroup", "write a whole number")
	w.awaitHeld(other, "BadGroup", "2 on one but 3 on other")
	w.patch(other, `{"metadata":{"annotations":{"`+names.GroupSize+`":"2"}}}`)
	w.awaitBound(one, other)
}

func TestAGroupOfSeveralShapesNeedsRoomForEachAndNoMore(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b"} {
		w.node(name, "cpu=8 "+gpu+"=8")
	}
	w.pod("on-a", "cpu=4", on("a"))
	blocker := w.pod("on-b", "cpu=4", on("b"))
	u := w.start("--pin")
	group := inGroup("training", "3")
	pods := []*corev1.Pod{w.pod("launcher", "cpu=3", group, owned), w.pod("one", "cpu=4 "+gpu+"=8", group, owned), w.pod("two", "cpu=4 "+gpu+"=8", group, owned)}
	w.awaitHeld(pods[2], "Waiting", "other sets")
	u.stop()
	u = w.start("--pin")
	u.awaitUse("cpu", "a:4 b:4")
	w.remove(blocker)
	w.awaitBound(pods...)
	u.awaitUse("cpu", "a:8 b:7")
}
