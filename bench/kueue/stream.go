package main

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

const (
	teams  = 3
	window = 14 * cluster.Day // of the log, from which a stream is drawn
)

// A job's times are on the log's clock.
type job struct {
	team, gpus        int
	arrival, lifetime cluster.Millis
}

// A stream is jobs in order of arrival, and each team's quota.
type stream struct {
	jobs   []job
	quotas [teams]int
}

func (s *stream) totalQuota() (gpus int) {
	for _, quota := range s.quotas {
		gpus += quota
	}
	return gpus
}

// readLog returns the jobs of three teams: those that -teams names, or else those with the most jobs.
func readLog() (jobs []job) {
	file := kit.Must(os.Open(*logPath))
	defer file.Close()
	rows := kit.Must(csv.NewReader(kit.Must(gzip.NewReader(file))).ReadAll())
	field := func(row []string, name string) string { return row[slices.Index(rows[0], name)] }
	number := func(row []string, name string) int { return kit.Must(strconv.Atoi(field(row, name))) }
	counts := map[string]int{}
	for _, row := range rows[1:] {
		counts[field(row, "customer")]++
	}
	chosen := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	if *teamNames != "" {
		chosen = strings.Split(*teamNames, ",")
	}
	for _, row := range rows[1:] {
		if team := slices.Index(chosen[:teams], field(row, "customer")); team >= 0 {
			jobs = append(jobs, job{team, number(row, "gpu"),
				cluster.Millis(number(row, "arrival")) * cluster.Second, cluster.Millis(number(row, "lifetime")) * cluster.Second})
		}
	}
	return jobs
}

// draw takes jobs at random from one window of the log, and squeezes their arrivals into -span, which keeps the bursts.
// Each team's quota is its part of the stream's GPU time, and together they give the stream a load of -load.
func draw(all []job, seed uint64) *stream {
	random, s := numeric.Seed(seed).Random(), &stream{}
	for tries := 0; len(s.jobs) < *count; tries++ {
		if tries == 1000 {
			log.Panic("no window of the log has so many jobs of those teams")
		}
		from := cluster.Millis(random.Int64N(int64(all[len(all)-1].arrival - window)))
		s.jobs = nil
		for _, j := range all {
			if j.arrival >= from && j.arrival < from+window {
				j.arrival = cluster.Millis(float64(j.arrival-from) / float64(window) * float64(span.Milliseconds()))
				j.lifetime = min(j.lifetime, cluster.Millis(longest.Milliseconds()))
				s.jobs = append(s.jobs, j)
			}
		}
	}
	random.Shuffle(len(s.jobs), func(a, b int) { s.jobs[a], s.jobs[b] = s.jobs[b], s.jobs[a] })
	s.jobs = s.jobs[:*count]
	slices.SortStableFunc(s.jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	var gpus [teams]float64
	widest := 0
	for _, j := range s.jobs {
		gpus[j.team] += float64(j.gpus) * float64(j.lifetime) / float64(span.Milliseconds()) / *load
		widest = max(widest, j.gpus)
	}
	for team := range teams {
		s.quotas[team] = int(math.Ceil(gpus[team]))
	}
	for team := 0; s.totalQuota() < widest; team++ {
		s.quotas[team%teams]++
	}
	return s
}
