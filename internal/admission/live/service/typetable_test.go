package service

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func (r *rig) hasNumber(typeName string) bool {
	return slices.ContainsFunc(r.catalog.types.taken(), func(slot typeSlot) bool { return slot.name.Text == typeName })
}

func TestNewTypesAreTakenHoweverManyHaveComeAndGone(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("stays", Order{Type: "long-lived", Demand: cpu(1)}, ledger.Admitted)
	orders := make([]func(), MaxTypes)
	for i := range orders {
		orders[i] = func() { must(r.Submit(r.ctx, fmt.Sprint(i), Order{Type: fmt.Sprint("job ", i), Demand: cpu(9)})) }
	}
	var callers sync.WaitGroup
	for some := range slices.Chunk(orders, 64) {
		callers.Go(func() {
			for _, submit := range some {
				submit()
			}
		})
	}
	callers.Wait()
	for _, id := range []string{"new", "newer"} {
		if got := r.expect(id, Order{Type: id, Demand: cpu(1), ExpiresAfter: cluster.Hour}, ledger.Admitted); got.Type != id {
			t.Fatalf("its type is %q", got.Type)
		}
		r.restart()
	}

	r.eventually("the history recalled", func() bool {
		return must(ask(r.ctx, r.Service, "", func(t *term) (bool, error) { return t.learning.recalled, nil }))
	})
	r.pass(idleTypeSpan + cluster.Day)
	must(r.Status(r.ctx))
	r.expect("later", Order{Type: "later", Demand: cpu(1)}, ledger.Admitted)
	if !r.hasNumber("later") || !r.hasNumber("long-lived") || !r.hasNumber("cheap") || r.hasNumber("job 7") {
		t.Fatalf("%d types have numbers, but not the right ones", len(r.catalog.types.taken()))
	}
	if types := must(r.Overview(r.ctx, 1)).Types; types[0].Name != "later" || types[0].Requests != 1 {
		t.Fatalf("the hour's busiest type is %+v", types[0])
	}
}

func TestUnnamedShapesLeaveNumbersForNamedTypes(t *testing.T) {
	c := newCatalog(&Options{Scenario: scenarioOf(t, twoNodes)})
	for i := range MaxTypes {
		must(c.entry("a", &Order{Demand: ledger.Amounts{"cpu": cluster.Amount(i + 1)}}))
	}
	shape, named := must(c.entry("a", &Order{Demand: cpu(7)})), must(c.entry("a", &Order{Type: "named", Demand: cpu(7)}))
	if shape.request.Type.Text != otherType || named.request.Type.Text != "named" {
		t.Fatalf("they are learned as %q and %q", shape.request.Type.Text, named.request.Type.Text)
	}
}
