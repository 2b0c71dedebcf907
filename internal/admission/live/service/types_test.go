package service

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func (r *rig) hasNumber(typeName string) bool {
	return slices.ContainsFunc(r.catalog().Types.Names(), func(name *cluster.Name) bool { return name.Text == typeName })
}

func TestNewTypesAreTakenHoweverManyHaveComeAndGone(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("stays", catalog.Order{Type: "long-lived", Demand: cpu(1)}, ledger.Admitted)
	orders := make([]func(), catalog.MaxTypes)
	for i := range orders {
		orders[i] = func() {
			must(r.Submit(r.ctx, fmt.Sprint(i), catalog.Order{Type: fmt.Sprint("job ", i), Demand: cpu(9)}))
		}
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
		if got := r.expect(id, catalog.Order{Type: id, Demand: cpu(1), ExpiresAfter: cluster.Hour}, ledger.Admitted); got.Type != id {
			t.Fatalf("its type is %q", got.Type)
		}
		r.restart()
	}

	r.eventually("the history recalled", func() bool {
		return must(ask(r.ctx, r.Service, func(l *leader) (bool, error) { return l.hasPastWaits, nil }))
	})
	r.pass(9 * cluster.Day)
	must(r.Status(r.ctx))
	r.expect("later", catalog.Order{Type: "later", Demand: cpu(1)}, ledger.Admitted)
	if !r.hasNumber("later") || !r.hasNumber("long-lived") || !r.hasNumber("cheap") || r.hasNumber("job 7") {
		t.Fatalf("%d types have numbers, but not the right ones", len(r.catalog().Types.Names()))
	}
	if types := must(r.Overview(r.ctx, 1)).Types; types[0].Name != "later" || types[0].Requests != 1 {
		t.Fatalf("the hour's busiest type is %+v", types[0])
	}
}
