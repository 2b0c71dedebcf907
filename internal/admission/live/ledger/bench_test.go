package ledger

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

const (
	batchArrivals = 48
	liveRequests  = 10_000
)

// traffic makes batches of arrivals with random ids, and of as many releases.
type traffic struct {
	leader   *Leader
	position int64
	live     []*Request // oldest first
}

func (f *traffic) commit(b *testing.B, arrivalCount int) {
	batch := arrivals(f.position+1, f.position+int64(arrivalCount))
	f.position = batch.Head.Position
	var ids []string
	for _, r := range batch.Arrived {
		r.ID = rand.Text()
		ids = append(ids, r.ID)
	}
	if over := len(f.live) - liveRequests; over > 0 {
		batch.Changed, f.live = f.live[:over], f.live[over:]
	}
	for _, r := range batch.Changed {
		r.Status, r.End, r.HeldUntil = Released, batch.Head.At, 0
	}
	f.live = append(f.live, batch.Arrived...)
	_, err := f.leader.Latest(b.Context(), ids)
	check(b, err)
	check(b, f.leader.Commit(b.Context(), batch))
}

// singleRowRate returns the durable commits a second of one small row each.
func singleRowRate(b *testing.B, p place) float64 {
	db, insert := p.connect(b), numbered("INSERT INTO singles VALUES (?)")
	if p.url == "" {
		check(b, db.Close())
		db = sqlitePool(filepath.Join(b.TempDir(), "singles.db"), "rwc", []string{"journal_mode(WAL)", "synchronous(FULL)"})
	}
	defer db.Close()
	_, err := db.Exec("CREATE TABLE IF NOT EXISTS singles (id TEXT)")
	check(b, err)
	start, commits := time.Now(), 0.0
	for ; time.Since(start) < time.Second; commits++ {
		_, err := db.Exec(insert, rand.Text())
		check(b, err)
	}
	return commits / time.Since(start).Seconds()
}

// BenchmarkLedger times the service's use of a ledger, with 10,000 live requests, as its history grows.
// A decision is an arrival, with its lookup and its release.
func BenchmarkLedger(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkLedger(b, place{dir: b.TempDir()}) })
	b.Run("postgres", func(b *testing.B) { benchmarkLedger(b, place{url: pgtest.Start(b).URL()}) })
}

func benchmarkLedger(b *testing.B, p place) {
	store, f := p.open(b), new(traffic)
	for _, rows := range []int64{20_000, 1_000_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			restart := func(b *testing.B) {
				var err error
				f.leader, err = store.Lead(b.Context(), "")
				check(b, err)
			}
			restart(b)
			for f.position < rows {
				f.commit(b, 2000)
			}
			b.Run("restart", func(b *testing.B) {
				for b.Loop() {
					f.leader.Close()
					restart(b)
					snapshot(b, f.leader)
				}
			})
			b.Run("commit", func(b *testing.B) {
				for b.Loop() {
					f.commit(b, batchArrivals)
				}
				rate := float64(b.N*batchArrivals) / b.Elapsed().Seconds()
				b.ReportMetric(rate, "decisions/s")
				b.ReportMetric(rate/singleRowRate(b, p), "x-single-row")
				if file, err := os.Stat(filepath.Join(p.dir, ledgerFile)); err == nil {
					b.ReportMetric(float64(file.Size())/float64(f.position), "bytes/row")
				}
			})
			f.leader.Close()
			b.Run("backup", func(b *testing.B) {
				for b.Loop() {
					check(b, store.Backup(b.Context(), b.TempDir()))
				}
			})
		})
	}
}
