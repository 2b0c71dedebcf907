// Command slurm measures usher slurm on real Slurm clusters, which it starts on loopback. It prints Markdown.
//
//	go run ./bench/slurm -parts pairs   the same streams of jobs with and without usher, side by side
//	go run ./bench/slurm -parts scale   a cycle with 10,000 pending jobs, and what it costs the controller
//	go run ./bench/slurm -parts logs    by simulation alone, the gain on three supercomputers' logs
//	go run ./bench/slurm -parts model   how near the model of Slurm comes to the real one
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/usher/usher/bench/internal/kit"
)

var (
	parts     = flag.String("parts", "pairs,scale,logs", "the tables to print")
	binary    = flag.String("usher", "", "the program to measure (default: build it)")
	pairs     = flag.Int("pairs", 3, "how many streams to run, each on two clusters")
	firstSeed = flag.Int("seed", 1, "that of the first stream")
	span      = flag.Duration("span", 10*time.Minute, "how long jobs keep arriving")
	backlog   = flag.Duration("backlog", 150*time.Second, "the arrivals that wait at the start of a pair; from empty, a short run carries only 80% load")
	fairShare = flag.Bool("fair-share", true, "weigh fair share, age and size; otherwise Slurm goes by arrival, as it does by default")
	keep      = flag.String("keep", "", "save each cluster's accounting, and usher's log, in this folder")
	data      = flag.String("data", "../shared/data", "the folder of the public data")
	pending   = flag.Int("pending", 10_000, "how many jobs wait in the part scale")
)

func main() {
	flag.Parse()
	if *binary == "" {
		folder := kit.Must(os.MkdirTemp("", "usher-bench"))
		defer os.RemoveAll(folder) //nolint:errcheck // it is a temporary folder
		*binary = filepath.Join(folder, "usher")
		kit.Run("go", "build", "-o", *binary, "./cmd/usher")
	}
	kit.PrintParts(*parts, map[string]func(){"pairs": printPairs, "scale": printScale, "logs": printLogs, "model": printModel})
}

// A scope is what slurmtest takes for a test. A failure panics, so that deferred calls still stop the daemons.
type scope struct {
	cleanups []func()
	failed   bool
}

func (*scope) Helper()                         {}
func (s *scope) Cleanup(cleanup func())        { s.cleanups = append(s.cleanups, cleanup) }
func (s *scope) Failed() bool                  { return s.failed }
func (*scope) Logf(format string, args ...any) { log.Printf(format, args...) }
func (s *scope) Skipf(format string, args ...any) {
	s.Fatalf(format, args...)
}

func (s *scope) Fatalf(format string, args ...any) {
	s.failed = true
	panic(fmt.Sprintf(format, args...))
}

// within runs work, and then the cleanups, each even if another has failed. It returns the first failure.
func within(work func(*scope)) (err error) {
	s := &scope{}
	try := func(step func()) {
		defer func() {
			if cause := recover(); cause != nil && err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}()
		step()
	}
	try(func() { work(s) })
	for _, cleanup := range slices.Backward(s.cleanups) {
		try(cleanup)
	}
	return err
}
