package ledger

import (
	"fmt"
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
	p.load(t, "testdata/format2.sql")
	store := p.open(t)
	leader := lead(t, store)
	s := snapshot(t, leader)
	same(t, "held", s.Held, []*Request{{Position: 2, ID: "web", Digest: 7, Type: "small", Spread: "zone", Count: 1,
		Demand: Amounts{"cpu": cluster.Unit}, PricePerHour: 0.1, Status: Admitted, Arrival: 2000, Start: 2000, Changed: 2,
		Seats: []Seat{{Node: "gpu-1"}}, Verdict: VerdictOf(cluster.Admitted), Reason: "admitted", Policy: 1,
		Shadow: true, Counterfactual: VerdictOf(cluster.Refused), CounterfactualReason: "keeping room", HeldUntil: cluster.Forever,
		PriorityTier: -3, SpreadGroup: "front", User: "ann", JobName: "nightly", Reported: true, Evicts: []string{"spot"}, NoticeUntil: 32000,
		AsOf: 2500, DisplacedFrom: "gpu-0",
		CounterfactualNodes: []string{"gpu-2"}, PlacementOnlyNodes: []string{"gpu-3"}}})
	evicted, err := store.Evictions(t.Context(), 0, 10)
	check(t, err)
	same(t, "evicted", evicted, []*Request{{Position: 1, ID: "spot", Digest: 6, Type: "small", Count: 1, Evictable: true,
		Demand: Amounts{"cpu": cluster.Unit}, PricePerHour: 0.02, Status: Evicted, Arrival: 1000, Start: 1000, End: 2000, Changed: 2,
		Seats: []Seat{{Node: "gpu-1"}}, Verdict: VerdictOf(cluster.Admitted), Reason: "admitted", Policy: 1,
		Shadow: true, Counterfactual: WasEvicted, EvictedBy: "web", EvictionNumber: 1, NoticeUntil: 32000}})
	same(t, "evictions", s.Head.Evictions, 1)
	hours, err := store.Tallies(t.Context(), 0, cluster.Hour)
	check(t, err)
	same(t, "tallies", hours, []Tally{{Type: "small", Arrivals: 2, Refused: 1, Revenue: 1.5, AdmitAllRevenue: 1.25, Forecast: -1,
		Evicted: 2, AdmitAllEvicted: 1, PlacementGain: 0.125, Reported: 1, LastReason: "keeping room"}})
	state := []byte(`{"version":1}`)
	same(t, "accounts", s.Accounts, []Account{{Queue, "a", state}, {ShadowTerms, "a", state}, {Terms, "a", state}})
	same(t, "requests", positions(t, store, Filter{}), []int64{1, 2})
	latest, err := leader.Latest(t.Context(), []string{"early"})
	check(t, err)
	same(t, "tombstone", latest["early"], &Request{Position: 3, ID: "early", Status: Tombstone, Arrival: 5000, End: 5000, Changed: 3})

	check(t, leader.Commit(t.Context(), &Batch{
		Head: &s.Head, DroppedAccounts: s.Accounts[1:2], Accounts: []Account{{Queue, "a", []byte("{}")}},
	}))
	same(t, "accounts left", snapshot(t, leader).Accounts, []Account{{Queue, "a", []byte("{}")}, {Terms, "a", state}})
}

func (p place) read(t *testing.T) *Store {
	read, where := ReadFolder, p.dir
	if p.url != "" {
		read, where = ReadPostgres, p.url
	}
	store, err := read(t.Context(), where)
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// Format 1 kept shadow mode in prose. A reader, a backup and the migration must all take that apart alike.
func splitsTheProseOfFormat1(t *testing.T, fresh func() place) {
	p := fresh()
	p.load(t, "testdata/format1.sql")
	p.exec(t, `UPDATE usher_requests SET twin_verdict = 'shadow: refused', reason = 'für node-1; the policy would have rejected it: it keeps room'
			WHERE position = 2;
		UPDATE usher_requests SET twin_verdict = 'shadow: no room', reason = 'a; the policy would have rejected it: "b" is full' WHERE position = 3;
		INSERT INTO usher_accounts VALUES ('shadow: type small', '{}')`)
	want := func(store *Store) {
		rows, err := store.Requests(t.Context(), Filter{})
		check(t, err)
		var got []string
		for _, r := range rows {
			got = append(got, fmt.Sprint(r.Shadow, "|", r.Counterfactual, "|", r.Reason, "|", r.CounterfactualReason))
		}
		same(t, "rows", got, []string{
			"false|||", "true|refused|für node-1|it keeps room", `true|no room|a; the policy would have rejected it: "b" is full|`,
		})
		same(t, "running", positions(t, store, Filter{Status: Admitted, Node: "gpu-2"}), []int64{2})
	}
	reader, backup := p.read(t), place{dir: t.TempDir()}
	want(reader)
	check(t, reader.Backup(t.Context(), backup.dir))
	p.exec(t, "SELECT twin_verdict FROM usher_requests") // so it was not migrated
	for _, migrated := range []*Store{backup.open(t), p.open(t)} {
		want(migrated)
		same(t, "accounts", snapshot(t, lead(t, migrated)).Accounts,
			[]Account{{ShadowTerms, "type small", []byte("{}")}, {Terms, "type small", []byte(`{"version":1}`)}})
	}
}

func TestVerdictsAreStoredInWords(t *testing.T) {
	for v, want := range []Verdict{"admitted", "refused", "no room", "too large"} {
		back, final := want.Final()
		if VerdictOf(cluster.Verdict(v)) != want || back != cluster.Verdict(v) || !final {
			t.Errorf("%q is read as %v, %v", want, back, final)
		}
	}
	if _, final := Undecided.Final(); final {
		t.Error("a request that waits has a final verdict")
	}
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
		Verdict: "admit", Policy: 1, Counterfactual: "no-room", HeldUntil: cluster.Forever}
	web := &Request{Position: 3, ID: "web", Digest: 7, Type: "small", Count: 1, Demand: Amounts{"cpu": unit}, PricePerHour: 0.1,
		Status: Rejected, Arrival: 2000, End: 2000, Changed: 3, Verdict: "refuse", Reason: "keeping room", Policy: 1, Counterfactual: "admit", HeldUntil: 8000}

	same(t, "snapshot", snapshot(t, leader), &Snapshot{
		Head: Head{Position: 9, At: 5000, LastNode: "gpu-1", Configured: "auto", Shadow: true, TalliedPosition: 8, TalliedAt: 4000},
		Held: []*Request{train, web},
		Nodes: []Node{{Name: "gpu-1", State: Cordoned}, {Name: "gpu-2", State: Open, Added: 1,
			Shape: &Shape{Pool: "gpu", Capacity: Amounts{"cpu": 64 * unit, "gpu": 8 * unit}, Devices: []string{"gpu"}, Labels: map[string]string{"zone": "a"}}}},
		Events:      []Event{{ID: "launch", Type: "large", From: 6000, To: 7000, Factor: 3, Note: "a new model"}},
		Accounts:    []Account{{Terms, "type small", []byte(`{"version":1}`)}},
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
	same(t, "tallies", hours, []Tally{{Type: "small", Arrivals: 10, Refused: 1, NoRoom: 2, TooLarge: 3, AdmitAllRejected: 4, Imported: 5,
		Revenue: 1.5, AdmitAllRevenue: 1.25, Forecast: -1}})
}
