package service

import (
	"bytes"
	"testing"

	"github.com/usher/usher/internal/admission/ingest"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/admission/workload"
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
	must(Export(r.ctx, r.options.Store, &csv, ExportOptions{}))
	return r.read(&csv)
}

func TestAnExportHasResourcesThatNobodyAskedFor(t *testing.T) {
	r := startFixed(t, "nodes: [{name: node, count: 1, capacity: {cpu: 8, gpu: 1}}]", &policy.AdmitAll{})
	r.expect("a", Order{Demand: cpu(1)}, ledger.Admitted)
	if rows := r.exported().Rows; len(rows) != 1 {
		t.Fatalf("got %+v", rows)
	}
}

func TestGrowthKeepsAPriceWithinWhatATraceHolds(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("a", Order{Demand: cpu(1), PricePerHour: new(float64(units.MaxNumber))}, ledger.Admitted)
	must(r.Resize(r.ctx, "a", cpu(8), nil))
	if got := r.exported().Rows[0].Request.PricePerHour; got != units.MaxNumber {
		t.Fatalf("the price is %g", got)
	}
}
