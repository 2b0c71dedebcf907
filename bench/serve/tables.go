package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const megabyte = 1e6

type bench struct {
	dir, database string
	traffic       *traffic
	usher         *server
}

func (b *bench) data() string { return filepath.Join(b.dir, "data") }

func (b *bench) ledgerFlags() []string {
	if b.database != "" {
		return []string{"--database", b.database}
	}
	return []string{"--data", b.data()}
}

func (b *bench) start(ledgerFlags ...string) *server {
	file := filepath.Join(b.dir, "cluster.yaml")
	kit.Check(os.WriteFile(file, b.traffic.clusterFile(), 0o600))
	return launch(usherRole, append([]string{"serve", "--cluster", file, "--listen", "127.0.0.1:0"}, ledgerFlags...)...)
}

// singleRows opens a table in the same kind of database, as durable as the ledger. The ledger brings the drivers.
func (b *bench) singleRows() *sql.DB {
	driver, source := "sqlite", "file:"+filepath.Join(b.dir, "rows.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)"
	if b.database != "" {
		driver, source = "pgx", b.database
	}
	db := kit.Must(sql.Open(driver, source))
	kit.Must(db.Exec("CREATE TABLE single_rows (body TEXT)"))
	return db
}

func commitsPerSecond(db *sql.DB, body string) float64 {
	insert := kit.Must(db.Prepare("INSERT INTO single_rows VALUES ($1)"))
	defer insert.Close()
	commits, began := 0, time.Now()
	for ; time.Since(began) < time.Second/2; commits++ {
		kit.Must(insert.Exec(body))
	}
	return float64(commits) / time.Since(began).Seconds()
}

// rate has the arms take turns, and takes each ratio within its round.
func (b *bench) rate() {
	db, empty := b.singleRows(), launch(emptyRole)
	defer db.Close()
	defer empty.stop()
	var commits, overCommits, overEmpty, overTarget []float64
	var bursts [3][]burst
	for range *rounds {
		b.awaitRest() // or a training would slow the baselines
		single, bare := commitsPerSecond(db, b.traffic.bodies[0]), send(empty, b.traffic.orders())
		decided := b.traffic.order(b.usher)
		for i, one := range []burst{bare, decided, b.traffic.release(b.usher)} {
			bursts[i] = append(bursts[i], one)
		}
		rate := decided.perSecond()
		commits, overCommits, overEmpty = append(commits, single), append(overCommits, rate/single), append(overEmpty, rate/bare.perSecond())
		overTarget = append(overTarget, rate/min(5*single, bare.perSecond()/2))
	}
	kit.Header("Arm", "A second", "Server's processor time a call (µs)")
	kit.Row("Single-row durable commits | %s | ", spread("%.0f", commits))
	for i, name := range []string{"Empty handler", "Durable decisions", "Durable releases"} {
		var rates, micros []float64
		for _, one := range bursts[i] {
			rates, micros = append(rates, one.perSecond()), append(micros, 1e6*one.cpuSeconds/float64(len(one.millis)))
		}
		kit.Row("%s | %s | %s", name, spread("%.0f", rates), spread("%.0f", micros))
	}
	fmt.Fprintf(os.Stdout, "\nDecisions are %s times the commits, %s of the empty handler, and %s of the target. A commit holds %.0f calls.\n",
		spread("%.1f", overCommits), spread("%.2f", overEmpty), spread("%.2f", overTarget),
		b.usher.metric("usher_commit_calls_sum")/b.usher.metric("usher_commit_calls_count"))
}

func (b *bench) awaitRest() {
	for b.usher.status().Training.Running {
		time.Sleep(20 * time.Millisecond)
	}
}

// latency pins the policy to keep the service at rest, and otherwise asks for one training after another.
func (b *bench) latency() {
	var rest, busy arm
	for range *rounds {
		b.usher.call(http.MethodPut, "/v1/policy/pin", fmt.Sprintf(`{"version": %d}`, b.usher.status().PolicyVersion))
		b.awaitRest()
		rest.run(b, func() {})
		b.usher.call(http.MethodDelete, "/v1/policy/pin", "")
		busy.run(b, func() { b.usher.call(http.MethodPost, "/v1/policy/retrain", "") })
	}
	kit.Header("Arm", "Median (ms)", "99th percentile (ms)", "Longest (ms)", "Calls a second", "Share of the time in training")
	rest.print("At rest")
	busy.print("Retraining")
	var ratios []float64
	for i := range rest.tails {
		ratios = append(ratios, busy.tails[i]/rest.tails[i])
	}
	fmt.Fprintf(os.Stdout, "\nThe 99th percentile while retraining is %.2f times that at rest; by round, %s.\n",
		quantile(0.99, busy.millis)/quantile(0.99, rest.millis), spread("%.2f", ratios))
}

// An arm gathers the latency of orders and releases alike.
type arm struct {
	millis, tails   []float64
	seconds         float64
	looks, training int
}

// run plays a round, and calls idle whenever it finds no training under way.
func (a *arm) run(b *bench, idle func()) {
	idle()
	done := make(chan []burst)
	go func() { done <- []burst{b.traffic.order(b.usher), b.traffic.release(b.usher)} }()
	for {
		select {
		case bursts := <-done:
			millis := slices.Concat(bursts[0].millis, bursts[1].millis)
			a.millis, a.tails = append(a.millis, millis...), append(a.tails, quantile(0.99, millis))
			a.seconds += bursts[0].seconds + bursts[1].seconds
			return
		case <-time.After(10 * time.Millisecond):
			if a.looks++; b.usher.status().Training.Running {
				a.training++
			} else {
				idle()
			}
		}
	}
}

func (a *arm) print(name string) {
	kit.Row("%s | %.1f | %.1f | %.0f | %.0f | %.0f%%", name, quantile(0.5, a.millis), quantile(0.99, a.millis), slices.Max(a.millis),
		float64(len(a.millis))/a.seconds, 100*float64(a.training)/float64(a.looks))
}

func quantile(p float64, values []float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// history runs one process to the full length. On the way, it starts others on backups of its ledger.
func (b *bench) history() {
	const steps = 5
	kit.Header("Orders so far", "Running", "Least heap (MB)", "Most resident (MB)", "Processor time a call (µs)", "Ledger (MB)", "Start on a backup (s)", "Its processor time (s)")
	for first, step := b.traffic.sent, 1; step <= steps; step++ {
		var heap, resident []float64
		calls, cpuSeconds := 0, 0.0
		for len(heap) == 0 || b.traffic.sent < first+(*orders-first)*step/steps {
			for _, one := range []burst{b.traffic.order(b.usher), b.traffic.release(b.usher)} {
				calls, cpuSeconds = calls+len(one.millis), cpuSeconds+one.cpuSeconds
			}
			// The collector sets its next goal at twice what it found alive.
			heap, resident = append(heap, b.usher.metric("go_memstats_next_gc_bytes")/2), append(resident, b.usher.metric("process_resident_memory_bytes"))
		}
		bytes, seconds, startCPU := b.startOnBackup()
		kit.Row("%d | %d | %.0f | %.0f | %.0f | %.0f | %.2f | %.2f", b.traffic.sent, len(b.traffic.live),
			slices.Min(heap)/megabyte, slices.Max(resident)/megabyte, 1e6*cpuSeconds/float64(calls), bytes/megabyte, seconds, startCPU)
	}
	b.usher.end(os.Kill)
	began := time.Now()
	b.usher = b.start(b.ledgerFlags()...)
	fmt.Fprintf(os.Stdout, "\nAfter kill -9 it was ready in %.2f s.\n", time.Since(began).Seconds())
	b.checkRunning(b.usher)
}

func (b *bench) startOnBackup() (bytes, seconds, cpuSeconds float64) {
	ctx, backup := context.Background(), filepath.Join(b.dir, "backup")
	open, source := ledger.ReadFolder, b.data()
	if b.database != "" {
		open, source = ledger.OpenPostgres, b.database
	}
	store := kit.Must(open(ctx, source))
	defer store.Close()
	kit.Check(store.Backup(ctx, backup))
	defer func() { kit.Check(os.RemoveAll(backup)) }()
	for _, file := range kit.Must(os.ReadDir(backup)) {
		bytes += float64(kit.Must(file.Info()).Size())
	}
	b.awaitRest()
	began := time.Now()
	restored := b.start("--data", backup)
	defer restored.end(os.Kill)
	seconds, cpuSeconds = time.Since(began).Seconds(), restored.metric(cpuMetric)
	b.checkRunning(restored)
	return bytes, seconds, cpuSeconds
}

func (b *bench) checkRunning(s *server) {
	if running := s.status().Running; running != len(b.traffic.live) {
		kit.Check(fmt.Errorf("%d requests run after a restart, not %d", running, len(b.traffic.live)))
	}
}
