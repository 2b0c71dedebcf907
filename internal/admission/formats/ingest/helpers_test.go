package ingest_test

import (
	"io"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

const smallCluster = "nodes: [{count: 2, capacity: {cpu: 8, memory: 32}}]\n"

// A story is a file with what reading it gives: usher's CSV, or parts of a fault.
type story struct {
	name, cluster, text string
	opts                ingest.Options
	want                string
	says, fault         []string
	labelled            bool // want has the user, job name, partition and QOS too
}

func scenarioOf(tb testing.TB, yaml string) *workload.Scenario {
	tb.Helper()
	if yaml == "" {
		return nil
	}
	scenario, err := config.Parse("cluster.yaml", []byte(yaml))
	if err != nil {
		tb.Fatal(err)
	}
	return scenario
}

func written(trace *workload.Trace, summary reading.Summary) string {
	var out strings.Builder
	if err := ingest.Write(&out, trace, summary); err != nil {
		return err.Error()
	}
	return out.String()
}

func mapped(pairs string) ingest.Options { return ingest.Options{Map: strings.Split(pairs, ",")} }

func unpacked(t *testing.T, text string) io.Reader {
	t.Helper()
	file, err := textfile.New("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func tell(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			trace, summary, err := ingest.ReadFrom(t.Context(), "f", unpacked(t, s.text), scenarioOf(t, s.cluster), s.opts)
			if s.fault != nil {
				if !fault.IsInput(err) {
					t.Fatalf("got %v, want an input fault", err)
				}
				mustHave(t, err.Error(), s.fault)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for i := range trace.Rows {
				if r := &trace.Rows[i].Request; !s.labelled {
					r.User, r.JobName, r.Partition, r.QOS = nil, nil, nil, nil
				}
			}
			if got := written(trace, summary); got != s.want {
				t.Errorf("got\n%swant\n%s", got, s.want)
			}
			mustHave(t, strings.Join(summary.Lines(), "\n"), s.says)
		})
	}
}

func mustHave(t *testing.T, text string, parts []string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func mustRead(t *testing.T, text, cluster string, opts ingest.Options) (*workload.Trace, reading.Summary) {
	t.Helper()
	trace, summary, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), scenarioOf(t, cluster), opts)
	if err != nil {
		t.Fatal(err)
	}
	return trace, summary
}
