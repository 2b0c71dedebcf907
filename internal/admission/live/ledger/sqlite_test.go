package ledger

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestFolderIsPrivateAndOpenOnce(t *testing.T) {
	ctx, p := t.Context(), place{dir: filepath.Join(t.TempDir(), "new", "a b?mode=ro#c%41")}
	store := p.open(t)
	leader := lead(t, store)
	check(t, leader.Commit(ctx, arrivals(1, 2)))
	_, err := p.tryOpen(t)
	wantFault(t, err, "in use by another usher")
	for _, name := range []string{".", "ledger.db", "ledger.db-wal", "ledger.db-shm", "lock"} {
		info, err := os.Stat(filepath.Join(p.dir, name))
		check(t, err)
		same(t, name+": what others may do", info.Mode().Perm()&0o077, 0)
	}
	address, err := store.LeaderAddress(ctx)
	check(t, err)
	same(t, "address", address, "http://leader")

	read := func() {
		reader, err := ReadFolder(ctx, p.dir)
		check(t, err)
		defer reader.Close()
		same(t, "rows", positions(t, reader, Filter{}), []int64{1, 2})
		check(t, reader.Backup(ctx, t.TempDir()))
		if _, err := reader.Lead(ctx, ""); err == nil {
			t.Error("a reader took the lead")
		}
	}
	read()
	positions(t, store, Filter{}) // leaves a reader open after the leader has gone
	leader.Close()
	check(t, store.Close())
	if _, err := os.Stat(filepath.Join(p.dir, "ledger.db-wal")); err == nil {
		t.Error("a clean stop left a log")
	}
	read()
	same(t, "held after reopening", len(snapshot(t, lead(t, p.open(t))).Held), 2)
}

func TestRefusesWhatIsNoLedgerAndLeavesItAlone(t *testing.T) {
	text, other := place{dir: t.TempDir()}, place{dir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(text.dir, ledgerFile), []byte(strings.Repeat("notes\n", 99)), 0o600))
	other.exec(t, "CREATE TABLE recipes (name TEXT)")
	for _, p := range []place{text, other} {
		before, err := os.ReadFile(filepath.Join(p.dir, ledgerFile))
		check(t, err)
		_, err = p.tryOpen(t)
		wantFault(t, err, "not a ledger")
		_, err = ReadFolder(t.Context(), p.dir)
		wantFault(t, err, "not a ledger")
		after, err := os.ReadFile(filepath.Join(p.dir, ledgerFile))
		check(t, err)
		same(t, "the file", after, before)
	}
	_, err := ReadFolder(t.Context(), t.TempDir())
	wantFault(t, err, "cannot read a ledger")
	_, err = OpenFolder(t.Context(), filepath.Join(text.dir, ledgerFile))
	wantFault(t, err, "as a data folder")
}

// The limit is the whole process's, so this test must not be parallel.
func TestRecoversFromFullDisk(t *testing.T) {
	ctx, store := t.Context(), place{dir: t.TempDir()}.open(t)
	var unlimited syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 19, Max: unlimited.Max}))
	makeRoom := func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited)) }
	defer makeRoom()

	// Go on as the service does, until not even a new leader can store anything.
	var stored int64
	for before := int64(-1); stored > before; {
		before = stored
		leader, err := store.Lead(ctx, "")
		for err == nil {
			if err = leader.Commit(ctx, arrivals(stored+1, stored+50)); err == nil {
				stored += 50
			}
			if stored > 1e5 {
				t.Fatal("the disk never filled")
			}
		}
	}
	if listed := len(positions(t, store, Filter{})); stored == 0 || listed != int(stored) {
		t.Fatalf("%d rows listed on the full disk, %d stored", listed, stored)
	}
	makeRoom()
	leader := lead(t, store)
	check(t, leader.Commit(ctx, arrivals(stored+1, stored+50)))
	same(t, "rows", snapshot(t, leader).Held, arrivals(1, stored+50).Arrived)
}

func TestCommitsGoOnUnderAnOpenRead(t *testing.T) {
	ctx, store := t.Context(), place{dir: t.TempDir()}.open(t)
	leader := lead(t, store)
	check(t, leader.Commit(ctx, arrivals(1, 2)))
	seen := int64(0)
	check(t, store.db.query(ctx, sqlWith("SELECT position FROM usher_requests"), func(*sql.Rows) error {
		seen++
		return leader.Commit(ctx, arrivals(2+seen, 2+seen))
	}))
	same(t, "rows that the reader saw", seen, 2)
}

func TestLogStaysBoundedUnderBusyReaders(t *testing.T) {
	p := place{dir: t.TempDir()}
	store := p.open(t)
	leader := lead(t, store)
	check(t, leader.Commit(t.Context(), arrivals(1, 3000)))
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 3 {
		readers.Go(func() {
			for ctx.Err() == nil {
				_, _ = store.Requests(ctx, Filter{Customer: "nobody"})
			}
		})
	}
	const noteBytes = 128 << 10
	for i := range 4 * logBytes / noteBytes {
		note := strings.Repeat(string(rune('a'+i%2)), noteBytes)
		check(t, leader.Commit(ctx, &Batch{Head: &Head{}, Events: []Event{{ID: "e", Note: note}}}))
		log, err := os.Stat(filepath.Join(p.dir, "ledger.db-wal"))
		check(t, err)
		if log.Size() > 3*logBytes {
			t.Fatalf("the log has grown to %d MiB", log.Size()>>20)
		}
	}
}
