package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

func TestAStandbyFinishesTheGroupOfAKilledLeader(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	var patches atomic.Int64
	relay := w.newRelay(func(r *http.Request) bool { return r.Method == http.MethodPatch && patches.Add(1) > 2 })
	leader := w.start("--kubeconfig", relay.kubeconfig)
	standby := w.start()
	if status := standby.call(http.MethodGet, "/v1/nodes", "", nil); status != http.StatusServiceUnavailable {
		t.Fatalf("the standby answers %d", status)
	}
	ending := w.AwaitBound(t, w.pod("ending", "cpu=1"))
	var group []*corev1.Pod
	for i := range 3 {
		group = append(group, w.pod(fmt.Sprint("member", i), "cpu=2", inGroup("job", "3")))
	}
	single := w.pod("single", "cpu=1")
	relay.awaitHeld(3) // one member's gate has gone
	rival := w.pod("rival", "cpu=4", annotated(names.Price, "1000"))
	w.awaitHeld(rival, "Waiting", "cpu")
	leader.signal(syscall.SIGKILL)

	w.remove(ending)
	late := w.pod("late", "cpu=1")
	w.awaitBound(append(group, single, late)...)
	standby.awaitUse("cpu", "a:8")
	requests := standby.requests()
	for name, want := range map[string]ledger.Status{"group:job": ledger.Admitted, "single": ledger.Admitted, "rival": ledger.Waiting, "ending": ledger.Released} {
		if got := requests[name]; len(got) != 1 || got[0].Status != want {
			t.Errorf("%s should have been decided once and be %s, but the ledger has %+v", name, want, got)
		}
	}
}

func TestReplicasShareADatabase(t *testing.T) {
	w := newWorld(t)
	database := pgtest.Start(t).URL()
	w.node("a", "cpu=8")
	leader := w.start("--database", database)
	standby := w.start("--database", database)
	first := w.AwaitBound(t, w.pod("first", "cpu=8"))
	second := w.pod("second", "cpu=8")
	w.awaitHeld(second, "Waiting", "cpu")
	w.patch(second, `{"metadata":{"annotations":{"`+names.Lifetime+`":"2h"}}}`)
	kubetest.Eventually(t, "the standby tells of the changed pod", func() bool { return len(standby.requests()["second"]) == 2 })
	leader.stop()
	w.remove(first)
	w.awaitBound(second)
	if requests := standby.requests(); len(requests["second"]) != 2 || requests["first"][0].Status != ledger.Released {
		t.Errorf("the ledger has %+v", requests)
	}
}

func TestALostLedgerStrandsNoPodAndSellsNoNodeTwice(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	u := w.start()
	first := w.pod("first", "cpu=8")
	w.awaitBound(first)
	next := w.pod("next", "cpu=8")
	w.awaitHeld(next, "Waiting", "cpu")
	if err := os.Remove(filepath.Join(w.dir, "usher-data", "ledger.db")); err != nil {
		t.Fatal(err)
	}
	u.awaitUse("cpu", "a:8")
	if !w.isGated(next) {
		t.Fatal("a pod was admitted to a full node")
	}
	w.remove(first)
	w.awaitBound(next)
	if u.stop(); !strings.Contains(u.log.String(), "the ledger has lost data") {
		t.Error("the log does not tell of the loss")
	}
}

func TestALedgerOutageStrandsNothing(t *testing.T) {
	tr := newTrial(t, true)
	database := pgtest.Start(t)
	tr.node("a", "cpu=4")
	blocker := tr.pod("blocker", "cpu=4", on("a"))
	tr.begin("--database", database.URL(), "--outage-timeout", "1s")
	early, job := tr.submit("early", "cpu=1"), tr.job("job", 2, "cpu=1")
	tr.awaitQueued(early)
	tr.awaitTold(job, "Waiting", "")

	database.Stop()
	tr.remove(blocker)
	tr.awaitBound(early)
	tr.awaitRunning("job", 2)

	t.Log("With the ledger back, it knows what has started meanwhile.")
	database.Restart()
	tr.usher.awaitReady()
	tr.usher.awaitUse("cpu", "a:3")
	tr.awaitQueued(tr.submit("late", "cpu=2"))
}
