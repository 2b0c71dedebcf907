package console

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

func TestAnEvacuationSaysWhomToStop(t *testing.T) {
	moved := view.Request{ID: "db", Status: ledger.Admitted, Nodes: []string{"hv2"}, Evicts: []string{"spot"}, ReadyAt: friday(t)}
	const want = "  start db on hv2\n    it evicts spot\n    its room is free at "
	if got := Evacuation(view.Evacuation{Moved: []view.Request{moved}}); !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}
