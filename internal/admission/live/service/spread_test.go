package service

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

const twoRacks = `
nodes:
  - {name: a, count: 2, capacity: {cpu: 8}, labels: {rack: a}}
  - {name: b, count: 1, capacity: {cpu: 8}, labels: {rack: b}}
types:
  - {name: replicas, demand: {cpu: 1}, count: 2, spread: rack}
`

func (r *rig) wantOn(got view.Request, nodes ...string) {
	r.t.Helper()
	if !slices.Equal(got.Nodes, nodes) {
		r.t.Fatalf("%s is on %v (%v), want %v", got.ID, got.Nodes, got.Reasons, nodes)
	}
}

func TestSpreadHoldsForAnOrderAndItsTypeAndAcrossARestart(t *testing.T) {
	r := startFixed(t, twoRacks, &policy.AdmitAll{})
	r.wantOn(r.expect("typed", catalog.Order{Type: "replicas", ExpiresAfter: cluster.Hour}, ledger.Admitted), "a-0", "b-0")
	r.wantOn(r.expect("elsewhere", catalog.Order{Demand: cpu(7), Selector: "rack!=a", ExpiresAfter: cluster.Hour}, ledger.Admitted), "b-0")
	apart := patient(catalog.Order{Demand: cpu(1), Count: 3, Spread: cluster.ByNode}, cluster.Forever)
	if why := r.expect("apart", apart, ledger.Waiting).Reasons[0]; !strings.HasSuffix(why, "only 2 of its 3 copies of 1 cpu, since its copies must be spread") {
		t.Error(why)
	}
	r.expect("too wide", catalog.Order{Demand: cpu(1), Count: 3, Spread: "rack"}, ledger.Rejected)
	apart.Spread = "rack"
	wantKind(t, failure.Conflict, errorOf(r.Submit(r.ctx, "apart", apart)))

	r.restart()
	r.pass(2 * cluster.Hour)
	got := must(r.Request(r.ctx, "apart", 0))
	slices.Sort(got.Nodes)
	r.wantOn(got, "a-0", "a-1", "b-0")

	var exported bytes.Buffer
	must(0, history.Export(r.ctx, r.options.Store, &exported, history.ExportOptions{}))
	if spread := r.read(&exported).Rows[2].Request.Spread; spread != cluster.ByNode {
		t.Errorf("it is exported with a spread of %q", spread)
	}
}
