package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
)

// watchdog runs what the chart's CronJob does, but with less patience.
func (w *world) watchdog(silence string) string {
	w.t.Helper()
	out, err := w.run(w.t.Context(), w.account(), "release", "--kueue", "--if-dead-for", silence, "--lease=usher-system/usher")
	w.must(err)
	return out
}

func (w *world) awaitWatchdog(done func() bool) {
	w.t.Helper()
	w.eventually("the watchdog has done its work", func() bool {
		time.Sleep(500 * time.Millisecond)
		w.watchdog("1s")
		return done()
	})
}

func (m team) isAdmitted(job string) bool {
	status, _ := kueuetest.Condition(m.workload(job), "Admitted")
	return status == "True"
}

func TestADeadUsherStrandsNothing(t *testing.T) {
	w := newWorld(t, true)
	stop := w.startUsher(false)
	m := w.addTeam(kueuetest.Queue{Name: "dead", GPUs: 4})
	queueUp(m)
	w.eventually("long has an estimate", func() bool { return m.note("long", kueue.WaitingFor) != "" })
	if said := w.watchdog("2m"); !strings.Contains(said, "usher is running") || m.note("long", kueuetest.Gate) == "" {
		t.Fatalf("while usher runs, the watchdog says %q", said)
	}

	stop()
	m.submit("late", 4, "1h", "")
	if m.note("late", kueuetest.Gate) != "" {
		t.Error("a Job is gated while usher is down")
	}
	w.awaitWatchdog(func() bool { return m.note("long", kueuetest.Gate) == "" })
	for _, job := range []string{"long", "brief"} {
		for key := range m.workload(job).GetAnnotations() {
			if strings.HasPrefix(key, "usher/") || key == kueuetest.Gate {
				t.Errorf("%s still has %s", job, key)
			}
		}
	}
	m.finish("first")
	m.awaitRunning("long")
}

func TestANewUsherTakesOverWhatIsGated(t *testing.T) {
	w := newWorld(t, true)
	stop := w.startUsher(false)
	m := w.addTeam(kueuetest.Queue{Name: "restart", GPUs: 4})
	queueUp(m)
	stop()
	m.finish("first")
	m.awaitRunning("")
	w.startUsher(false)
	m.awaitRunning("brief")
	w.eventually("the ledger has caught up", func() bool { return w.requests("restart") == "first:released long:waiting brief:admitted" })
}

func TestShadowModeOnlyReads(t *testing.T) {
	w := newWorld(t, true)
	w.startUsher(true)
	m := w.addTeam(kueuetest.Queue{Name: "shadow", GPUs: 4})
	queueUp(m)
	m.finish("first")
	m.awaitRunning("long")
	w.eventually("the ledger has what Kueue did", func() bool { return w.requests("shadow") == "first:released long:admitted brief:waiting" })
	for _, entry := range m.workload("brief").GetManagedFields() {
		if entry.Manager == "usher" {
			t.Errorf("usher has written %s", entry.FieldsV1)
		}
	}
}
