package hostsim

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/balance"
)

// diskBytesPerSec is the speed of the reference host's disk.
const diskBytesPerSec = 150e6

// learner drives the balancer that the tool uses, with each origin deciding on its own.
type learner struct {
	*world
	balancer *balance.Balancer
	names    []string
	ids      map[int]balance.ID // by the job's number
}

func learnerOf(options balance.Options) func(numeric.Seed) policy {
	options.Distributed = true
	return func(seed numeric.Seed) policy {
		l := &learner{balancer: balance.New(seed)}
		l.balancer.Options = options
		return l
	}
}

func (l *learner) start(w *world) {
	l.world, l.ids, l.names = w, map[int]balance.ID{}, nil
	for _, h := range w.Hosts {
		l.names = append(l.names, h.Name)
	}
	l.balancer.Restart()
}

func (l *learner) report() {
	for i, h := range l.Hosts {
		s := &l.sensors[i]
		l.balancer.Report(s.atSec, h.Name, balance.Report{Cores: float64(h.Cores), MemoryBytes: h.MemoryBytes, Speed: s.speed, Window: s.filter.Window()})
	}
}

func (l *learner) choose(j *job) int {
	l.report()
	choice := l.balancer.Choose(j.submitSec, balance.Job{Origin: l.names[j.origin], Command: j.command}, l.names)
	l.ids[j.number] = choice.ID
	return slices.Index(l.names, choice.Host)
}

func (l *learner) finished(t *task) {
	if t.host != t.origin {
		l.balancer.NoteSendCost(l.names[t.host], t.startSec-t.submitSec)
	}
	l.balancer.Finished(t.endSec, l.ids[t.number], balance.Outcome{
		Seconds: t.endSec - t.startSec, CPUSeconds: t.cpuSec / l.Hosts[t.host].Speed,
		DiskBytes: int64(t.diskSec * diskBytesPerSec), PeakMemoryBytes: t.kind.MemoryBytes,
	})
	delete(l.ids, t.number)
}

// Pairs counts pairs of runs whose times differ by over 10%, and those that the index puts in the right order.
type Pairs struct{ Right, All int }

// RunWithPairs is Run that also tests the index of one of usher's policies. At each submission it draws two hosts,
// and works out how long that job would run on each, given the jobs already there and the background to come.
// The learner never sees those times, and the results are the same as Run's.
func RunWithPairs(ctx context.Context, s Scenario, policyName string, seed numeric.Seed) ([]JobResult, Pairs, error) {
	p, err := prepare(ctx, &s, policyName, seed)
	if err != nil {
		return nil, Pairs{}, err
	}
	e := &examiner{random: seed.Named("pairs").Random()}
	if l, learns := p.(*learner); learns && len(s.Hosts) > 1 {
		e.learner, p = l, e
	}
	results, err := newWorld(&s, s.Background, seed).run(ctx, p, s.Jobs)
	return results, e.pairs, err
}

type examiner struct {
	*learner
	random *rand.Rand
	whatIf whatIf
	pairs  Pairs
}

func (e *examiner) choose(j *job) int {
	if j.number > warmUpPerHost*len(e.Hosts) {
		e.examine(j)
	}
	return e.learner.choose(j)
}

func (e *examiner) examine(j *job) {
	e.report()
	var seconds, indices [2]float64
	for i, host := range e.random.Perm(len(e.Hosts))[:2] {
		m := &e.machines[host]
		seconds[i] = e.whatIf.completionSec(m, j, host, math.Inf(1)) - m.sendSec(j, host)
		indices[i] = e.balancer.IndexFor(j.submitSec, balance.Job{Origin: e.names[j.origin], Command: j.command}, m.Name)
	}
	if max(seconds[0], seconds[1]) > 1.1*min(seconds[0], seconds[1]) {
		e.pairs.All++
		if (seconds[0]-seconds[1])*(indices[0]-indices[1]) > 0 {
			e.pairs.Right++
		}
	}
}
