package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
	"github.com/usher/usher/internal/fault"
)

// TestBothDatabases runs one suite on each. A test calls fresh for every empty ledger that it needs.
func TestBothDatabases(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, fresh func() place) {
		for _, test := range suite {
			t.Run(test.name, func(t *testing.T) { test.run(t, fresh) })
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		run(t, func() place { return place{dir: t.TempDir()} })
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := pgtest.Start(t)
		run(t, func() place { return place{url: server.NewSchema()} })
	})
}

var suite = []struct {
	name string
	run  func(t *testing.T, fresh func() place)
}{
	{"agrees with a model", agreesWithModel},
	{"fences a deposed leader", fencesDeposedLeader},
	{"stores all or none", storesAllOrNone},
	{"reads past a page", readsPastAPage},
	{"finds text, and a customer's evictions", findsTextAndACustomersEvictions},
	{"tells apart ids with one hash", tellsApartIDsWithOneHash},
	{"finds ids across restarts and prunes them", findsIDsAcrossRestarts},
	{"prunes past old live requests", prunesPastOldLiveRequests},
	{"prunes what else is old", prunesWhatElseIsOld},
	{"backs up during commits", backsUpDuringCommits},
	{"opens format 1", opensFormat1},
	{"opens format 2", opensFormat2},
	{"splits the prose of format 1", splitsTheProseOfFormat1},
	{"notices lost rows", noticesLostRows},
	{"refuses a newer format", refusesNewerFormat},
	{"reads no history where it need not", readsNoHistory},
}

func fencesDeposedLeader(t *testing.T, fresh func() place) {
	ctx, p := t.Context(), fresh()
	store := p.open(t)
	for name, write := range map[string]func(*Leader) error{
		"commit": func(l *Leader) error { return l.Commit(ctx, arrivals(1, 1)) },
		"import": func(l *Leader) error { return l.Import(ctx, []*Request{ended(-1, 1)}) },
		"prune":  func(l *Leader) error { _, err := l.Prune(ctx, 1, 1); return err },
		"empty":  func(l *Leader) error { return l.Commit(ctx, &Batch{}) },
	} {
		deposed := lead(t, store)
		if p.url == "" {
			lead(t, store)
		} else {
			p.exec(t, "UPDATE usher_head SET epoch = epoch + 1") // as if the lock had failed to keep another out
		}
		if err := write(deposed); !errors.Is(err, ErrNotLeader) {
			t.Errorf("%s: got %v, want ErrNotLeader", name, err)
		}
	}
	same(t, "rows", positions(t, store, Filter{}), nil)
}

func storesAllOrNone(t *testing.T, fresh func() place) {
	ctx, store := t.Context(), fresh().open(t)
	leader := lead(t, store)
	check(t, leader.Commit(ctx, arrivals(1, 2)))
	want := snapshot(t, leader)

	// Each fails at its very end, after several round trips.
	bad := arrivals(3, 40)
	bad.Changed, bad.Switches = []*Request{ended(1, 9)}, []Switch{{Position: 5}, {Position: 5}}
	for i := range statementsPerTrip {
		bad.DroppedEvents = append(bad.DroppedEvents, fmt.Sprint(i))
	}
	if leader.Commit(ctx, bad) == nil {
		t.Fatal("a batch with a key twice was stored")
	}
	if leader.Commit(ctx, arrivals(3, 3)) == nil {
		t.Fatal("a leader went on after an error")
	}
	imported := arrivals(-pageRows, -1).Arrived
	imported = append(imported, running(-1))
	if lead(t, store).Import(ctx, imported) == nil {
		t.Fatal("an import with a key twice was stored")
	}
	leader = lead(t, store)
	if leader.Import(ctx, []*Request{running(50)}) == nil {
		t.Fatal("a row was imported among the arrivals")
	}
	same(t, "snapshot", snapshot(t, leader), want)
	same(t, "rows", positions(t, store, Filter{}), []int64{1, 2})
}

func readsPastAPage(t *testing.T, fresh func() place) {
	ctx, store := t.Context(), fresh().open(t)
	leader, b := lead(t, store), arrivals(1, pageRows+7)
	var ids []string
	for i, r := range b.Arrived {
		ids = append(ids, r.ID)
		b.Tallies = append(b.Tallies, Tally{Hour: cluster.Millis(i / 3), Type: fmt.Sprint(i % 3)})
	}
	b.Arrived[5].HeldUntil = cluster.Day // the counterfactual's rows come first in the index
	check(t, leader.Commit(ctx, b))

	same(t, "held", snapshot(t, leader).Held, b.Arrived)
	latest, err := leader.Latest(ctx, ids)
	check(t, err)
	same(t, "ids found", len(latest), len(ids))
	for _, f := range []Filter{{}, {NewestFirst: true}} {
		same(t, "rows listed", len(positions(t, store, f)), len(ids))
	}
	hours, err := store.Tallies(ctx, 0, cluster.Forever)
	check(t, err)
	same(t, "tallies", hours, b.Tallies)
}

func backsUpDuringCommits(t *testing.T, fresh func() place) {
	ctx, store := t.Context(), fresh().open(t)
	leader := lead(t, store)
	const before = pageRows + 1
	check(t, leader.Commit(ctx, arrivals(1, before)))

	dir := filepath.Join(t.TempDir(), "copy ?#%")
	done := make(chan error, 1)
	go func() { done <- store.Backup(ctx, dir) }()
	for position := int64(before + 1); len(done) == 0; position++ {
		b := arrivals(position, position)
		b.Tallies = []Tally{{Arrivals: position}}
		check(t, leader.Commit(ctx, b))
	}
	check(t, <-done)

	files, err := os.ReadDir(dir)
	check(t, err)
	same(t, "files", len(files), 2)
	copied := place{dir: dir}.open(t)
	got := snapshot(t, lead(t, copied))
	same(t, "rows", got.Held, arrivals(1, max(got.Head.Position, before)).Arrived)
	hours, err := copied.Tallies(ctx, 0, 1)
	check(t, err)
	if got.Head.Position > before {
		same(t, "tallies", hours, []Tally{{Arrivals: got.Head.Position}})
	} else {
		same(t, "tallies", hours, nil)
	}

	check(t, copied.Close())
	wantFault(t, store.Backup(ctx, dir), "exists already")
}

func refusesNewerFormat(t *testing.T, fresh func() place) {
	p := fresh()
	check(t, p.open(t).Close())
	p.exec(t, "INSERT INTO usher_migrations (version_id, is_applied) VALUES (999, true)")
	_, err := p.tryOpen(t)
	wantFault(t, err, "format 999, from a newer usher")
}

func wantFault(t *testing.T, err error, words string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a fault that says %q", err, words)
	}
}
