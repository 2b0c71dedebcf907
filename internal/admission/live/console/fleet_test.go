package console

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

func TestAGainNeedsOrdersAndRevenue(t *testing.T) {
	for _, c := range []struct {
		requests int64
		revenue  float64
		want     string
	}{
		{2, 0.001, "takes 100 requests"}, {99, 50, "takes 100 requests"}, {100, 0.001, "next to nothing"}, {100, 50, "+5.0%"},
	} {
		got := Status(view.Overview{Status: view.Status{Shadow: true}, Comparison: view.Comparison{
			Requests: c.requests, Compared: view.Outcome{Revenue: c.revenue}, Policy: view.Outcome{Revenue: 1.05 * c.revenue},
			GainShare: new(0.05), GainSplit: &view.GainSplit{AdmissionShare: 0.05},
		}})
		if !strings.Contains(got, c.want) || strings.Contains(got, "%") != strings.Contains(c.want, "%") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnEvacuationSaysWhomToStop(t *testing.T) {
	moved := view.Request{ID: "db", Status: ledger.Admitted, Nodes: []string{"hv2"}, Evicts: []string{"spot"}, ReadyAt: friday(t)}
	const want = "  start db on hv2\n    it evicts spot\n    its room is free at "
	if got := Evacuation(view.Evacuation{Moved: []view.Request{moved}}); !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}
