package model

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// usher learns from the jobs that ended within HistorySpan, and from the last HistoryJobs of them at most.
const (
	HistorySpan = 28 * cluster.Day
	HistoryJobs = 20_000
)

// Memory is the jobs that have run, and what they teach of lifetimes. Its zero value is ready. It is not safe for concurrent use.
type Memory struct {
	// Learned counts the ends that it has taken in.
	Learned int

	predictor lifetime.Predictor
	ended     []commands.Job // in order of ending, roughly
	known     map[run]bool   // those of them, and the others that squeue still shows
	running   map[run]int    // each one's number with the predictor
	unused    []int
}

// A run tells apart the runs of a job that was requeued.
type run struct {
	id    string
	start cluster.Millis
}

// Ended returns how many ended jobs it holds.
func (m *Memory) Ended() int { return len(m.ended) }

// Recall takes in the accounting history.
func (m *Memory) Recall(site *Site, history []commands.Job) {
	history = slices.DeleteFunc(slices.Clone(history), func(j commands.Job) bool {
		_, runs := m.running[run{j.ID, j.Start}]
		return runs || m.known[run{j.ID, j.Start}]
	})
	byEnd := func(a, b commands.Job) int { return cmp.Compare(a.End, b.End) }
	slices.SortStableFunc(history, byEnd)
	translator := NewTranslator(site)
	for i := range history {
		m.noteEnd(&history[i], translator.Request(&history[i]))
	}
	slices.SortStableFunc(m.ended, byEnd)
}

// Observe takes in the queue, with the request of each job.
func (m *Memory) Observe(now cluster.Millis, jobs []commands.Job, requests []*cluster.Request) {
	if m.running == nil {
		m.running = map[run]int{}
	}
	shown := map[run]bool{}
	for i := range jobs {
		j := &jobs[i]
		key := run{j.ID, j.Start}
		if !j.Ran() {
			continue
		}
		shown[key] = true
		if _, runs := m.running[key]; !runs && j.Phase == commands.Running {
			m.running[key] = m.freeNumber()
			m.predictor.Started(m.running[key], requests[i], j.Start)
		} else if j.Phase == commands.Ended && j.End >= j.Start && !m.known[key] {
			m.noteEnd(j, requests[i])
		}
	}
	for key, number := range m.running {
		if !shown[key] { // it was requeued, or Slurm forgot it between two cycles
			m.predictor.Interrupted(number, now)
			m.forget(key)
		}
	}
	m.trim(now, shown)
}

func (m *Memory) freeNumber() int {
	last := len(m.unused) - 1
	if last < 0 {
		return len(m.running)
	}
	number := m.unused[last]
	m.unused = m.unused[:last]
	return number
}

func (m *Memory) forget(key run) {
	m.unused = append(m.unused, m.running[key])
	delete(m.running, key)
}

func (m *Memory) noteEnd(j *commands.Job, r *cluster.Request) {
	key := run{j.ID, j.Start}
	if number, runs := m.running[key]; runs {
		m.predictor.Ended(number, j.End)
		m.forget(key)
	} else {
		m.predictor.Learn(r, j.End-j.Start)
	}
	if m.known == nil {
		m.known = map[run]bool{}
	}
	m.known[key], m.ended = true, append(m.ended, *j)
	m.Learned++
}

// trim drops the oldest ends. One that squeue still shows stays known, or it would count again.
func (m *Memory) trim(now cluster.Millis, shown map[run]bool) {
	for len(m.ended) > HistoryJobs || len(m.ended) > 0 && m.ended[0].End < now-HistorySpan {
		m.ended = m.ended[1:]
	}
	if len(m.known) > 2*(len(m.ended)+len(shown)) {
		known := make(map[run]bool, len(m.ended))
		for key := range shown {
			known[key] = m.known[key]
		}
		for i := range m.ended {
			known[run{m.ended[i].ID, m.ended[i].Start}] = true
		}
		m.known = known
	}
}

// Traits returns those of a request as it looks at now, on a cluster of that capacity.
func (m *Memory) Traits(now cluster.Millis, r *cluster.Request, capacity cluster.Vector) order.Traits {
	return traitsOf(&m.predictor, now, r, capacity)
}

// traitsOf goes by the time limit until the predictor has seen enough, as usher's own queue does.
func traitsOf(p *lifetime.Predictor, now cluster.Millis, r *cluster.Request, capacity cluster.Vector) order.Traits {
	if !p.IsEstablished() {
		p = nil
	}
	predicted := p.Predict(now, r)
	return order.TraitsOf(widthOf(r, capacity), &predicted)
}

// History returns a copy of the ended jobs, and those of the queue that run, as if they ended now.
// Without them a replay would find the cluster emptier than it was.
func (m *Memory) History(now cluster.Millis, queue []commands.Job) []commands.Job {
	jobs := slices.Clone(m.ended)
	for _, j := range queue {
		if j.Phase == commands.Running && j.Ran() {
			j.End = max(now, j.Start)
			jobs = append(jobs, j)
		}
	}
	return jobs
}
