package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/numeric"
)

// best stands for the baseline with the least mean in each scenario, picked in hindsight.
const best = "best"

func (c cell) at(round int, policy string) measured {
	if policy == best {
		policy = slices.MinFunc(baselines, func(a, b string) int { return cmp.Compare(c.mean(a).meanSec, c.mean(b).meanSec) })
	}
	return c.rounds[round][policy]
}

func (c cell) mean(policy string) (m measured) {
	for round := range c.rounds {
		m.meanSec += c.at(round, policy).meanSec / float64(len(c.rounds))
		m.rightShare += c.at(round, policy).rightShare / float64(len(c.rounds))
	}
	return m
}

// averages gives a policy's figures in one round, averaged over the scenarios.
type averages func(policy string) measured

// percent works out a figure in each round, and returns the mean with its interval.
func percent(cells []cell, figure func(averages) float64) numeric.Interval {
	var figures []float64
	for round := range cells[0].rounds {
		figures = append(figures, figure(func(policy string) (m measured) {
			for _, c := range cells {
				m.meanSec += c.at(round, policy).meanSec / float64(len(cells))
				m.rightShare += c.at(round, policy).rightShare / float64(len(cells))
			}
			return m
		}))
	}
	return numeric.MeanInterval(figures).Scaled(100)
}

func show(i numeric.Interval) string {
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", i.Mean, i.Low, i.High)
}

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func head(w io.Writer, title string, columns ...string) {
	fmt.Fprintf(w, "\n### %s\n\n", title)
	row(w, columns...)
	row(w, slices.Repeat([]string{"---"}, len(columns))...)
}

func report(w io.Writer, mixed, equal []cell) {
	head(w, "Targets", "Figure", "Target", "Measured (95% interval)", "Met")
	target := func(name string, least float64, cells []cell, figure func(averages) float64) {
		got, verdict := percent(cells, figure), "no"
		if got.Low >= least {
			verdict = "yes"
		} else if got.Mean >= least {
			verdict = "on average; the interval reaches below"
		}
		row(w, name, fmt.Sprintf("at least %g%%", least), show(got), verdict)
	}
	below := func(baseline string) func(averages) float64 {
		return func(of averages) float64 { return 1 - of("usher").meanSec/of(baseline).meanSec }
	}
	target("Mean time below least load average's", 25, mixed, below("least-load"))
	target("Mean time below each scenario's best baseline's", 10, mixed, below(best))
	target("Distance closed from least load average to the oracle", 70, mixed, func(of averages) float64 {
		return (of("least-load").meanSec - of("usher").meanSec) / (of("least-load").meanSec - of("oracle").meanSec)
	})
	target("Equal hosts, CPU only: mean time below the best baseline's", -3, equal, below(best))
	target("Held-out pairs in the right order", 90, mixed, func(of averages) float64 { return of("usher").rightShare })

	head(w, "With a part switched off", "Policy", "Mean time above usher's", "Pairs in the right order")
	for _, policy := range ablations {
		row(w, "`"+policy+"`", show(percent(mixed, func(of averages) float64 { return of(policy).meanSec/of("usher").meanSec - 1 })),
			show(percent(mixed, func(of averages) float64 { return of(policy).rightShare })))
	}
	seconds(w, "Mean completion time in seconds: unequal hosts, mixed jobs", mixed)
	seconds(w, "Mean completion time in seconds: equal hosts, CPU-only jobs", equal)
}

func seconds(w io.Writer, title string, cells []cell) {
	policies := slices.Concat(baselines, []string{"usher", "oracle"})
	head(w, title, slices.Concat([]string{"Hosts", "Utilisation"}, policies, []string{"usher below the best baseline", "Pairs right"})...)
	for _, c := range cells {
		line := []string{fmt.Sprint(len(c.scenario.Hosts)), fmt.Sprint(c.scenario.Utilisation)}
		for _, policy := range policies {
			line = append(line, fmt.Sprintf("%.1f", c.mean(policy).meanSec))
		}
		lead := percent([]cell{c}, func(of averages) float64 { return 1 - of("usher").meanSec/of(best).meanSec })
		row(w, append(line, show(lead), fmt.Sprintf("%.1f%%", 100*c.mean("usher").rightShare))...)
	}
}
