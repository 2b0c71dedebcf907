package ledger

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A place is where one ledger is kept.
type place struct {
	dir, url string
	hurried  bool // a leader loses the lock by silence, as it does outside tests
}

func (p place) tryOpen(t testing.TB) (*Store, error) {
	if p.url != "" {
		store, err := OpenPostgres(t.Context(), p.url)
		if err == nil && !p.hurried {
			store.db.(*postgresDB).silence = time.Hour
		}
		return store, err
	}
	return OpenFolder(t.Context(), p.dir)
}

func (p place) open(t testing.TB) *Store {
	t.Helper()
	s, err := p.tryOpen(t)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// exec runs SQL behind the ledger's back.
func (p place) exec(t testing.TB, script string) {
	t.Helper()
	db := p.connect(t)
	defer db.Close()
	_, err := db.Exec(script)
	check(t, err)
}

func lead(t testing.TB, s *Store) *Leader {
	t.Helper()
	l, err := s.Lead(t.Context(), "http://leader")
	check(t, err)
	t.Cleanup(l.Close)
	return l
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		shown, _ := json.Marshal([]T{got, want})
		t.Fatalf("%s: got, then wanted:\n%.4000s", what, shown)
	}
}

func running(position int64) *Request {
	return &Request{Position: position, ID: fmt.Sprint("vm-", position), Digest: position * 7919, Type: "small", Count: 1,
		Demand: Amounts{"cpu": 2 * cluster.Unit, "memory": 8 * cluster.Unit}, PricePerHour: 0.096,
		Status: Admitted, Arrival: cluster.Millis(position), Start: cluster.Millis(position), Changed: position,
		Seats: []Seat{{Node: "node-1"}}, Verdict: "admit", Counterfactual: "admit", Policy: 1, HeldUntil: cluster.Forever}
}

func ended(position int64, at cluster.Millis) *Request {
	r := running(position)
	r.Status, r.End, r.HeldUntil = Released, at, 0
	return r
}

// arrivals returns a batch of running requests at the positions from first to last.
func arrivals(first, last int64) *Batch {
	b := &Batch{Head: &Head{Position: last, At: cluster.Millis(last)}}
	for position := first; position <= last; position++ {
		b.Arrived = append(b.Arrived, running(position))
	}
	return b
}

func positions(t testing.TB, s *Store, f Filter) []int64 {
	t.Helper()
	found, err := s.Requests(t.Context(), f)
	check(t, err)
	var all []int64
	for _, r := range found {
		all = append(all, r.Position)
	}
	return all
}

func snapshot(t testing.TB, l *Leader) *Snapshot {
	t.Helper()
	s, err := l.Snapshot(t.Context())
	check(t, err)
	return s
}

func (p place) connect(t testing.TB) *sql.DB {
	if p.url == "" {
		return sqlitePool(filepath.Join(p.dir, ledgerFile), "rwc", nil)
	}
	db, err := sql.Open("pgx", p.url)
	check(t, err)
	return db
}
