package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// A visit is one pod of the load, and what the API server has said of it. Times are on the load's clock.
type visit struct {
	workload.Arrival
	name          string
	created, gone bool
	unjudged      bool // kube-scheduler has it, and has neither bound it nor found it unschedulable
	bound         bool
	boundAt       cluster.Millis
}

// A replay creates and deletes the load's pods on a compressed clock, in the same way for every arm.
type replay struct {
	c     *kubetest.Cluster
	calls chan func()

	mu      sync.Mutex
	now     cluster.Millis
	byName  map[string]*visit
	present []*visit
}

const (
	tick     = 5 * cluster.Second // of the load's clock
	maxPause = 10 * time.Second
)

func play(c *kubetest.Cluster, arrivals []workload.Arrival, end cluster.Millis, describe func(name, requests string) *corev1.Pod) []*visit {
	r := &replay{c: c, calls: make(chan func()), byName: map[string]*visit{}}
	defer watchPods(c, r.observe)()
	var callers sync.WaitGroup
	for range writers {
		callers.Go(func() {
			for call := range r.calls {
				call()
			}
		})
	}
	defer callers.Wait()
	defer close(r.calls)

	var visits []*visit
	ticks := time.NewTicker(realTime(tick)) // it drops ticks, so the clock slips rather than hurries
	defer ticks.Stop()
	for now := cluster.Millis(0); now < end; now += tick {
		<-ticks.C
		for _, v := range r.advance(now) {
			r.calls <- func() { remove(c, v.name) }
		}
		for len(visits) < len(arrivals) && arrivals[len(visits)].At <= now {
			v := &visit{Arrival: arrivals[len(visits)], name: fmt.Sprint("pod-", len(visits))}
			visits = append(visits, v)
			r.arrive(v, describe)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName = nil // late news changes nothing
	return visits
}

func realTime(span cluster.Millis) time.Duration {
	return time.Duration(float64(*hour) * float64(span) / float64(cluster.Hour))
}

func (r *replay) arrive(v *visit, describe func(name, requests string) *corev1.Pod) {
	pod := describe(v.name, quantities(v.Request.Demand))
	pod.Annotations[names.Type], pod.Annotations[names.Price] = v.Request.Type.Text, fmt.Sprint(v.Request.PricePerHour)
	pod.Annotations[names.Patience] = realTime(patienceMillis()).String()
	r.mu.Lock()
	r.byName[v.name], r.present = v, append(r.present, v)
	r.mu.Unlock()
	r.calls <- func() { create(r.c, pod) }
}

func (r *replay) observe(pod *corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.byName[pod.Name]
	if v == nil || v.gone || v.bound {
		return
	}
	unschedulable := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	v.created, v.bound, v.boundAt = true, pod.Spec.NodeName != "", r.now
	v.unjudged = !v.bound && !unschedulable && len(pod.Spec.SchedulingGates) == 0
}

// advance sets the clock, and returns the pods whose lifetime or patience has ended. The clock stands still for a pod
// that kube-scheduler has not got round to, so that a slow machine costs it nothing. usher gets no such grace.
func (r *replay) advance(now cluster.Millis) (ended []*visit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	outOfPatience := func(v *visit) bool { return !v.bound && now >= v.At+patienceMillis() }
	for since := time.Now(); slices.ContainsFunc(r.present, func(v *visit) bool {
		return outOfPatience(v) && (!v.created || v.unjudged && time.Since(since) < maxPause)
	}); {
		r.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		r.mu.Lock()
	}
	r.now = now
	r.present = slices.DeleteFunc(r.present, func(v *visit) bool {
		if v.gone = outOfPatience(v) || v.bound && now >= v.boundAt+v.Lifetime; v.gone {
			ended = append(ended, v)
		}
		return v.gone
	})
	return ended
}

func patienceMillis() cluster.Millis { return cluster.Millis(patience.Milliseconds()) }

// quantities spells the reference cloud's cpu, memory and disk.
func quantities(amounts cluster.Vector) string {
	const gib = 1 << 30
	return fmt.Sprintf("cpu=%v memory=%.0f ephemeral-storage=%.0f", amounts[0], amounts[1].Float()*gib, amounts[2].Float()*gib)
}
