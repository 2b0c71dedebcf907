package ledger

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

func roleNeedsGrant(t *testing.T, server *pgtest.Server) {
	admin := place{url: server.URL()}
	guest := place{url: strings.Replace(server.URL(), "usher@", "guest@", 1) + "&search_path=lent"}
	_, err := guest.tryOpen(t)
	wantFault(t, err, `role "guest" does not exist`)
	admin.exec(t, "CREATE ROLE guest LOGIN; CREATE SCHEMA lent")
	_, err = guest.tryOpen(t)
	wantFault(t, err, "may not use it")
	admin.exec(t, "GRANT USAGE ON SCHEMA lent TO guest")
	_, err = guest.tryOpen(t)
	const grant = "GRANT CREATE ON SCHEMA lent TO guest"
	wantFault(t, err, grant)
	admin.exec(t, grant)
	check(t, lead(t, guest.open(t)).Commit(t.Context(), arrivals(1, 1)))
}

func readingMakesNoLedger(t *testing.T, p place) {
	for range 2 {
		_, err := ReadPostgres(t.Context(), p.url)
		wantFault(t, err, "has no ledger")
	}
	check(t, lead(t, place{url: p.url}.open(t)).Commit(t.Context(), arrivals(1, 2)))
	reader, err := ReadPostgres(t.Context(), p.url+"&default_transaction_read_only=on")
	check(t, err)
	defer reader.Close()
	same(t, "rows", positions(t, reader, Filter{}), []int64{1, 2})
	check(t, reader.Backup(t.Context(), t.TempDir()))
	if _, err := reader.Lead(t.Context(), ""); !errors.Is(err, errReadOnly) {
		t.Errorf("a reader that tried to lead got %v", err)
	}
}

func poolerNeedsSessions(t *testing.T, server *pgtest.Server) {
	_, err := place{url: server.Pooler(t, "transaction")}.tryOpen(t)
	wantFault(t, err, "session mode")

	p := place{url: server.Pooler(t, "session")}
	first, second := lead(t, p.open(t)), p.open(t)
	if _, err := second.Lead(t.Context(), ""); !errors.Is(err, ErrNotLeader) {
		t.Errorf("got %v, want ErrNotLeader", err)
	}
	first.Close()
	awaitLead(t, second)
}

// A standby calls itself read-only, as a server does that has this default.
func readOnlyHostIsPassedOver(t *testing.T, p place) {
	standby := pgtest.Start(t)
	place{url: standby.URL()}.exec(t, "ALTER DATABASE postgres SET default_transaction_read_only = on")
	first, err := url.Parse(standby.URL())
	check(t, err)
	both := place{url: strings.Replace(p.url, "@", "@"+first.Host+",", 1)}
	check(t, lead(t, both.open(t)).Commit(t.Context(), arrivals(1, 1)))
}

func startsWhileAway(t *testing.T, server *pgtest.Server) {
	p := place{url: server.NewSchema()}
	server.Stop()
	store := p.open(t)
	if _, err := store.Lead(t.Context(), ""); !isAway(err) {
		t.Errorf("with no database, leading gave %v", err)
	}
	server.Restart()
	check(t, lead(t, store).Commit(t.Context(), arrivals(1, 1)))
}
