package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// A model plays a stream through usher's own model of Kueue.
type model struct {
	plan.State
	arm       arm
	stream    *stream
	predictor lifetime.Predictor
	typical   order.Typical
	requests  []*cluster.Request
	arrived   []*plan.Workload
}

func newModel(s *stream, a arm) *model {
	root, queues := &plan.Node{}, make([]*plan.Queue, teams)
	for team := range queues {
		quota := plan.Quota{Nominal: float64(s.quotas[team]), BorrowingLimit: math.Inf(1), LendingLimit: math.Inf(1)}
		queues[team] = &plan.Queue{Node: plan.Node{Parent: root, Quotas: map[plan.Key]plan.Quota{{}: quota}}}
	}
	state := plan.State{Cohort: plan.NewCohort(queues), MaxHold: cluster.Day, FavoursBrief: a.gate}
	return &model{State: state, arm: a, stream: s}
}

func numberOf(w *plan.Workload) int { return kit.Must(strconv.Atoi(w.ID)) }

func (m *model) endOf(w *plan.Workload) cluster.Millis {
	return w.Start + max(1, m.stream.jobs[numberOf(w)].lifetime)
}

func (m *model) play() (outcomes []outcome) {
	jobs := m.stream.jobs
	for len(outcomes) < len(jobs) {
		next := m.WakeAt()
		if len(m.arrived) < len(jobs) {
			next = min(next, jobs[len(m.arrived)].arrival)
		}
		for _, w := range m.Running {
			next = min(next, m.endOf(w))
		}
		m.Now = next
		m.Running = slices.DeleteFunc(m.Running, func(w *plan.Workload) bool {
			if m.endOf(w) <= m.Now {
				m.predictor.Ended(numberOf(w), m.Now)
				m.typical.Add(m.Share(w), m.Now-w.Start)
			}
			return m.endOf(w) <= m.Now
		})
		for len(m.arrived) < len(jobs) && jobs[len(m.arrived)].arrival <= m.Now {
			m.arrive(jobs[len(m.arrived)])
		}
		m.decide()
		for _, w := range m.StartDecided() {
			m.predictor.Started(numberOf(w), m.requests[numberOf(w)], m.Now)
			outcomes = append(outcomes, outcome{jobs[numberOf(w)].gpus, m.Now - w.Arrival, jobs[numberOf(w)].lifetime})
		}
	}
	return outcomes
}

func (m *model) arrive(j job) {
	use, _ := m.Use(plan.Key{}, float64(j.gpus))
	w := &plan.Workload{ID: strconv.Itoa(len(m.arrived)), Queue: m.Queues[j.team], Arrival: j.arrival, Needs: []plan.Need{{{use}}}}
	if m.arm.gate {
		w.Lever = plan.Gate
	}
	m.arrived, m.Waiting = append(m.arrived, w), append(m.Waiting, w)
	m.requests = append(m.requests, &cluster.Request{
		Type: &cluster.Name{Text: strconv.Itoa(j.gpus)}, Customer: &cluster.Name{Text: strconv.Itoa(j.team)},
		Demand: cluster.Vector{cluster.Amount(j.gpus) * cluster.Unit}, Count: 1,
	})
}

func (m *model) decide() {
	if len(m.Waiting) == 0 {
		return
	}
	if m.arm.strict {
		m.decideStrictly()
		return
	}
	m.predict()
	if m.arm.boost {
		boosts := m.Boosts(m.Waiting, nil)
		for _, w := range m.Waiting {
			w.Boost = boosts[w]
		}
	}
	m.Decide()
}

// decideStrictly follows the cycles of Kueue's scheduler under StrictFIFO. Each tries the heads of the queues, those
// that would not borrow first. A head that does not fit, but is no wider than its quota, keeps that room from the
// others. Package plan leaves this out, which would make StrictFIFO look worse than it is.
func (m *model) decideStrictly() {
	jobOf := func(w *plan.Workload) job { return m.stream.jobs[numberOf(w)] }
	var used [teams]int
	for _, w := range m.Running {
		used[jobOf(w).team] += jobOf(w).gpus
	}
	borrowing := func(w *plan.Workload) int {
		j := jobOf(w)
		return min(max(used[j.team]+j.gpus-m.stream.quotas[j.team], 0), 1)
	}
	for anyStarted := true; anyStarted; {
		var heads []*plan.Workload
		free := m.stream.totalQuota()
		for team, q := range m.Queues {
			free -= used[team]
			if i := slices.IndexFunc(m.Waiting, func(w *plan.Workload) bool { return w.Queue == q && w.Verdict != plan.Start }); i >= 0 {
				heads = append(heads, m.Waiting[i])
			}
		}
		slices.SortFunc(heads, func(a, b *plan.Workload) int { return cmp.Or(borrowing(a)-borrowing(b), numberOf(a)-numberOf(b)) })
		anyStarted = false
		freeAtFirst := free
		for _, w := range heads {
			switch j := jobOf(w); {
			case j.gpus <= free:
				w.Verdict, w.Start, anyStarted = plan.Start, m.Now, true
				free, used[j.team] = free-j.gpus, used[j.team]+j.gpus
			case j.gpus > freeAtFirst && j.gpus <= m.stream.quotas[j.team]:
				free -= j.gpus
			}
		}
	}
}

// predict ranks by the order that usher starts from. The service goes on to tune it, which the model does not.
func (m *model) predict() {
	prior, known := order.Prior(), map[[2]int]*plan.Outlook{}
	for _, w := range slices.Concat(m.Running, m.Waiting) {
		j := m.stream.jobs[numberOf(w)]
		like := [2]int{j.team, j.gpus}
		if known[like] == nil {
			predicted := m.predictor.Predict(m.Now, m.requests[numberOf(w)])
			known[like] = plan.ForSlowdown(&predicted, m.Share(w), prior, prior.DueAfter(m.typical.Lifetime()))
		}
		w.Outlook = known[like]
	}
}

// measureModel compares the arms on many streams.
func measureModel(all []job) {
	var streams []*stream
	for i := range *streamCount {
		streams = append(streams, draw(all, *seed+uint64(i)))
	}
	results := map[arm][][]outcome{}
	arms := []arm{bestEffort, strict, {name: "usher, boost alone", boost: true}, withUsher}
	for _, a := range arms {
		for _, s := range streams {
			results[a] = append(results[a], newModel(s, a).play())
		}
	}
	printSummary(arms, results)
}
