package history

import (
	"os"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func TestAStoredModeSwitchSplitsItsHour(t *testing.T) {
	state, err := os.ReadFile("testdata/mode-switch-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	h := &Hours{journal: &journal.Journal{}}
	if err := h.RestoreMode([]ledger.Account{{Scope: ledger.History, Key: "mode switch", State: state}}, false); err != nil {
		t.Fatal(err)
	}
	later := ledger.Tally{Hour: 2 * cluster.Hour, Type: "small", Arrivals: 7, Refused: 2}
	tallies := []ledger.Tally{
		{Type: "small", Arrivals: 8, Refused: 8, Revenue: 3, Forecast: 6, LastReason: "in shadow mode"},
		{
			Hour: cluster.Hour, Type: "small", Arrivals: 12, Refused: 4, NoRoom: 2, TooLarge: 1, AdmitAllRejected: 4, Imported: 5,
			Revenue: 2, AdmitAllRevenue: 1.25, Evicted: 2, AdmitAllEvicted: 1, PlacementGain: 0.125, Reported: 9,
		},
		later,
	}
	h.switched.keepSince(tallies)
	want := []ledger.Tally{
		{Type: "small", Imported: 8, Forecast: 6}, {Hour: cluster.Hour, Type: "small", Arrivals: 2, Refused: 1, Imported: 15, Revenue: 0.5}, later,
	}
	if !slices.Equal(tallies, want) {
		t.Errorf("got  %+v\nwant %+v", tallies, want)
	}
}
