package ledger

import (
	"os"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

func (p place) load(t *testing.T, fixture string) {
	dump, err := os.ReadFile(fixture)
	check(t, err)
	script := string(dump)
	if p.url == "" {
		script = forSQLite(strings.Replace(script, "SERIAL", "BIGINT", 1))
	}
	p.exec(t, script)
}

func opensFormat2(t *testing.T, fresh func() place) {
	p := fresh()
	p.load(t, "testdata/format1.sql")
	p.load(t, "testdata/format2.sql")
	store := p.open(t)
	leader := lead(t, store)
	same(t, "held", len(snapshot(t, leader).Held), 2)
	same(t, "requests", positions(t, store, Filter{}), []int64{-1, 2, 3})
	latest, err := leader.Latest(t.Context(), []string{"early"})
	check(t, err)
	same(t, "tombstone", latest["early"], &Request{Position: 10, ID: "early", Status: Tombstone, Arrival: 5000, End: 5000, Changed: 10})
}

func opensFormat1(t *testing.T, fresh func() place) {
	p := fresh()
	p.load(t, "testdata/format1.sql")
	store := p.open(t)
	wantFormat1(t, store)

	dir := t.TempDir()
	check(t, store.Backup(t.Context(), dir))
	wantFormat1(t, place{dir: dir}.open(t))
}

func wantFormat1(t *testing.T, store *Store) {
	const unit = cluster.Unit
	ctx, leader := t.Context(), lead(t, store)
	past := &Request{Position: -1, ID: "past", Type: "small", Count: 1, Demand: Amounts{"cpu": unit}, PricePerHour: 0.1,
		Status: Released, Arrival: 100, Start: 100, End: 900}
	train := &Request{Position: 2, ID: "train", Digest: -42, Type: "large", Customer: "a\x00b", Selector: "zone=a", Count: 2,
		DeclaredLifetime: 60000, Patience: 30000, ExpiresAfter: 90000, Fastest: true, Demand: Amounts{"cpu": unit / 2, "gpu": 2 * unit},
		PricePerHour: 6.5, Status: Admitted, Arrival: 1000, Start: 1500, Changed: 4, Seats: []Seat{{"gpu-1", 3}, {"gpu-2", 0}},
		Verdict: "admit", Policy: 1, TwinVerdict: "no-room", HeldUntil: cluster.Forever}
	web := &Request{Position: 3, ID: "web", Digest: 7, Type: "small", Count: 1, Demand: Amounts{"cpu": unit}, PricePerHour: 0.1,
		Status: Rejected, Arrival: 2000, End: 2000, Changed: 3, Verdict: "refuse", Reason: "keeping room", Policy: 1, TwinVerdict: "admit", HeldUntil: 8000}

	same(t, "snapshot", snapshot(t, leader), &Snapshot{
		Head: Head{Position: 9, At: 5000, LastNode: "gpu-1", Configured: "auto", Shadow: true, TalliedPosition: 8, TalliedAt: 4000},
		Held: []*Request{train, web},
		Nodes: []Node{{Name: "gpu-1", State: Cordoned}, {Name: "gpu-2", State: Open, Added: 1,
			Shape: &Shape{Pool: "gpu", Capacity: Amounts{"cpu": 64 * unit, "gpu": 8 * unit}, Devices: []string{"gpu"}, Labels: map[string]string{"zone": "a"}}}},
		Events:      []Event{{ID: "launch", Type: "large", From: 6000, To: 7000, Factor: 3, Note: "a new model"}},
		Accounts:    []Account{{"type small", []byte(`{"version":1}`)}},
		Switch:      &Switch{Position: 5, At: 3000, Version: 1, Pinned: true, Why: "pinned"},
		Policy:      &Policy{Version: 1, Position: 1, At: 500, Origin: "configured", Why: "first start", File: []byte(`{"version":1}`)},
		LastVersion: 1,
	})
	all, err := store.Requests(ctx, Filter{})
	check(t, err)
	same(t, "requests", all, []*Request{past, train, web})
	same(t, "on a node", positions(t, store, Filter{Node: "gpu-2"}), []int64{2})
	latest, err := leader.Latest(ctx, []string{"past", "train", "web"})
	check(t, err)
	same(t, "latest", latest, map[string]*Request{"train": train, "web": web})
	hours, err := store.Tallies(ctx, 0, cluster.Hour)
	check(t, err)
	same(t, "tallies", hours, []Tally{{Type: "small", Arrivals: 10, Refused: 1, NoRoom: 2, TooLarge: 3, TwinRejected: 4, Imported: 5,
		Revenue: 1.5, TwinRevenue: 1.25, Forecast: -1}})
}
