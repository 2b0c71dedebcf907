// Command intervals measures how often the 95% intervals of a backtest hold the mean over many generated histories.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

const leastCoverage = 0.92

// A figure is one history's estimate of something, with its interval if it has one.
type figure struct {
	name      string
	mean      float64
	low, high *float64
}

func figuresOf(r *backtest.Result) []figure {
	if r.Waits == nil {
		return []figure{{"Revenue", *r.Gain.Share, r.Gain.Low, r.Gain.High}}
	}
	of := func(name string, c *backtest.Change) figure { return figure{name, c.Mean, c.Low, c.High} }
	figures := []figure{of("Slowdown", r.SlowdownChangeShare), of("Mean wait", r.WaitChangeSec)}
	for _, group := range r.Types {
		figures = append(figures, of("Mean wait, "+group.Name, group.WaitChangeSec))
	}
	return figures
}

// A score is how the intervals of one figure did.
type score struct {
	// given is the share of the histories that got an interval, and coverage the share of those that hold the mean.
	given, coverage float64
	// width is their median width, over that of the middle 95% of the histories' own figures.
	width float64
}

func scoreOf(figures []figure) score {
	var means, widths []float64
	for _, f := range figures {
		means = append(means, f.mean)
	}
	truth, held := stat.Mean(means, nil), 0.0
	for _, f := range figures {
		if f.low == nil {
			continue
		}
		widths = append(widths, *f.high-*f.low)
		if *f.low <= truth && truth <= *f.high {
			held++
		}
	}
	if widths == nil {
		return score{coverage: 1}
	}
	quantile := func(share float64, of []float64) float64 {
		return stat.Quantile(share, stat.Empirical, slices.Sorted(slices.Values(of)), nil)
	}
	given := float64(len(widths))
	return score{given / float64(len(figures)), held / given, quantile(0.5, widths) / (quantile(0.975, means) - quantile(0.025, means))}
}

func (f family) measure(seed numeric.Seed, histories int) (names []string, byName map[string][]figure, err error) {
	all, errs := make([][]figure, histories), make([]error, histories)
	parallel.For(histories, func(i int) {
		r, err := backtest.Run(context.Background(), f.history(seed.Named(f.name).Child(i)), twoNodes, f.options())
		if errs[i] = err; err == nil {
			all[i] = figuresOf(r)
		}
	})
	byName = map[string][]figure{}
	for _, one := range slices.Concat(all...) {
		if byName[one.name] == nil {
			names = append(names, one.name)
		}
		byName[one.name] = append(byName[one.name], one)
	}
	return names, byName, errors.Join(errs...)
}

func main() {
	seed := flag.Uint64("seed", 2, "the `SEED`; the intervals were designed on 1")
	histories := flag.Int("histories", 200, "`N` histories of each kind")
	only := flag.String("only", "", "only the histories whose name has this `TEXT`")
	flag.Parse()
	fmt.Fprintln(os.Stdout, "| Histories | Figure | With an interval | Coverage | Width |\n| --- | --- | ---: | ---: | ---: |")
	short := 0
	for _, f := range families {
		if !strings.Contains(f.name, *only) {
			continue
		}
		names, byName, err := f.measure(numeric.Seed(*seed), *histories)
		if err != nil {
			log.Fatal(err)
		}
		for _, name := range names {
			s := scoreOf(byName[name])
			fmt.Fprintf(os.Stdout, "| %s | %s | %.0f%% | %.1f%% | %.1f |\n", f.name, name, 100*s.given, 100*s.coverage, s.width)
			if s.coverage < leastCoverage {
				short++
			}
		}
	}
	fmt.Fprintf(os.Stdout, "\n%d rows cover less than %.0f%%.\n", short, 100*leastCoverage)
}
