package main

import (
	"fmt"
	"log"
	"strconv"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	// The clock skips to the next arrival or end once no Job has changed for settle. If one that waits would fit, it
	// stays for patience, which is well over the second for which Kueue gathers the workloads that it will try again.
	settle, patience = 500 * time.Millisecond, 2500 * time.Millisecond
	tick             = 25 * time.Millisecond
)

// A run is one stream under one arm. All that it counts comes from one watch of the API server's Jobs: a Job waits
// from when it is created until Kueue resumes it. The run stands in for the Job controller, so there are no pods.
type run struct {
	cluster *kubetest.Cluster
	name    string
	arm     arm
	stream  *stream
	clock   clock

	mutex            sync.Mutex
	created, started map[int]cluster.Millis // by the job's number
	ends             map[int]cluster.Millis // of those that have yet to be completed
	ended            map[int]bool
	changedAt        time.Time
	inUse, mostInUse int
}

func newRun(c *kubetest.Cluster, name string, a arm, s *stream) *run {
	return &run{
		cluster: c, name: name, arm: a, stream: s, clock: clock{began: time.Now()},
		created: map[int]cluster.Millis{}, started: map[int]cluster.Millis{}, ends: map[int]cluster.Millis{}, ended: map[int]bool{},
	}
}

func (r *run) namespace(team int) string { return fmt.Sprintf("%s-team%d", r.name, team) }

// play returns once all Jobs have started. They declare no lifetime, since the log has none, and their names say nothing.
func (r *run) play() {
	jobs, from := r.stream.jobs, r.clock.now()
	for arrived := 0; ; {
		arrival := cluster.Forever
		if arrived < len(jobs) {
			arrival = from + jobs[arrived].arrival
		}
		ending, end, isQuiet, isOver := r.look()
		switch next := min(arrival, end); {
		case isOver:
			return
		case next > r.clock.now() && isQuiet && next < cluster.Forever:
			r.clock.skipTo(next)
		case next > r.clock.now():
			time.Sleep(tick)
		case end <= arrival:
			r.complete(ending)
		default:
			r.create(arrived)
			arrived++
			if arrived%50 == 0 {
				log.Printf("%s, %d GPUs: %d jobs have come", r.arm.name, r.stream.totalQuota(), arrived)
			}
		}
	}
}

// look returns the next job to end and when, whether the clock may skip, and whether all jobs have started.
func (r *run) look() (ending int, end cluster.Millis, isQuiet, isOver bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	end = cluster.Forever
	for i, at := range r.ends {
		if at < end {
			ending, end = i, at
		}
	}
	quietAfter := settle
	for i := range r.created {
		if _, hasStarted := r.started[i]; !hasStarted && r.inUse+r.stream.jobs[i].gpus <= r.stream.totalQuota() {
			quietAfter = patience
		}
	}
	return ending, end, time.Since(r.changedAt) >= quietAfter, len(r.started) == len(r.stream.jobs)
}

func (r *run) see(job *batchv1.Job) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i, now := kit.Must(strconv.Atoi(job.Name)), r.clock.now()
	r.changedAt = time.Now()
	if _, isKnown := r.created[i]; !isKnown {
		r.created[i] = now
	}
	_, hasStarted := r.started[i]
	switch j := r.stream.jobs[i]; {
	case *job.Spec.Suspend && hasStarted:
		log.Panicf("%s/%s was preempted", job.Namespace, job.Name)
	case !*job.Spec.Suspend && !hasStarted:
		r.started[i], r.ends[i], r.inUse = now, now+j.lifetime, r.inUse+j.gpus
		r.mostInUse = max(r.mostInUse, r.inUse)
	case job.Status.CompletionTime != nil && !r.ended[i]:
		r.ended[i], r.inUse = true, r.inUse-j.gpus
	}
}

func (r *run) create(i int) {
	j := r.stream.jobs[i]
	job := kueuetest.Job(r.namespace(j.team), strconv.Itoa(i), j.gpus)
	kit.Must(r.cluster.Client().BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{}))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.changedAt = time.Now()
}

func (r *run) complete(i int) {
	const completed = `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`
	patch := fmt.Appendf(nil, completed, time.Now().Format(time.RFC3339))
	jobs := r.cluster.Client().BatchV1().Jobs(r.namespace(r.stream.jobs[i].team))
	kit.Must(jobs.Patch(ctx, strconv.Itoa(i), types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.ends, i)
	r.changedAt = time.Now()
}

func (r *run) outcomes() (all []outcome) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i, j := range r.stream.jobs {
		all = append(all, outcome{j.gpus, r.started[i] - r.created[i], j.lifetime})
	}
	return all
}

// watchJobs calls changed, in order, for each Job that is created or changed from now on.
func watchJobs(c *kubetest.Cluster, changed func(*batchv1.Job)) (stop func()) {
	jobs := c.Client().BatchV1().Jobs(metav1.NamespaceAll)
	from := kit.Must(jobs.List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion
	watcher := kit.Must(watchtools.NewRetryWatcherWithContext(ctx, from, &cache.ListWatch{WatchFuncWithContext: jobs.Watch}))
	go func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				log.Panic("the watch broke: ", event.Object)
			}
			changed(event.Object.(*batchv1.Job))
		}
	}()
	return watcher.Stop
}
