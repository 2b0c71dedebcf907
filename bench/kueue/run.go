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
)

// A run is one stream under one arm. All that it counts comes from one watch of the API server's Jobs: a Job waits
// from when it is created until Kueue resumes it. The run stands in for the Job controller, so there are no pods.
type run struct {
	cluster *kubetest.Cluster
	name    string
	arm     arm
	stream  *stream
	waiting sync.WaitGroup

	mutex            sync.Mutex
	created, started []time.Time
	ended            []bool
	inUse, mostInUse int
	isOver           bool
}

func newRun(c *kubetest.Cluster, name string, a arm, s *stream) *run {
	n := len(s.jobs)
	r := &run{cluster: c, name: name, arm: a, stream: s, created: make([]time.Time, n), started: make([]time.Time, n), ended: make([]bool, n)}
	r.waiting.Add(n)
	return r
}

func (r *run) namespace(team int) string { return fmt.Sprintf("%s-team%d", r.name, team) }

// play returns once all Jobs have started. They declare no lifetime, since the log has none, and their names say nothing.
func (r *run) play(began time.Time) {
	for i, j := range r.stream.jobs {
		time.Sleep(time.Until(began.Add(onRealClock(j.arrival))))
		job := kueuetest.Job(r.namespace(j.team), strconv.Itoa(i), j.gpus)
		kit.Must(r.cluster.Client().BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{}))
	}
	r.waiting.Wait()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isOver = true
}

func (r *run) see(job *batchv1.Job) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i, now := kit.Must(strconv.Atoi(job.Name)), time.Now()
	if r.created[i].IsZero() {
		r.created[i] = now
	}
	switch j, hasStarted := r.stream.jobs[i], !r.started[i].IsZero(); {
	case *job.Spec.Suspend && hasStarted:
		log.Panicf("%s/%s was preempted", job.Namespace, job.Name)
	case !*job.Spec.Suspend && !hasStarted:
		r.started[i], r.inUse = now, r.inUse+j.gpus
		r.mostInUse = max(r.mostInUse, r.inUse)
		time.AfterFunc(onRealClock(j.lifetime), func() { r.complete(job) })
		r.waiting.Done()
	case job.Status.CompletionTime != nil && !r.ended[i]:
		r.ended[i], r.inUse = true, r.inUse-j.gpus
	}
}

func (r *run) complete(job *batchv1.Job) {
	const completed = `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`
	patch := fmt.Appendf(nil, completed, time.Now().Format(time.RFC3339))
	_, err := r.cluster.Client().BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.isOver {
		kit.Check(err)
	}
}

func (r *run) outcomes() (all []outcome) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i, j := range r.stream.jobs {
		all = append(all, outcome{j.gpus, onLogsClock(r.started[i].Sub(r.created[i])), j.lifetime})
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
