package service

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/notation"
)

func (r *rig) read(csv *bytes.Buffer) *workload.Trace {
	r.t.Helper()
	trace, _, err := ingest.ReadFrom(r.ctx, "trace.csv", csv, r.Scenario(), ingest.Options{})
	if err != nil {
		r.t.Fatal(err)
	}
	return trace
}

func (r *rig) exported() *workload.Trace {
	r.t.Helper()
	var csv bytes.Buffer
	must(0, history.Export(r.ctx, r.options.Store, &csv, history.ExportOptions{}))
	return r.read(&csv)
}

func TestAnExportHasResourcesThatNobodyAskedFor(t *testing.T) {
	r := startFixed(t, "nodes: [{name: node, count: 1, capacity: {cpu: 8, gpu: 1}}]", &policy.AdmitAll{})
	r.expect("a", catalog.Order{Demand: cpu(1)}, ledger.Admitted)
	if rows := r.exported().Rows; len(rows) != 1 {
		t.Fatalf("got %+v", rows)
	}
}

func TestGrowthKeepsAPriceWithinWhatATraceHolds(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("a", catalog.Order{Demand: cpu(1), PricePerHour: new(float64(notation.MaxNumber))}, ledger.Admitted)
	must(r.Resize(r.ctx, "a", cpu(8), nil))
	if got := r.exported().Rows[0].Request.PricePerHour; got != notation.MaxNumber {
		t.Fatalf("the price is %g", got)
	}
}

func TestAnImportLeavesRoomForNewTypes(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	csv := bytes.NewBufferString("id,arrival,lifetime,cpu,memory\n")
	for i := range catalog.MaxTypes {
		fmt.Fprintf(csv, "r%d,%d,60,%d,%d\n", i, i, 1+i%64, 1+i/64)
	}
	must(r.Import(r.ctx, r.read(csv)))
	r.expect("a", catalog.Order{Type: "new", Demand: cpu(1)}, ledger.Admitted)
}

func TestACrashAfterAnImportCountsNoArrivalTwice(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.pass(cluster.Minute)
	r.restart()
	r.expect("a", cheap, ledger.Admitted)
	must(r.Import(r.ctx, r.read(bytes.NewBufferString("id,arrival,lifetime,type,cpu,memory\nr0,0,60,cheap,2,2\n"))))
	r.crash()
	r.restart()
	if got := must(r.Overview(r.ctx, 1)).Types[0]; got.Requests != 1 || got.Arrivals[0] != 2 {
		t.Fatalf("after one request and one imported row: %+v", got)
	}
}

func TestAnImportKeepsTheCustomers(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	must(r.Import(r.ctx, r.read(bytes.NewBufferString("id,arrival,lifetime,type,customer\nr0,0,60,cheap,acme\n"))))
	past := r.recalled()
	if customer := past.Arrivals[0].Request.Customer; customer == nil || customer.Text != "acme" {
		t.Fatalf("learning is told of the customer %v", customer)
	}
}

func TestAnImportNamesShapesAsLiveOrdersDo(t *testing.T) {
	r := startFixed(t, "nodes: [{count: 2, capacity: {memory: 8, cpu: 8}}]", &policy.AdmitAll{})
	const converted = "id,arrival,lifetime,type,cpu,memory,count\nr0,0,60,2x1cpu-2GiB,1,2,2\nr1,1,60,4cpu-4GiB,1,2,2\n"
	must(r.Import(r.ctx, r.read(bytes.NewBufferString(converted))))
	past := r.recalled()
	live := r.expect("a", catalog.Order{Count: 2, Demand: ledger.Amounts{"cpu": cluster.Unit, "memory": 2 * cluster.Unit}}, ledger.Admitted)
	if derived, own := past.Arrivals[0].Request.Type.Text, past.Arrivals[1].Request.Type.Text; derived != live.Type || own != "4cpu-4GiB" {
		t.Fatalf("imported %s and %s, where a live order is %s", derived, own, live.Type)
	}
}

func (r *rig) recalled() forecast.Past {
	r.t.Helper()
	began := must(ask(r.ctx, r.Service, func(l *leader) (history.Watershed, error) { return l.began, nil }))
	return must(history.Recall(r.ctx, r.options.Store, r.catalog(), began)).Demand
}
