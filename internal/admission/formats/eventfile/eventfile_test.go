package eventfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

func parse(text string) ([]workload.Event, error) {
	file, err := textfile.New("e.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return read(file, units.Calendar{})
}

func TestReadsEventsAsPeopleWriteThem(t *testing.T) {
	const sunday = 1_773_532_800 * cluster.Second // 15 March 2026
	evening := workload.Event{Type: "G2", From: sunday + 18*cluster.Hour, To: sunday + 22*cluster.Hour, Factor: 3}
	for text, want := range map[string]workload.Event{
		"- {type: G2, from: 2026-03-15 18:00, to: 2026-03-15 22:00, factor: 3, note: launch}":                                     evening,
		"Events:\n- Type: G2\n  From: 15/03/2026 6:00 pm\n  To: 15/03/2026 22:00\n  Factor: 3x":                                   evening,
		`{"events": [{"id": "a", "type": "G2", "from": "2026-03-15T19:00:00+01:00", "to": "2026-03-15T22:00:00Z", "factor": 3}]}`: evening,
		"- from: 3600\n  to: 1d 2h\n  factor: 0,5":                                                                                {From: cluster.Hour, To: 26 * cluster.Hour, Factor: 0.5},
	} {
		if got, err := parse(text); err != nil || !slices.Equal(got, []workload.Event{want}) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                        "e.yaml: is empty; write it as in - {type",
		"from: 1h\nto: 2h\nfactor: 2":                             "e.yaml:1: the file must be a list",
		"- {from: 1h, to: 2h}":                                    `e.yaml:1: the event has no "factor"`,
		"- from: 2h\n  to: 1h\n  factor: 2":                       "e.yaml:2: the event does not end after it starts",
		"- {from: 1h, to: 2h, facter: 2}":                         `unknown key "facter"`,
		"- {from: 1h, to: 2h, factor: -2}":                        "is not a number from 0 to 1,000",
		"- {from: 1h, to: 2h, factor: 50%}":                       "is not a number from 0 to 1,000",
		"- {from: 1h, to: 2026-03-15, factor: 2}":                 "mixes dates with seconds",
		"- {from: 01/02/2026, to: 03/02/2026, factor: 2}":         "is ambiguous",
		strings.Repeat("- {from: 1h, to: 2h, factor: 2}\n", 1001): "e.yaml:1001: there are over 1,000 events",
	} {
		if _, err := parse(text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example)
	f.Add("events:\n- &a {from: 1h, to: 7200, factor: 2x}\n- {<<: *a, type: b}")
	f.Fuzz(func(t *testing.T, text string) {
		events, err := parse(text)
		if err != nil && !fault.IsInput(err) {
			t.Fatalf("not an input fault: %v", err)
		}
		for _, e := range events {
			if e.To <= e.From || !(e.Factor >= 0 && e.Factor <= maxFactor) {
				t.Fatalf("accepted %v", e)
			}
		}
	})
}
