package ledger

import (
	"database/sql"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	// These mostly wait for timeouts, so they all run at once, each in a schema of its own.
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, place){
		"one of replicas that start together leads":  oneOfManyLeads,
		"a silent leader loses the lock":             silentLeaderLosesLock,
		"so does one silent in a transaction":        silentTransactionLosesLock,
		"so does one frozen while sending":           frozenSenderLosesLock,
		"a leader that speaks keeps the lock":        speakingLeaderKeepsLock,
		"a commit that hangs gives an error":         hangingCommitFails,
		"a follower notices a ledger that went back": followerNoticesALedgerThatWentBack,
		"reading makes no ledger":                    readingMakesNoLedger,
		"a host that is read-only is passed over":    readOnlyHostIsPassedOver,
	} {
		p := place{url: server.NewSchema() + "&synchronous_commit=off", hurried: true}
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, p) }) })
	}
	tests.Wait()

	t.Run("a role that may not create tables is told what to grant", func(t *testing.T) { roleNeedsGrant(t, server) })
	t.Run("a pooler must be in session mode", func(t *testing.T) { poolerNeedsSessions(t, server) })
	t.Run("a replica may start while the database is away", func(t *testing.T) { startsWhileAway(t, server) })

	t.Run("a crash loses nothing", func(t *testing.T) {
		store := place{url: server.URL() + "&synchronous_commit=off"}.open(t)
		leader := lead(t, store)
		check(t, leader.Commit(t.Context(), arrivals(1, 3)))
		server.Kill()
		if leader.Commit(t.Context(), &Batch{}) == nil {
			t.Error("it still leads with no database")
		}
		server.Restart()
		same(t, "rows", snapshot(t, awaitLead(t, store)).Held, arrivals(1, 3).Arrived)
	})
}

func awaitLead(t *testing.T, store *Store) *Leader {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		leader, err := store.Lead(t.Context(), "http://next")
		if err == nil {
			t.Cleanup(leader.Close)
			return leader
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func oneOfManyLeads(t *testing.T, p place) {
	p.hurried = false
	stores, errs := make([]*Store, 4), make([]error, 4)
	var opening sync.WaitGroup
	for i := range stores {
		opening.Go(func() { stores[i], errs[i] = p.tryOpen(t) })
	}
	opening.Wait()
	check(t, errors.Join(errs...))
	wantAddress := func(want string) {
		address, err := stores[3].LeaderAddress(t.Context())
		check(t, err)
		same(t, "address", address, want)
	}
	wantAddress("")
	leader := lead(t, stores[0])
	for _, store := range stores {
		t.Cleanup(func() { _ = store.Close() })
		if _, err := store.Lead(t.Context(), "http://other"); !errors.Is(err, ErrNotLeader) {
			t.Errorf("got %v, want ErrNotLeader", err)
		}
	}
	wantAddress("http://leader")
	leader.Close()
	wantAddress("")
	lead(t, stores[1])
}

func wantDeposed(t *testing.T, p place, old *Leader) {
	next := awaitLead(t, place{url: p.url}.open(t))
	if old.Commit(t.Context(), arrivals(1, 1)) == nil {
		t.Error("the old leader committed")
	}
	same(t, "snapshot", snapshot(t, next), &Snapshot{})
}

func silentLeaderLosesLock(t *testing.T, p place) {
	old := lead(t, p.open(t))
	snapshot(t, old)
	wantDeposed(t, p, old)
}

func silentTransactionLosesLock(t *testing.T, p place) {
	old := lead(t, p.open(t))
	check(t, old.exec(t.Context(), begin, sqlWith(fence, old.epoch)))
	wantDeposed(t, p, old)
}

func frozenSenderLosesLock(t *testing.T, p place) {
	old := lead(t, p.open(t))
	check(t, old.session.(*postgresSession).conn.Raw(func(conn any) error {
		wire := conn.(*stdlib.Conn).Conn().PgConn().Frontend()
		wire.Send(&pgproto3.Parse{Query: `UPDATE usher_head SET head = '{"position":1}'`})
		wire.Send(&pgproto3.Bind{})
		wire.Send(&pgproto3.Execute{})
		return wire.Flush() // with no Sync
	}))
	wantDeposed(t, p, old)
}

func speakingLeaderKeepsLock(t *testing.T, p place) {
	leader, rival := lead(t, p.open(t)), p.open(t)
	for start := time.Now(); time.Since(start) < answerWithin+time.Second; time.Sleep(200 * time.Millisecond) {
		check(t, leader.Commit(t.Context(), &Batch{}))
		if _, err := rival.Lead(t.Context(), ""); !errors.Is(err, ErrNotLeader) {
			t.Fatalf("got %v, want ErrNotLeader", err)
		}
	}
}

func hangingCommitFails(t *testing.T, p place) {
	store, behind := p.open(t), p.connect(t)
	defer behind.Close()
	leader := lead(t, store)
	blocker, err := behind.BeginTx(t.Context(), &sql.TxOptions{})
	check(t, err)
	_, err = blocker.Exec("LOCK usher_requests")
	check(t, err)
	if leader.Commit(t.Context(), arrivals(1, 1)) == nil {
		t.Error("it committed to a locked table")
	}
	check(t, blocker.Rollback())
	awaitLead(t, store)
}

func TestErrorsKeepThePasswordSecret(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it never answers
	check(t, err)
	defer silent.Close()
	address := silent.Addr().String()
	for _, url := range []string{
		"postgres://usher:hunter2@" + address + "/db",
		"postgres://usher:hunter2%zz@" + address + "/db",
		"postgres://usher@" + address + "/db?password=hunter2&sslmode=perhaps",
		"postgres://" + address + "/hunter2@" + address + "/db", // a password that starts with digits and a slash
		"mysql://usher:hunter2@" + address + "/db",
	} {
		if _, err := ReadPostgres(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
