package ingest_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/ingest"
)

func TestACountOfOneStillOverridesItsTypeOnceWritten(t *testing.T) {
	const gangs = smallCluster + "types: [{name: gang, demand: {cpu: 1}, count: 3}]"
	for text, want := range map[string]int{
		"id,arrival,lifetime,type,cpu,memory,count\na,0,1,gang,1,1,1\n": 1,
		"id,arrival,lifetime,type,cpu,memory\na,0,1,gang,1,1\n":         3,
	} {
		for _, cluster := range []string{gangs, ""} {
			trace, summary, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), scenarioOf(t, cluster), ingest.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			if err := ingest.Write(&out, trace, summary); err != nil {
				t.Fatal(err)
			}
			again, _, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(out.String()), scenarioOf(t, gangs), ingest.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := again.Rows[0].Request.Count; got != want {
				t.Errorf("%q reads back with a count of %d, want %d", out.String(), got, want)
			}
		}
	}
}

func TestTimeColumnsShareTheUnitThatOneOfThemNames(t *testing.T) {
	const want = "id,arrival,lifetime,type,cpu\na,1,9,1cpu,1\n"
	tell(t, []story{
		{name: "arrival", text: "id,made,end,cpu\na,1000,10000,1\n", opts: mapped("arrival=made:ms"), want: want, says: []string{"end is read in ms"}},
		{name: "start", text: "id,start,stop,cpu\na,1000,10000,1\n", opts: mapped("arrival=start:ms,end=stop"), want: want},
		{name: "end", text: "id,arrival,end (ms),cpu\na,1000,10000,1\n", want: want, says: []string{"arrival is read in ms"}},
		{name: "each its own", text: "id,arrival (s),end (ms),cpu\na,1,10000,1\n", want: want},
	})
}

func TestWithNoClusterAFieldDoesNotPassForAResourceUnnoticed(t *testing.T) {
	const text = "id,arrival,lifetime,cpu,price\na,0,1,1,3\n"
	tell(t, []story{
		{
			name: "in the header", text: text, want: "id,arrival,lifetime,type,cpu,price\na,0,1,1cpu-3price,1,3\n",
			says: []string{"read as resources: price", "--map price_per_hour=price"},
		},
		{name: "shortened in the map", text: text, opts: mapped("price=price"), fault: []string{`did you mean "price_per_hour"`}},
		{name: "misspelt in the map", text: text, opts: mapped("cuont=price"), fault: []string{`did you mean "count"`}},
		{name: "a resource in the map", text: text, opts: mapped("seats=price"), want: "id,arrival,lifetime,type,cpu,seats\na,0,1,1cpu-3seats,1,3\n"},
	})
}

func TestDatesOfEightDigitsDoNotPassForSecondsUnnoticed(t *testing.T) {
	const ended = "id,arrival,end,cpu\na,20240131,20240201,1\n"
	tell(t, []story{
		{name: "with an end", text: ended, fault: []string{"f:2:", "2024-01-31", "arrival=arrival:s"}},
		{name: "said to be seconds", text: ended, opts: mapped("arrival=arrival:s"), want: "id,arrival (s),lifetime,type,cpu\na,20240131,70,1cpu,1\n"},
		{
			name: "with a lifetime", text: "id,arrival,lifetime,cpu\na,20240131,1,1\n",
			fault: []string{"2024-01-31"},
		},
	})
}

func TestATypeSpeltUnlikeTheClustersIsPointedOut(t *testing.T) {
	tell(t, []story{{
		name: "a hyphen", cluster: smallCluster + "types: [{name: web1, price_per_hour: 3}]", text: "id,arrival,lifetime,type,cpu,memory\na,0,1,web-1,2,1\n",
		want: "id,arrival,lifetime,type,price_per_hour,cpu,memory\na,0,1,web-1,0.25,2,1\n", says: []string{`type "web-1" is not the cluster file's "web1"`},
	}})
}

func TestFromTakesTheNameOfTheToolThatWroteTheFile(t *testing.T) {
	for from, want := range map[string]string{"Slurm": "sacct", "kubectl": "pods", "kubernetes": "pods", "k8s": "pods"} {
		_, summary, _ := ingest.ReadFrom(t.Context(), "f", strings.NewReader(header), nil, ingest.Options{From: from})
		if summary.Format != want {
			t.Errorf("--from %s chose %q, want %s", from, summary.Format, want)
		}
	}
}

func TestAFileWithNoIDsIsToldHowToNumberItsRows(t *testing.T) {
	const text = "arrival,lifetime,cpu\n0,1,1\n"
	tell(t, []story{
		{name: "told", text: text, fault: []string{`missing column "id"`, "--map arrival=arrival"}},
		{name: "numbered", text: text, opts: mapped("arrival=arrival"), want: "id,arrival,lifetime,type,cpu\nrow-1,0,1,1cpu,1\n"},
	})
}

func TestWhatARowLeavesToItsTypeStaysEmptyOnceWritten(t *testing.T) {
	const text = "id,arrival,lifetime,type,cpu,memory,count\na,0,1,gang,,,\nb,1,1,gang,0,,1\nc,2,1,gang,2,2,5\n"
	tell(t, []story{{name: "no cluster", text: text, want: text}})
}
