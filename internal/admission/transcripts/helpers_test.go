package transcripts

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/numeric"
)

var update = flag.Bool("update", false, "record the transcripts afresh")

const (
	nodes = `
nodes:
  - {name: plain, count: 6, capacity: {cpu: 16, memory: 32}, labels: {zone: a}}
  - {name: gpu, count: 2, capacity: {cpu: 16, memory: 64, gpu: 4}, devices: [gpu], labels: {zone: b}}
`
	types = `
types:
  - {name: small, arrivals_per_hour: 50, mean_lifetime: 1h, demand: {cpu: 1, memory: 3}, price_per_hour: 0.05}
  - {name: large, arrivals_per_hour: 5, mean_lifetime: 1h, demand: {cpu: 12, memory: 16}, price_per_hour: 3}
  - {name: gang, arrivals_per_hour: 3, mean_lifetime: 1h, count: 3, demand: {cpu: 3, memory: 2}, price_per_hour: 0.5}
  - {name: share, arrivals_per_hour: 12, mean_lifetime: 1h, demand: {cpu: 1, gpu: 0.4}, price_per_hour: 0.6, selector: zone=b}
`
	terms = `
headroom_nodes: 1
customers:
  - {name: c0, max_rejected_share: {day: 5%}}
  - {name: c1, max_rejected_share: 20%, rejection_penalty: 0.1}
`
)

// A job is one row of a generated history. Its times are in seconds.
type job struct {
	id, kind, customer, selector string
	arrival, lifetime, declared  int
	count                        int
	cpu, memory, gpu, price      float64
}

// history draws jobs that ask for about load times the cores of the nodes above. Most declare a loose limit.
func history(seed numeric.Seed, jobs int, load float64) []job {
	small := job{kind: "small", count: 1, cpu: 1, memory: 3, price: 0.05}
	share := job{kind: "share", count: 1, cpu: 1, gpu: 0.4, price: 0.6, selector: "zone=b"}
	mix := append(slices.Repeat([]job{small}, 12), share, share, share,
		job{kind: "large", count: 1, cpu: 12, memory: 16, price: 3},
		job{kind: "gang", count: 3, cpu: 3, memory: 2, price: 0.5},
		job{kind: "trainer", count: 2, cpu: 2, memory: 8, gpu: 1, price: 1.2})
	random, now := seed.Random(), 0.0
	drawn := make([]job, jobs)
	for i := range drawn {
		now += random.ExpFloat64() * 62 / load
		j := mix[random.IntN(len(mix))]
		j.id, j.customer, j.arrival = fmt.Sprint("r", i), fmt.Sprint("c", random.IntN(4)), int(now)
		j.lifetime = 1 + int(2200*math.Exp(random.NormFloat64()))
		if random.IntN(5) > 0 {
			j.declared = j.lifetime * (1 + random.IntN(3))
		}
		drawn[i] = j
	}
	return drawn
}

// abridged keeps the first lines of a long transcript, and a digest for each block of the rest.
func abridged(lines []string) []string {
	const whole, block = 120, 100
	kept := slices.Clone(lines[:min(whole, len(lines))])
	for part := range slices.Chunk(lines[len(kept):], block) {
		digest := fnv.New64a()
		digest.Write([]byte(strings.Join(part, "\n")))
		kept = append(kept, fmt.Sprintf("%s, and the next %d: %016x", part[0], len(part)-1, digest.Sum64()))
	}
	return kept
}

// check compares a transcript with the recording that is named after the test.
func check(t *testing.T, lines []string) {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the recordings are of amd64, and other processors round floats differently")
	}
	path := filepath.Join("testdata", strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "/", "-")+".txt")
	text := strings.Join(lines, "\n") + "\n"
	if *update {
		must(0, os.WriteFile(path, []byte(text), 0o644))
	}
	got, want := strings.Split(text, "\n"), strings.Split(string(must(os.ReadFile(path))), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s:%d:\ngot  %s\nwant %s", path, i+1, got[i], want[i])
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
