package ingest_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

func drawTrace(t *rapid.T) string {
	name := rapid.StringMatching(`([=+@'"a-cé,;#-][ a-c=\n]{0,2}[a-c])?`)
	span := rapid.StringMatching(`[0-9]{1,4}(\.[0-9]{1,5})?(ms|m|h)?`)
	amount := rapid.StringMatching(`[0-9]{1,2}(\.[0-9]{1,9})?`)
	rows := [][]string{strings.Split("id,arrival,lifetime,type,price_per_hour,cpu,memory,customer,count,declared_lifetime,patience,selector", ",")}
	for i := range rapid.IntRange(1, 12).Draw(t, "rows") {
		rows = append(rows, []string{
			name.Draw(t, "id") + fmt.Sprint("r", i), span.Draw(t, "arrival"), span.Draw(t, "lifetime"), name.Draw(t, "type"),
			rapid.OneOf(amount, rapid.Just("")).Draw(t, "price"), amount.Draw(t, "cpu"), amount.Draw(t, "memory") + "Mi", name.Draw(t, "customer"),
			rapid.StringMatching(`[1-3]?`).Draw(t, "count"), span.Draw(t, "declared"), span.Draw(t, "patience"),
			rapid.SampledFrom([]string{"", "zone=a", "zone=a|b,os=linux"}).Draw(t, "selector"),
		})
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWrittenTracesAndTheirPrefixesReadBackTheSame(t *testing.T) {
	scenarios := []*workload.Scenario{nil, scenarioOf(t, smallCluster)}
	testrun.Property(t, func(t *rapid.T) {
		scenario := scenarios[rapid.IntRange(0, 1).Draw(t, "cluster")]
		read := func(text string) *workload.Trace {
			trace, _, err := ingest.ReadFrom(context.Background(), "f", strings.NewReader(text), scenario, ingest.Options{})
			if err != nil {
				t.Fatal(err)
			}
			return trace
		}
		trace := read(drawTrace(t))
		for _, rows := range []int{len(trace.Rows), rapid.IntRange(1, len(trace.Rows)).Draw(t, "prefix")} {
			trace.Rows = trace.Rows[:rows]
			if again := read(written(trace, reading.Summary{})); !reflect.DeepEqual(again.Rows, trace.Rows) {
				t.Fatalf("wrote\n%sread back\n%s", written(trace, reading.Summary{}), written(again, reading.Summary{}))
			}
		}
	})
}

// fuzzFormat checks that any input gives a well-formed trace or an input fault.
func fuzzFormat(f *testing.F, format, option string, seeds ...string) {
	f.Helper()
	scenario := scenarioOf(f, smallCluster+"types: [{name: small, demand: {cpu: 1}}]")
	lab := scenarioOf(f, labNodes)
	for _, seed := range seeds {
		f.Add(seed, option)
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, text, pairs string) {
		opts := ingest.Options{Map: strings.Fields(pairs), From: format}
		if format == "" { // the first round tries one of all
			opts.From = ingest.Formats()[len(text)%len(ingest.Formats())]
		}
		for _, scenario := range []*workload.Scenario{scenario, lab, nil} {
			trace, summary, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), scenario, opts)
			opts.From = "" // the second round tries detection
			if err != nil {
				if !fault.IsInput(err) {
					t.Fatalf("not an input fault: %v", err)
				}
				continue
			}
			for i, row := range trace.Rows {
				request := row.Request
				if row.Lifetime < 0 || row.Arrival < trace.Rows[max(i-1, 0)].Arrival || request.Count < 1 || request.Type == nil ||
					len(request.Demand) != len(trace.Resources) || !request.Demand.Covers(make([]cluster.Amount, len(request.Demand))) || !(request.PricePerHour >= 0) {
					t.Fatalf("malformed row %+v", row)
				}
			}
			written(trace, summary)
		}
	})
}

func FuzzCSV(f *testing.F) {
	fuzzFormat(f, "csv", "cpu=cpu*memory:m total_price=price_per_hour", clean, "T\nid;arrival;end;cpu;memory\na;13/01/2024 1:00 PM;;1,5;2\n", gangs, helios, openb)
}
func FuzzSacct(f *testing.F)     { fuzzFormat(f, "sacct", "customer=User", sacctSample, labJobs) }
func FuzzSacctJSON(f *testing.F) { fuzzFormat(f, "sacct-json", "customer=User", json2205, json2405) }
func FuzzPBS(f *testing.F)       { fuzzFormat(f, "pbs", "type=queue", pbsLog) }
func FuzzPhilly(f *testing.F)    { fuzzFormat(f, "philly", "customer=user", phillyLog) }
func FuzzSWF(f *testing.F)       { fuzzFormat(f, "swf", "type=queue", swfSample) }
func FuzzPods(f *testing.F)      { fuzzFormat(f, "pods", "customer=team", podsSample) }

// FuzzAnyFormat covers a format as soon as it is registered.
func FuzzAnyFormat(f *testing.F) {
	fuzzFormat(f, "", "type=queue", clean, sacctSample, swfSample, podsSample, billing, pbsLog, json2405)
}
