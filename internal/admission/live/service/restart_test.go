package service

import (
	"bytes"
	"os"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func sized(cores cluster.Amount, lifetime cluster.Millis) catalog.Order {
	return patient(catalog.Order{Demand: cpu(cores), DeclaredLifetime: lifetime, ExpiresAfter: lifetime}, cluster.Forever)
}

func TestTheReservationSurvivesARestart(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("long", sized(5, 9*cluster.Hour), ledger.Admitted)
	r.expect("brief", sized(5, cluster.Hour), ledger.Admitted)
	r.expect("holder", sized(8, cluster.Hour), ledger.Waiting)
	dearer := sized(8, cluster.Hour)
	dearer.PricePerHour = new(100.0) // it would be first in a fresh choice
	r.expect("dearer", dearer, ledger.Waiting)

	// The fixture is this very reservation, as version 1 stores it.
	r.stop()
	store := must(ledger.OpenFolder(r.ctx, r.dir))
	writer := must(store.Lead(r.ctx, ""))
	stored := must(writer.Snapshot(r.ctx)).Accounts
	writer.Close()
	must(0, store.Close())
	if want := bytes.TrimSpace(must(os.ReadFile("testdata/reservation-v1.json"))); len(stored) != 1 || !bytes.Equal(stored[0].State, want) {
		t.Errorf("it stores %s", stored)
	}

	r.pass(cluster.Minute)
	must(0, r.run())
	if why := must(r.Request(r.ctx, "holder", 0)).Reasons[0]; why != "room is being cleared for it on node-1; by the declared lifetimes it starts within 59 min" {
		t.Error(why)
	}
	r.pass(cluster.Hour)
	if holder, other := r.statusOf("holder"), r.statusOf("dearer"); holder != ledger.Admitted || other != ledger.Waiting {
		t.Errorf("the holder is %s, and the dearer one %s", holder, other)
	}
}

func TestWhatTheQueueHasLearnedSurvivesARestart(t *testing.T) {
	s := scenarioOf(t, "nodes: [{count: 1, capacity: {cpu: 8}}]")
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), Discipline: queue.Slowdown})
	overstated := sized(8, cluster.Minute)
	overstated.Customer, overstated.DeclaredLifetime = "cautious", 10*cluster.Hour
	honest := sized(8, cluster.Hour)
	honest.DeclaredLifetime = cluster.Hour
	for i := range 12 {
		r.expect("brief"+strconv.Itoa(i), overstated, ledger.Admitted)
		r.pass(2 * cluster.Minute)
		r.expect("long"+strconv.Itoa(i), honest, ledger.Admitted)
		r.pass(2 * cluster.Hour)
	}
	must(r.Status(r.ctx))
	r.restart()

	r.expect("runs", honest, ledger.Admitted)
	r.expect("honest", honest, ledger.Waiting)
	r.expect("second", overstated, ledger.Waiting)
	r.pass(cluster.Hour)
	if got := r.statusOf("second"); got != ledger.Admitted {
		t.Errorf("the one that is known to be brief is %s", got)
	}
}
