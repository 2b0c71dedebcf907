package balance

import (
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/seating/loadindex"
)

// ID names a job from Choose until Finished or Abandoned. It is never 0.
type ID uint64

// Choice is a decision, with the figures behind it.
type Choice struct {
	ID         ID
	Host       string
	Candidates []Candidate // in the order given
}

// Candidate is how one host looked for a job.
type Candidate struct {
	Host         string
	Index        float64 // the job's expected time there, over its time on the idle reference host
	InFlight     int     // before this job
	ReportAgeSec float64
	SendSec      float64
	ExpectedSec  float64 // sending included; a guess for a command that has not run before
	Probability  float64
}

// Choose picks one of the candidates for a job, which counts as in flight from now.
// With no candidates it returns the zero Choice.
func (b *Balancer) Choose(nowSec float64, job Job, candidates []string) Choice {
	if len(candidates) == 0 {
		return Choice{}
	}
	profile, options := b.index.Profile(job.Command), b.options[:0]
	for _, name := range candidates {
		options = append(options, b.assess(nowSec, b.host(name), job.Origin, &profile))
	}
	b.options = options
	describe(options, job, &profile, b.rivalsPerSec(nowSec))
	p := b.policy(job.Origin)
	probabilities := p.probabilities(options)
	if b.Options.Greedy {
		probabilities = quickest(options)
	}
	picked := draw(probabilities, b.random.Float64())

	b.lastID++
	choice := Choice{ID: b.lastID, Host: candidates[picked], Candidates: make([]Candidate, len(options))}
	d := &decision{
		job: job, host: options[picked].host, situation: options[picked].situation, usage: profile.Usage(), threads: profile.Threads,
		startSec: nowSec, endSec: math.Inf(1), typicalSec: max(minSeconds, options[picked].seconds), familiar: b.index.Commands[job.Command] != nil,
		policy: p, gradient: p.gradient(options, probabilities, picked),
	}
	for i := range options {
		o := &options[i]
		choice.Candidates[i] = Candidate{candidates[i], o.index, o.jobs, o.ageSec, o.sendSec, o.seconds, probabilities[i]}
		d.expectedSec += probabilities[i] * o.seconds
	}
	d.localSec = d.expectedSec // the yardstick, where the origin cannot run the job
	if home := slices.Index(candidates, job.Origin); home >= 0 {
		d.localSec = options[home].seconds
	}
	b.launch(d)
	return choice
}

func (b *Balancer) launch(d *decision) {
	name := b.senderName(d.job.Origin)
	if d.host.senders[name] == nil {
		d.host.senders[name] = &sender{lastSec: d.startSec}
		d.host.senders[name].echo.Prefill(loadindex.Sample{}, loadindex.Sample{})
	}
	d.sender = d.host.senders[name]
	d.sender.add(d.startSec, d)
	d.host.critic.decisions = append(d.host.critic.decisions, d)
	b.inFlight[b.lastID] = d
}

// rivalsPerSec estimates how fast other origins start jobs that this one cannot see.
// Jobs start as fast as they end, and every end is broadcast.
func (b *Balancer) rivalsPerSec(nowSec float64) float64 {
	if !b.Options.Distributed {
		return 0
	}
	return b.finishes.at(nowSec) * (1 - 1/float64(max(1, len(b.policies))))
}

// quickest shares the probability among the open options of the least expected time.
func quickest(options []option) []float64 {
	scores := make([]float64, len(options))
	for i := range options {
		scores[i] = -1e9 * math.Log(options[i].seconds)
	}
	return softmax(scores, options)
}

func draw(probabilities []float64, uniform float64) (picked int) {
	for i, p := range probabilities {
		if p > 0 {
			picked = i
			if uniform -= p; uniform < 0 {
				break
			}
		}
	}
	return picked
}

// Why says in a sentence why the host won.
func (c Choice) Why() string {
	var won, rival *Candidate
	for i := range c.Candidates {
		if other := &c.Candidates[i]; other.Host == c.Host {
			won = other
		} else if rival == nil || other.ExpectedSec < rival.ExpectedSec {
			rival = other
		}
	}
	switch {
	case won == nil:
		return "no host was available"
	case rival == nil:
		return c.Host + " was the only host available"
	}
	indices := fmt.Sprintf("load index %.2f against %.2f", won.Index, rival.Index)
	switch ratio := won.ExpectedSec / rival.ExpectedSec; {
	case ratio < 0.98 && won.Index >= rival.Index:
		return fmt.Sprintf("%s is cheaper to send to than %s (%.2f s against %.2f s), which outweighs its %s", c.Host, rival.Host, won.SendSec, rival.SendSec, indices)
	case ratio < 0.98:
		return fmt.Sprintf("%s should finish it %.0f%% sooner than the next best, %s (%s)", c.Host, 100*(1-ratio), rival.Host, indices)
	case rival.Probability == 0 && rival.InFlight > 0:
		return fmt.Sprintf("%s has a core to spare, while jobs in flight have all of %s's (%s)", c.Host, rival.Host, indices)
	case ratio < 1.02:
		return fmt.Sprintf("%s and %s are about level (%s), and %s was drawn with probability %.2f", c.Host, rival.Host, indices, c.Host, won.Probability)
	default:
		return fmt.Sprintf("%s looks %.0f%% slower than %s (%s), but was drawn with probability %.2f, so that jobs spread out and every host stays measured",
			c.Host, 100*(ratio-1), rival.Host, indices, won.Probability)
	}
}
