package balance

import (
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
	CoresTaken   bool    // by those jobs, all of them
	ReportAgeSec float64
	SendSec      float64
	ExpectedSec  float64 // sending included; a guess for a command that has not run before
	Probability  float64
	IsCold       bool
}

// Choose picks one of the candidates for a job, which counts as in flight from now.
// With no candidates it returns the zero Choice.
func (b *Balancer) Choose(nowSec float64, job Job, candidates []string) Choice {
	if len(candidates) == 0 {
		return Choice{}
	}
	profile, options := b.index.Profile(job.Command), b.options[:0]
	takesTurns := b.takesTurns(job, &profile)
	for _, name := range candidates {
		_, profile := b.profileOn(job, name)
		o := b.assess(nowSec, b.host(name), job.Origin, &profile)
		if o.crowds = o.taken && job.Batch; o.taken && takesTurns {
			t := b.turnOn(nowSec, &o, &profile)
			o.crowds = t.endSec < t.shareSec
		}
		options = append(options, o)
	}
	b.options = options
	describe(options, job, &profile, b.traffic(nowSec))
	p := b.policy(job.Origin)
	probabilities := p.probabilities(options)
	if b.Options.Greedy {
		probabilities = quickest(options)
	}
	picked := draw(probabilities, b.random.Float64())

	isCold := job.Cold
	job.Command, profile = b.profileOn(job, candidates[picked])
	b.lastID++
	choice := Choice{ID: b.lastID, Host: candidates[picked], Candidates: make([]Candidate, len(options))}
	d := &decision{
		job: job, host: options[picked].host, reportSec: nowSec - options[picked].ageSec, sendSec: options[picked].sendSec, usage: profile.Usage(), threads: profile.Threads,
		startSec: nowSec, endSec: math.Inf(1), typicalSec: max(minSeconds, options[picked].seconds), familiar: b.index.Commands[job.Command] != nil,
		policy: p,
	}
	if !b.Options.FreezePolicy && !b.Options.Greedy {
		d.gradient = p.gradient(options, probabilities, picked)
	}
	for i := range options {
		o := &options[i]
		choice.Candidates[i] = Candidate{candidates[i], o.index, o.jobs, o.taken, o.ageSec, o.sendSec, o.seconds, probabilities[i], isCold[candidates[i]]}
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
	d.view = d.sender.view(d.host)
	d.sender.add(d.startSec, d)
	d.host.critic.decisions = append(d.host.critic.decisions, d)
	b.inFlight[b.lastID] = d
}

// traffic is what an origin knows of the other jobs.
type traffic struct {
	jobs         float64 // in flight on all hosts
	unseenPerSec float64 // that start where it cannot count them
}

// traffic comes from the broadcasts where origins are distributed: jobs start as fast as they end,
// and by Little's law the seconds of running that end each second are the jobs in flight.
func (b *Balancer) traffic(nowSec float64) traffic {
	if !b.Options.Distributed {
		return traffic{jobs: float64(len(b.inFlight))}
	}
	return traffic{b.endedSec.at(nowSec), b.endedJobs.at(nowSec) * (1 - 1/float64(max(1, len(b.policies))))}
}

// quickest shares the probability among the options of the least expected time.
func quickest(options []option) []float64 {
	scores := make([]float64, len(options))
	for i := range options {
		scores[i], options[i].closed = -1e9*math.Log(options[i].seconds), false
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
