package service

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/share"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

func fromCustomer(customer string, order catalog.Order) catalog.Order {
	order.Customer = customer
	return order
}

func TestUsageSurvivesARestart(t *testing.T) {
	r := startFixed(t, "nodes: [{count: 1, capacity: {cpu: 8}}]\nother_customers: {share: 1}", &policy.AdmitAll{})
	r.expect("past", fromCustomer("heavy", sized(8, cluster.Hour)), ledger.Admitted)
	r.pass(cluster.Hour)
	r.expect("runs", sized(8, cluster.Hour), ledger.Admitted)

	// The fixture is the usage of that customer, as version 1 stores it.
	r.stop()
	store := must(ledger.OpenFolder(r.ctx, r.dir))
	writer := must(store.Lead(r.ctx, ""))
	stored := must(writer.Snapshot(r.ctx)).Accounts
	writer.Close()
	must(0, store.Close())
	fixture := ledger.Account{Scope: ledger.Queue, Key: `usage "heavy" ""`, State: must(os.ReadFile("testdata/usage-v1.json"))}
	want := must(requests.StoredUsage([]ledger.Account{fixture}))[0]
	if !slices.ContainsFunc(must(requests.StoredUsage(stored)), func(got share.Reading) bool {
		return want.Customer == "heavy" && got.Customer == "heavy" && got.At == want.At && math.Abs(got.Amount-want.Amount) < 1e-6
	}) {
		t.Errorf("it stores %s", stored)
	}

	must(0, r.run())
	r.expect("holder", sized(8, cluster.Hour), ledger.Waiting)
	r.expect("earlier", fromCustomer("heavy", sized(8, cluster.Hour)), ledger.Waiting)
	r.expect("later", fromCustomer("light", sized(8, cluster.Hour)), ledger.Waiting)
	r.pass(2 * cluster.Hour)
	if earlier, later := r.statusOf("earlier"), r.statusOf("later"); earlier != ledger.Waiting || later != ledger.Admitted {
		t.Errorf("that of the heavy customer is %s, and that of the light one %s", earlier, later)
	}
}

func TestQuotasAndDeepReservationsSurviveARestart(t *testing.T) {
	r := startFixed(t, "nodes: [{count: 1, capacity: {cpu: 8}}]\nreservation_depth: 2\ncustomers: [{name: a, quota: {cpu: 4}}]", &policy.AdmitAll{})
	r.expect("runs", fromCustomer("a", sized(4, cluster.Hour)), ledger.Admitted)
	r.expect("first", sized(6, cluster.Hour), ledger.Waiting)
	r.expect("second", sized(8, cluster.Hour), ledger.Waiting)
	dearer := sized(8, cluster.Hour)
	dearer.PricePerHour = new(100.0) // it would be first in a fresh choice
	r.expect("dearer", dearer, ledger.Waiting)
	r.restart()

	r.expect("over", fromCustomer("a", catalog.Order{Demand: cpu(1)}), ledger.Rejected)
	r.expect("filler", sized(2, 9*cluster.Hour), ledger.Waiting)
	for id, want := range map[string]string{"over": `customer "a" has a quota of 4 cpu`, "second": "it starts within 120 min"} {
		if why := must(r.Request(r.ctx, id, 0)).Reasons[0]; !strings.Contains(why, want) {
			t.Errorf("%s: %s", id, why)
		}
	}
}
