package ledger

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// pruneAll prunes in steps of three, and checks that none deletes more.
func pruneAll(t *testing.T, store *Store, l *Leader, before cluster.Millis) {
	t.Helper()
	for range 100 {
		had := len(positions(t, store, Filter{}))
		more, err := l.Prune(t.Context(), before, 3)
		check(t, err)
		if gone := had - len(positions(t, store, Filter{})); gone > 3 {
			t.Fatalf("one step deleted %d requests", gone)
		}
		if !more {
			return
		}
	}
	t.Fatal("pruning never ended")
}

func prunesPastOldLiveRequests(t *testing.T, fresh func() place) {
	ctx, store := t.Context(), fresh().open(t)
	leader := lead(t, store)
	check(t, leader.Import(ctx, []*Request{ended(-6, 1), ended(-5, 1), ended(-4, 100), ended(-3, 1), ended(-2, 1), ended(-1, 99)}))
	b := arrivals(1, 7)
	for position := int64(8); position <= 20; position++ {
		b.Arrived = append(b.Arrived, ended(position, 99))
	}
	stillHeld, noLongerHeld := ended(21, 21), ended(22, 22)
	stillHeld.HeldUntil, noLongerHeld.HeldUntil = 201, 200
	b.Arrived = append(b.Arrived, stillHeld, noLongerHeld, ended(23, 100), ended(150, 150))
	b.Head.At = 200
	check(t, leader.Commit(ctx, b))

	pruneAll(t, store, leader, 100)
	same(t, "kept", positions(t, store, Filter{}), []int64{-4, 1, 2, 3, 4, 5, 6, 7, 21, 23, 150})

	check(t, leader.Commit(ctx, &Batch{Head: &Head{At: 300}, Changed: []*Request{ended(2, 250)}}))
	pruneAll(t, store, leader, 251)
	same(t, "kept by the next pass", positions(t, store, Filter{}), []int64{1, 3, 4, 5, 6, 7})
}

func prunesWhatElseIsOld(t *testing.T, fresh func() place) {
	ctx, store := t.Context(), fresh().open(t)
	leader := lead(t, store)
	const before = talliesKept + 7
	b := &Batch{Head: &Head{At: before}, Events: []Event{{ID: "over", To: before - 1}, {ID: "recent", To: before}},
		Policies: []Policy{{Version: 1}, {Version: 2}, {Version: 3}},
		Switches: []Switch{{Position: 1, Version: 2}, {Position: 2, Version: 3}, {Position: 3, Version: 1, Pinned: true}}}
	for hour := range cluster.Millis(8) {
		b.Tallies = append(b.Tallies, Tally{Hour: hour})
	}
	check(t, leader.Commit(ctx, b))
	pruneAll(t, store, leader, before)

	same(t, "snapshot", snapshot(t, leader),
		&Snapshot{Head: *b.Head, Events: b.Events[1:], Switch: &b.Switches[2], Policy: &b.Policies[0], LastVersion: 3})
	switched, err := store.Switches(ctx, 0)
	check(t, err)
	same(t, "switches", switched, b.Switches[2:])
	unused, err := store.Policy(ctx, 2)
	check(t, err)
	same(t, "the version that nothing names", unused, nil)
	hours, err := store.Tallies(ctx, 0, before)
	check(t, err)
	same(t, "tallies", hours, b.Tallies[7:])
}
