// Loop holds the optimisation loop against policies that are told the true rates and against
// policies trained once, and prints the tables of docs/results.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

func main() {
	seed := flag.Uint64("seed", 2026, "the seed of the traces")
	runs := flag.Int("runs", 4, "traces for each scenario")
	budget := flag.Float64("budget", 40e6, "simulated events for each policy that is trained offline")
	dir := flag.String("keep", "", "keep those policies in this `folder`, for later runs")
	only := flag.String("only", "", "run only the scenarios with this `word` in their name")
	flag.Parse()
	if *runs < 2 {
		log.Fatal("an interval needs -runs 2 or more")
	}
	if *dir == "" {
		scratch, err := os.MkdirTemp("", "usher-loop")
		kit.Check(err)
		defer os.RemoveAll(scratch) //nolint:errcheck // scratch files
		*dir = scratch
	}
	const percent, share = "%+.2f ± %.2f%%", "%.0f ± %.0f%%"
	kit.Header("Scenario", "Nodes", "The loop", "Told tuner", "Told, by phase", "Best trained once", "Share of the told gain", "Over trained once")
	announcing := []string{"| Nodes | Announced | Not announced | Difference |\n| --- | --- | --- | --- |\n"}
	for _, c := range []course{daily, shift, surge} {
		if !strings.Contains(c.name, *only) {
			continue
		}
		for _, nodes := range []int{40, 100} {
			s := c.on(nodes)
			traces := s.traces(numeric.Seed(*seed).Named(c.name).Child(nodes), *runs)
			r := s.race(traces, coach{*budget, *dir}, 4_000_000)
			gain := func(a series) string { return a.minus(r.admitAll).percentOf(r.admitAll, percent) }
			kit.Row("%s | %d | %s | %s | %s | %s (%s) | %s | %s", c.name, nodes, gain(r.loop), gain(r.tuner), gain(r.byPhase), gain(r.once), r.onceName,
				r.loop.minus(r.admitAll).percentOf(r.told().minus(r.admitAll), share), r.loop.minus(r.once).percentOf(r.admitAll, percent))
			if c.events != nil {
				unwarned := s.loop(traces, nil)
				announcing = append(announcing, fmt.Sprintf("| %d | %s | %s | %s |\n", nodes, gain(r.loop), gain(unwarned), r.loop.minus(unwarned).percentOf(r.admitAll, percent)))
			}
		}
	}
	fmt.Fprint(os.Stdout, "\n", strings.Join(announcing, ""))
}

// A race has each rival's revenues. Where there are several of a kind, it has the one that
// earned most on these very traces, which favours the rivals.
type race struct {
	admitAll, loop, tuner, byPhase, once series
	onceName                             string
}

func (s scenario) race(traces []*workload.Trace, c coach, tunerBudget int) race {
	r := race{
		admitAll: s.follow(traces, timetable{{0, policy.AdmitAll{}.New}}),
		loop:     s.loop(traces, s.events), tuner: s.follow(traces, foretold(s, tunerBudget)),
	}
	phases := c.phases(s)
	for _, p := range phases {
		if revenues := s.follow(traces, timetable{{0, p.factory}}); r.once == nil || revenues.mean() > r.once.mean() {
			r.once, r.onceName = revenues, p.name
		}
	}
	for _, table := range []timetable{byPhase(s, phases, cluster.Hour, false), byPhase(s, phases, 8*cluster.Hour, false), byPhase(s, phases, 8*cluster.Hour, true)} {
		if revenues := s.follow(traces, table); r.byPhase == nil || revenues.mean() > r.byPhase.mean() {
			r.byPhase = revenues
		}
	}
	return r
}

// told returns the better of the two that know the true rates.
func (r race) told() series {
	if r.byPhase.mean() > r.tuner.mean() {
		return r.byPhase
	}
	return r.tuner
}
