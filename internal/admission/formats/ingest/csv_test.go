package ingest_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/notation"
)

const (
	header = "id,arrival,lifetime,cpu,memory\n"
	clean  = "id,arrival,lifetime,type,price_per_hour,cpu,memory\na,12.5,3600,small,0.085,0.5,2\nb,1300.125,5400,big,1200.5,8,16\n"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(text)); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress")
	}
	return packed.String()
}

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	rows := clean[strings.Index(clean, "\n")+1:]
	var stories []story
	for name, text := range map[string]string{
		"clean":           clean,
		"gzip":            gzipped(t, clean),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16 and tabs": utf16,
		"Windows":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"Macintosh":       strings.ReplaceAll(clean, "\n", "\r"),
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"title":           "Usage, by \"arrival\nsep=,\n\n" + clean,
		"empty rows":      strings.ReplaceAll(clean, "\n", "\n\n,,,,,,\n"),
		"headings":        "ID, Arrival ,Lifetime (s),TYPE,Price per hour ($),CPU (cores),Memory [GiB]\n" + rows,
		"column order":    "memory,cpu,id,arrival,lifetime,type,price_per_hour\n2,0.5,a,12.5,3600,small,0.085\n16,8,b,1300.125,5400,big,1200.5\n",
		"subtotals":       clean + "small Total,,3600,,,0.5,2\n,Gesamtergebnis,9000\n",
		"totals":          clean + "Total,,9000,,,8.5,18\n",
		"joined files":    strings.Replace(clean, "\nb,", "\n"+clean[:len(clean)-len(rows)]+"b,", 1),
		"units":           "id,arrival,lifetime,type,price_per_hour,cpu,memory\nb,\"1,300.125\",01:30:00,big,\"$1,200.50\",8,16Gi\na,12.5,1h,small,$0.085,500m,2048Mi\n",
		"German":          "id;arrival;lifetime;type;price_per_hour;cpu;memory\na;12,5;3.600;small;0,085 €;0,5;2\nb;1.300,125;5.400;big;1.200,50 €;8;16\n",
	} {
		stories = append(stories, story{name: name, text: text, want: clean}, story{name: name + " on a cluster", cluster: smallCluster, text: text, want: clean})
	}
	tell(t, stories)
}

func TestWhatARowLeavesOutIsSupplied(t *testing.T) {
	const types = smallCluster + `types:
  - {name: web, demand: {cpu: 1, memory: 2}, price_per_hour: 0.3, count: 2}
  - {name: free, price_per_hour: 0}
  - {name: promised, max_rejected_share: 0.1}
  - {name: unpriced, demand: {cpu: 4}}`
	tell(t, []story{
		{
			name: "by the demand", cluster: smallCluster, text: "id,arrival,lifetime,cpu,memory,gpu,price\na,0,0,2,100Mi,1,9\nb,0,1,99,1,0,9\n",
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory\na,0,0,2cpu-100MiB,0.25,2,0.09765625\nb,0,1,99cpu-1GiB,12.375,99,1\n",
			says: []string{"ignored columns: gpu, price", "--map price_per_hour=price", "the cluster has no gpu"},
		},
		{
			name: "by the type", cluster: types, text: "id,arrival,lifetime,type,cpu,memory\na,0,1,web,,\nb,0,1,free,1,1\nc,0,1,promised,2,1\nd,0,1,unpriced,1,\n",
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,count\na,0,1,web,0.3,1,2,2\nb,0,1,free,0,1,1,1\nc,0,1,promised,0.25,2,1,1\nd,0,1,unpriced,0.125,1,0,1\n",
			says: []string{"some requests have no price"},
		},
		{
			name: "with no cluster", text: "id,arrival,lifetime,price_per_hour,seats,note\na,5,1,,2,x\nb,5,1,0,3,y\nc,4,1,1,3,z\n",
			want: "id,arrival,lifetime,type,price_per_hour,seats\nc,4,1,3seats,1,3\na,5,1,2seats,,2\nb,5,1,3seats,0,3\n",
		},
		{
			name: "formulas stay text", text: "id,arrival,lifetime,type,cpu,customer\n=cmd(),0,1,'@x,1,-5\n",
			want: "id,arrival,lifetime,type,cpu,customer\n'=cmd(),0,1,'@x,1,-5\n",
		},
	})
}

func TestOtherCSVThroughAMap(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const dated, out = "id,arrival,lifetime,cpu\n", "id,arrival,lifetime,type,cpu\n"
	tell(t, []story{
		{
			name: "units and products", text: "name,made,began,gone,milli,mib,n,part,model\np,1000,2000,5000,500,512,2,250,T4|A10\nq,1000,,5000,1,1,1,1,\nr,3000,3000,,1000,1024,0,0,\n",
			opts: mapped("id=name,arrival=made:ms,start=began:ms,end=gone:ms,cpu=milli:m,memory=mib:Mi,gpu=n*part:m,selector=model:gpu"),
			want: "id,arrival,lifetime,type,cpu,memory,gpu,selector,recorded_wait\np,1,3,0.5cpu-0.5GiB-0.5gpu,0.5,0.5,0.5,gpu=T4|A10,1\nr,3,315360000,1cpu-1GiB,1,1,0,,0\n",
			says: []string{"never ran: 1", "still running"},
		},
		{
			name: "a bill", cluster: smallCluster, text: "From;To;vCPUs;Cost\n01/02/2024 00:00;13/02/2024 12:00;2;30,00 €\n",
			opts: mapped("arrival=from,end=to,cpu=vcpus,memory=0,total_price=cost"),
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory\nrow-1,1706745600,1080000,2cpu,0.1,2,0\n",
		},
		{name: "date order", text: dated + "a,01/02/2024,1,1\n", opts: ingest.Options{DateOrder: notation.MonthFirst}, want: out + "a,1704153600,1,1cpu,1\n"},
		{name: "zone", text: dated + "a,2024-01-02 01:00,1,1\n", opts: ingest.Options{Zone: berlin}, want: out + "a,1704153600,1,1cpu,1\n"},
		{name: "decimal", text: "id;arrival;lifetime;cpu\na;0;1.500;1\n", opts: ingest.Options{Decimal: notation.Comma}, want: out + "a,0,1500,1cpu,1\n"},
		{name: "no header", text: "a;0;1;1\n", opts: ingest.Options{Columns: []string{"id", "arrival", "lifetime", "cpu"}}, want: out + "a,0,1,1cpu,1\n"},
	})
}

func TestBadCSVNamesLineCauseAndFix(t *testing.T) {
	var long strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&long, "r%d,%d,1,1,1\n", i, i*i)
	}
	packed := gzipped(t, header+long.String())
	tell(t, []story{
		{name: "negative", text: "Title\n" + header + "\na,0,1,-1,1\n", fault: []string{`f:4: cpu "-1" is negative`}},
		{name: "not finite", text: header + "a,0,1,NaN,1\n", fault: []string{`f:2: cpu "NaN" is not a finite number`}},
		{name: "repeated id", text: header + "a,0,1,1,1\nb,0,1,1,1\na,0,1,1,1\n", fault: []string{`f:4: id "a" is repeated from line 2`}},
		{name: "no lifetime", text: "id,arrival,lifetme,cpu\n", fault: []string{`f:1: missing column "lifetime"`, "--map lifetime=lifetme"}},
		{name: "no resource", cluster: smallCluster, text: "id,arrival,lifetime,cpu\n", fault: []string{`f:1: missing column "memory"`, "memory=0"}},
		{name: "column twice", text: "id,arrival,lifetime,cpu,CPU\n", fault: []string{"f:1: columns 4 and 5"}},
		{name: "cut-off gzip", text: packed[:len(packed)/2], fault: []string{"f:2", "cut off"}},
		{name: "cut-off row", text: header + "a,0,1\n", fault: []string{"f:2: the row has 3 cells"}},
		{name: "bare decimal comma", text: header + "a,0,1,0,5,1\n", fault: []string{"f:2: the row has 6 cells"}},
		{name: "open quote", text: header + "\"a,0,1,1,1\nb,0,1,1,1\n", fault: []string{"f:2: a quotation mark"}},
		{name: "endless row", text: header + strings.Repeat("x", 2<<20), fault: []string{"f:2: the row is longer"}},
		{name: "ambiguous number", text: "id;arrival;lifetime;cpu\na;0;1.500;1\n", fault: []string{"f:2:", "1.500 or 1500", "--decimal"}},
		{name: "ambiguous date", text: header + "a,01/02/2024,1,1,1\n", fault: []string{"f:2:", "--date-order"}},
		{name: "day numbers", text: "id,arrival,end,cpu\na,45293.4,45294.5,1\n", fault: []string{"f:2:", "day number"}},
		{name: "dates and seconds", text: header + "a,2024-01-01,1,1,1\nb,5,1,1,1\n", fault: []string{"f:3:", "mixes"}},
		{name: "two currencies", text: "id,arrival,lifetime,cpu,price_per_hour\na,0,1,1,$1\nb,0,1,1,€1\n", fault: []string{"f:3:", "one currency"}},
		{name: "ends early", text: "id,arrival,end,cpu\na,5,4,1\n", fault: []string{"f:2:", "before"}},
		{name: "not UTF-8", text: header + "M\xfcller,0,1,1,1\n", fault: []string{"f:2:", "UTF-8"}},
		{name: "misspelt field", cluster: smallCluster, text: header, opts: mapped("arrivel=id"), fault: []string{`did you mean "arrival"`}},
		{name: "unknown unit", text: header, opts: mapped("memory=memory:pages"), fault: []string{`unknown unit "pages"`}},
		{name: "unknown format", text: header, opts: ingest.Options{From: "sact"}, fault: []string{`did you mean "sacct"`}},
		{name: "no rows", text: header, fault: []string{"holds no requests"}},
	})
}

func TestReadingStopsWhenInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := ingest.ReadFrom(ctx, "f", strings.NewReader(clean), nil, ingest.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEqualRowsShareTheirParts(t *testing.T) {
	const text = "id,arrival,lifetime,type,cpu,memory,selector\na,0,1,x,1,2,zone=a\nb,1,1,y,1000m,2Gi,zone=a\n"
	trace, _, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), scenarioOf(t, smallCluster+"types: [{name: y}]"), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	a, b := trace.Rows[0].Request, trace.Rows[1].Request
	if &a.Demand[0] != &b.Demand[0] || a.Selector != b.Selector {
		t.Error("the rows do not share their demand and selector")
	}
	if a.Type.Index != 1 || b.Type.Index != 0 || trace.Priced || trace.Dated {
		t.Errorf("types %d and %d, priced %v, dated %v", a.Type.Index, b.Type.Index, trace.Priced, trace.Dated)
	}
}

func TestARowWithEveryCellSummedIsNoRequest(t *testing.T) {
	text := header + "a,10,60,1,2\nb,20,60,1,2\nTotal,30,120,2,4\n"
	trace, _, err := ingest.ReadFrom(t.Context(), "jobs.csv", strings.NewReader(text), nil, ingest.Options{})
	if err != nil || len(trace.Rows) != 2 {
		t.Errorf("got %+v, %v; want two requests", trace, err)
	}
}
