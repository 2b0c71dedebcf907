package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
)

// passALargeJob has a long Job come that fits the room for which a large one waits.
func passALargeJob(teams ...team) {
	for _, m := range teams {
		m.submit("first", 2, "10m", "")
		m.awaitRunning("first")
		m.submit("large", 4, "1h", "")
	}
	nextSecond()
	for _, m := range teams {
		m.submit("small", 2, "100h", "")
	}
}

func TestTheGateKeepsRoomForALargeJob(t *testing.T) {
	w := newWorld(t, true)
	w.startUsher(false)
	with, alone := w.addRivals(kueuetest.Queue{Name: "room", GPUs: 4})
	passALargeJob(with, alone)
	alone.awaitRunning("first small")
	w.eventually("small says why it waits", func() bool { return strings.Contains(with.note("small", kueue.WaitingFor), "larger") })

	t.Log("A Job that will have ended by then fills the gap.")
	with.submit("gap", 2, "5s", "")
	with.awaitRunning("first gap")
	with.finish("gap")
	with.finish("first")
	with.awaitRunning("large")
}

func TestAQueuesOwnQuotaIsNotKeptForAnother(t *testing.T) {
	w := newWorld(t, true)
	w.startUsher(false)
	borrower := w.addTeam(kueuetest.Queue{Name: "borrower", GPUs: 2, Spec: "cohortName: shared"})
	lender := w.addTeam(kueuetest.Queue{Name: "lender", GPUs: 2, Spec: "cohortName: shared"})
	passALargeJob(borrower)
	w.eventually("small is held", func() bool { return strings.Contains(borrower.note("small", kueue.WaitingFor), "larger") })
	lender.submit("own", 2, "100h", "")
	lender.awaitRunning("own")

	t.Log("One that can never fit is left to Kueue, which says so.")
	lender.submit("huge", 5, "1h", "")
	w.eventually("Kueue has tried huge", func() bool {
		_, message := kueuetest.Condition(lender.workload("huge"), "QuotaReserved")
		return strings.Contains(message, "insufficient quota")
	})
}

func TestWithoutTheAlphaFeaturesACheckKeepsRoom(t *testing.T) {
	w := newWorld(t, false)
	stop := w.startUsher(false)
	alone := w.addTeam(kueuetest.Queue{Name: "check-alone", GPUs: 4})
	with := w.addTeam(kueuetest.Queue{Name: "check", GPUs: 4, Spec: "admissionChecksStrategy: {admissionChecks: [{name: usher}]}"})
	check, err := w.Resource("admissionchecks").Get(t.Context(), "usher", metav1.GetOptions{})
	w.must(err)
	if _, message := kueuetest.Condition(check, "Active"); !strings.Contains(message, "cannot order") || !strings.Contains(w.log.String(), message) {
		t.Errorf("the check and the log should say what is missing, but the check says %q", message)
	}

	passALargeJob(with, alone)
	alone.awaitRunning("first small")
	w.eventually("small waits at the check", func() bool { return strings.Contains(with.note("small", kueue.WaitingFor), "larger") })
	if with.note("small", kueuetest.Gate) != "" || with.note("large", kueuetest.Boost) != "" {
		t.Error("usher uses a feature that is off")
	}
	with.finish("first")
	with.awaitRunning("large")
	with.finish("large")
	with.awaitRunning("small")
	if strings.Contains(w.log.String(), "a write failed") {
		t.Error("a race with Kueue is told of as a failure")
	}

	t.Log("While usher is dead, its watchdog passes the check.")
	stop()
	with.submit("late", 1, "1h", "")
	w.awaitWatchdog(func() bool { return with.isAdmitted("late") })

	t.Log("Once usher is removed, the queue goes on without the check.")
	_, err = w.run(t.Context(), w.Kubeconfig(), "release", "--kueue", "--remove-webhook=usher")
	w.must(err)
	w.must(w.Resource("admissionchecks").Delete(t.Context(), "usher", metav1.DeleteOptions{}))
	with.submit("last", 1, "1h", "")
	with.awaitRunning("last late small")
}
