package ingest_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
)

func readPublic(tb testing.TB, name string, opts ingest.Options) (*workload.Trace, reading.Summary) {
	tb.Helper()
	path := "../../../../../shared/data/" + name
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("the public data is absent: %v", err)
	}
	trace, summary, err := ingest.Read(tb.Context(), path, nil, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return trace, summary
}

func TestPublicSamples(t *testing.T) {
	const phillips = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed," +
		"ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
	for _, sample := range []struct {
		name, format string
		opts         ingest.Options
		requests     int
		first        string
	}{
		{"azure-vm/trace.csv.gz", "csv", ingest.Options{}, 410_276, "1 x 8 cpu, 14 memory for 900000"},
		{"swf-hpc2n/HPC2N-2002-2.2-cln.swf.gz", "swf", ingest.Options{}, 202_871, "32 x 1 cpu for 43306000"},
		{"swf-nasa/NASA-iPSC-1993-3.1-cln.swf.gz", "swf", ingest.Options{}, 18_239, "128 x 1 cpu for 1451000"},
		{"sacct/slurm2sql-test-data1.csv", "sacct", ingest.Options{}, 2, "1 x 2 cpu, 2.1484375 memory for 12805000"},
		{"sacct/phillips.log.gz", "sacct", ingest.Options{Columns: strings.Split(phillips, ",")}, 4046, "1 x 12 cpu, 30.2734375 memory, 2 gpu for 247177000"},
	} {
		t.Run(sample.name, func(t *testing.T) {
			trace, summary := readPublic(t, sample.name, sample.opts)
			row := trace.Rows[0]
			first := fmt.Sprintf("%d x %s for %d", row.Request.Count, row.Request.Demand.Describe(trace.Resources), row.Lifetime)
			if summary.Format != sample.format || len(trace.Rows) != sample.requests || first != sample.first {
				t.Errorf("read %d requests as %s; the first is %s", len(trace.Rows), summary.Format, first)
			}
		})
	}
}

func TestRawAlibabaFileMapsToItsPreparedTrace(t *testing.T) {
	raw, _ := readPublic(t, "alibaba-gpu-2023/openb_pod_list_default.csv",
		mapped("id=name,arrival=creation_time,start=scheduled_time,end=deletion_time,cpu=cpu_milli:m,memory=memory_mib:Mi,gpu=num_gpu*gpu_milli:m"))
	prepared, _ := readPublic(t, "alibaba-gpu-2023/trace.csv", ingest.Options{})
	facts := func(trace *workload.Trace) map[string]string {
		byID := map[string]string{}
		for _, row := range trace.Rows { // the prepared trace rounds memory
			byID[row.ID] = fmt.Sprint(row.Arrival, row.Lifetime, row.Request.Demand[0], row.Request.Demand[2])
		}
		return byID
	}
	if !reflect.DeepEqual(facts(raw), facts(prepared)) {
		t.Errorf("the %d raw pods differ from the %d prepared", len(raw.Rows), len(prepared.Rows))
	}
}

func BenchmarkReadAzure(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		readPublic(b, "azure-vm/trace.csv.gz", ingest.Options{})
	}
}
