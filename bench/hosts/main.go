//go:build linux

// Hosts measures usher run on two real sshd hosts, each pinned to a core, against GNU parallel and
// bare ssh, and prints Markdown. Run it from the project's root, on a quiet machine.
// docs/results.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/numeric"
)

type options struct {
	shift, quick, model                             bool
	rounds, loadTasks, batchJobs, dispatches, files int
	stream, job                                     time.Duration
	utilisation                                     float64
	seed                                            uint64
	parts, earlier                                  string
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 8, "turns for each side, over which intervals are taken")
	flag.DurationVar(&o.stream, "stream", 10*time.Second, "how long jobs arrive for in a round")
	flag.DurationVar(&o.job, "job", 300*time.Millisecond, "a job's mean time on an idle core")
	flag.Float64Var(&o.utilisation, "utilisation", 0.5, "the stream's share of the hosts' capacity")
	flag.IntVar(&o.loadTasks, "load", 2, "busy processes on the loaded host")
	flag.BoolVar(&o.shift, "shift", false, "move the load to the other host in mid-round")
	flag.BoolVar(&o.quick, "quick", false, "hold the stream against parallel -j1 alone")
	flag.BoolVar(&o.model, "model", false, "only simulate the stream's first rounds, under several mishaps")
	flag.IntVar(&o.batchJobs, "batch", 14, "jobs in a batch")
	flag.IntVar(&o.dispatches, "dispatches", 20, "trivial jobs in a round")
	flag.IntVar(&o.files, "files", 20_000, "files in the checkout of the warm build")
	flag.StringVar(&o.earlier, "earlier", "", "the absolute path of an earlier usher, to hold the warm build against too")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the jobs")
	flag.StringVar(&o.parts, "parts", "stream,batch,dispatch,warm", "what to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	if o.rounds < 2 || min(o.loadTasks, o.batchJobs, o.dispatches, o.files) < 1 || o.loadTasks > 8 || o.job <= 0 || o.stream < time.Second || o.utilisation <= 0 {
		return errors.New("give at least 2 rounds, a stream of 1s, a load from 1 to 8, and other amounts above 0")
	}
	if o.model {
		modelStreams(o)
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := &rig{options: o}
	defer r.stop()
	if err := r.start(ctx); err != nil {
		return err
	}
	parts := map[string]func(context.Context) error{"stream": r.streams, "batch": r.batches, "dispatch": r.dispatch, "warm": r.warmBuilds}
	for name := range strings.SplitSeq(o.parts, ",") {
		if parts[name] == nil {
			return fmt.Errorf("no part is called %q; there are stream, batch, dispatch and warm", name)
		}
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Fprintf(os.Stdout, "\n| Measure | Result (95%% interval) | Target | Met |\n| --- | --- | --- | --- |\n%s\n", strings.Join(r.verdicts, "\n"))
	for _, note := range r.notes {
		fmt.Fprintf(os.Stdout, "\n%s\n", note)
	}
	return nil
}

// A side is usher or a rival, with a figure for each round that it ran.
type side struct {
	name   string
	rounds []float64
}

func (s *side) mean() float64 { return stat.Mean(s.rounds, nil) }

// over returns the ratio of two sides' means, paired by round.
func (s *side) over(rival *side) numeric.Interval {
	var rounds [][][2]float64
	for i := range s.rounds {
		rounds = append(rounds, [][2]float64{{s.rounds[i], rival.rounds[i]}})
	}
	return numeric.Jackknife(rounds, func(pairs [][2]float64) float64 {
		var sums [2]float64
		for _, pair := range pairs {
			sums[0], sums[1] = sums[0]+pair[0], sums[1]+pair[1]
		}
		return sums[0] / sums[1]
	})
}

// takeTurns measures the sides round by round, starting each round one further on. The first side is
// usher. After the first round only the best rivals stay, and the first rival, which is the usual
// winner and must not be lost to one bad round. It returns usher and those that stayed, in their order.
func (r *rig) takeTurns(title string, names []string, finalists int, measure func(side, round int) (float64, error)) (stayed []*side, err error) {
	sides, running := make([]side, len(names)), make([]int, len(names))
	for i, name := range names {
		sides[i].name, running[i] = name, i
	}
	byMean := func(a, b int) int { return cmp.Compare(sides[a].mean(), sides[b].mean()) }
	for round := range r.rounds {
		for turn := range running {
			i := running[(turn+round)%len(running)]
			figure, err := measure(i, round)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", names[i], err)
			}
			sides[i].rounds = append(sides[i].rounds, figure)
			log.Printf("round %d, %s: %.3f", round+1, names[i], figure)
		}
		if round == 0 {
			slices.SortFunc(running[2:], byMean)
			running = running[:min(1+finalists, len(running))]
		}
	}
	fmt.Fprintf(os.Stdout, "\n| %s | Rounds | Mean (95%% interval) |\n| --- | --- | --- |\n", title)
	for _, s := range sides {
		figure := fmt.Sprintf("%.3f", s.mean())
		if len(s.rounds) > 1 {
			figure = interval(numeric.MeanInterval(s.rounds), 3)
		}
		fmt.Fprintf(os.Stdout, "| `%s` | %d | %s |\n", s.name, len(s.rounds), figure)
	}
	for _, i := range slices.Sorted(slices.Values(running)) {
		stayed = append(stayed, &sides[i])
	}
	return stayed, nil
}

// judgeAgainstBest holds usher, the first side, against the best of the others in hindsight.
func (r *rig) judgeAgainstBest(measure string, sides []*side, target float64) {
	best := slices.MinFunc(sides[1:], func(a, b *side) int { return cmp.Compare(a.mean(), b.mean()) })
	r.judge(measure+" over that of `"+best.name+"`", sides[0].over(best), target)
}

func interval(i numeric.Interval, decimals int) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, i.Mean, decimals, max(i.Low, 0), decimals, i.High)
}

// judge notes whether a result is at most its target.
func (r *rig) judge(measure string, result numeric.Interval, target float64) {
	met := "yes"
	switch {
	case result.Low > target:
		met = "no"
	case result.Mean > target:
		met = "no, but within the interval"
	case result.High > target:
		met = "yes, but within the interval"
	}
	r.verdicts = append(r.verdicts, fmt.Sprintf("| %s | %s | at most %g | %s |", measure, interval(result, 2), target, met))
}
