package plan

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

var (
	gpu     = Key{"default", "gpu"}
	noLimit = math.Inf(1)
)

func quota(nominal, borrowingLimit, lendingLimit float64) map[Key]Quota {
	return map[Key]Quota{gpu: {nominal, borrowingLimit, lendingLimit}}
}

// A rig is a cohort whose workloads run for just as long as they say.
type rig struct {
	State
	t testing.TB
}

func rigOf(t testing.TB, queues ...*Queue) *rig {
	return &rig{State{Cohort: NewCohort(queues), Now: cluster.Hour, MaxHold: cluster.Day}, t}
}

// newRig has a queue for each quota, which lends and borrows freely.
func newRig(t testing.TB, quotas ...float64) *rig {
	root, queues := &Node{}, []*Queue{}
	for _, nominal := range quotas {
		queues = append(queues, &Queue{Node: Node{Parent: root, Quotas: quota(nominal, noLimit, noLimit)}})
	}
	return rigOf(t, queues...)
}

// submit adds a gated workload a second after the last.
func (r *rig) submit(id string, queue int, gpus float64, runsFor cluster.Millis) *Workload {
	r.Now += cluster.Second
	use, _ := r.Use(gpu, gpus)
	w := &Workload{ID: id, Queue: r.Queues[queue], Arrival: r.Now, Needs: []Need{{{use}}}, Lever: Gate, Declares: true}
	known := (*lifetime.Predictor)(nil).Predict(0, &cluster.Request{DeclaredLifetime: runsFor})
	w.Outlook = ForSlowdown(&known, r.Share(w), order.Prior(), cluster.Hour)
	r.Waiting = append(r.Waiting, w)
	return w
}

func (r *rig) run(id string, queue int, gpus float64, runsFor cluster.Millis) *Workload {
	r.t.Helper()
	w := r.submit(id, queue, gpus, runsFor)
	r.expectStarts(id)
	return w
}

func (r *rig) end(w *Workload) {
	for i := range r.Running {
		if r.Running[i] == w {
			r.Running = append(r.Running[:i], r.Running[i+1:]...)
			return
		}
	}
}

func (r *rig) expectStarts(want string) {
	r.t.Helper()
	r.Decide()
	var verdicts []string
	for _, w := range r.Waiting {
		verdicts = append(verdicts, fmt.Sprintf("%s:%d", w.ID, w.Verdict))
	}
	if got := idsOf(r.StartDecided()); got != want {
		r.t.Fatalf("%q start, want %q; the verdicts are %s", got, want, verdicts)
	}
}

func idsOf(workloads []*Workload) string {
	var ids []string
	for _, w := range workloads {
		ids = append(ids, w.ID)
	}
	return strings.Join(ids, " ")
}
