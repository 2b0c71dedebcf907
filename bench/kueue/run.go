package main

import (
	"fmt"
	"log"
	"strconv"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
	"github.com/usher/usher/internal/admission/core/cluster"
)

// The clock skips to the next arrival or end once Kueue has taken in the last one, and has then had its time.
const (
	// patience is Kueue's time where a Job with no gate fits. It gathers the workloads that it will try again for a second.
	patience = 30 * time.Second
	// strictPatience replaces it under StrictFIFO, which may rightly leave such a Job waiting.
	strictPatience = 3 * time.Second
	// settle is the time for Kueue to try a Job that does not fit, and for usher to see a change and take a gate off.
	settle = 250 * time.Millisecond
	tick   = 10 * time.Millisecond
)

// A run is one stream under one arm. All that it counts comes from watches of the API server: a Job waits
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
	gated            map[int]bool
	// awaited has the Jobs whose Workloads have yet to be made (false), or to be finished (true).
	awaited          map[int]bool
	unseen           int // the creations and completions that the watch of the Jobs has yet to show
	promised         map[int]promise
	changedAt        time.Time
	inUse, mostInUse int
}

// A promise is the first estimate on a Workload.
type promise struct{ expected, latest cluster.Millis }

func newRun(c *kubetest.Cluster, name string, a arm, s *stream) *run {
	return &run{
		cluster: c, name: name, arm: a, stream: s, clock: clock{began: time.Now()},
		created: map[int]cluster.Millis{}, started: map[int]cluster.Millis{}, ends: map[int]cluster.Millis{}, ended: map[int]bool{},
		gated: map[int]bool{}, awaited: map[int]bool{}, promised: map[int]promise{},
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
	isQuiet = len(r.awaited) == 0 && r.unseen == 0 && time.Since(r.changedAt) >= r.timeToAct()
	return ending, end, isQuiet, len(r.started) == len(r.stream.jobs)
}

func (r *run) timeToAct() time.Duration {
	var isBlocked [teams]bool
	for i, j := range r.stream.jobs {
		_, isCreated := r.created[i]
		if _, hasStarted := r.started[i]; hasStarted || !isCreated || r.gated[i] || isBlocked[j.team] {
			continue
		}
		switch fits := r.inUse+j.gpus <= r.stream.totalQuota(); {
		case fits && r.arm.strict:
			return strictPatience
		case fits:
			return patience
		}
		isBlocked[j.team] = r.arm.strict
	}
	return settle
}

// seeWorkload notes that Kueue has taken in an arrival or an end, and usher's first estimate.
func (r *run) seeWorkload(w *unstructured.Unstructured) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i := kit.Must(strconv.Atoi(w.GetOwnerReferences()[0].Name))
	finished, _ := kueuetest.Condition(w, "Finished")
	if toFinish, isAwaited := r.awaited[i]; isAwaited && toFinish == (finished == "True") {
		delete(r.awaited, i)
		r.changedAt = time.Now()
	}
	timeOf := func(annotation string) cluster.Millis {
		return cluster.Millis(kit.Must(time.Parse(time.RFC3339, w.GetAnnotations()[annotation])).Sub(r.clock.began).Milliseconds())
	}
	if _, has := r.promised[i]; !has && w.GetAnnotations()[kueue.WaitingFor] != "" && w.GetAnnotations()[kueue.LatestStart] != "unknown" {
		r.promised[i] = promise{timeOf(kueue.ExpectedStart), timeOf(kueue.LatestStart)}
	}
}

func (r *run) see(job *batchv1.Job) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i, now := kit.Must(strconv.Atoi(job.Name)), r.clock.now()
	r.changedAt, r.gated[i] = time.Now(), job.Annotations[kueuetest.Gate] != ""
	if _, isKnown := r.created[i]; !isKnown {
		r.created[i] = now
		r.unseen--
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
		r.unseen--
	}
}

func (r *run) create(i int) {
	j := r.stream.jobs[i]
	job := kueuetest.Job(r.namespace(j.team), strconv.Itoa(i), j.gpus)
	r.await(i, false)
	kit.Must(r.cluster.Client().BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{}))
}

func (r *run) await(i int, toFinish bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.awaited[i] = toFinish
	r.unseen++
	delete(r.ends, i)
}

func (r *run) complete(i int) {
	const completed = `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`
	patch := fmt.Appendf(nil, completed, time.Now().Format(time.RFC3339))
	jobs := r.cluster.Client().BatchV1().Jobs(r.namespace(r.stream.jobs[i].team))
	r.await(i, true)
	kit.Must(jobs.Patch(ctx, strconv.Itoa(i), types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
}

func (r *run) outcomes() (all []outcome) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i, j := range r.stream.jobs {
		all = append(all, outcome{j.gpus, r.started[i] - r.created[i], j.lifetime})
	}
	return all
}

// follow calls changed, in order, for each object that is created or changed after that version.
func follow[T runtime.Object](open cache.WatchFuncWithContext, version string, changed func(T)) (stop func()) {
	watcher := kit.Must(watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: open}))
	go func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				log.Panic("the watch broke: ", event.Object)
			}
			changed(event.Object.(T))
		}
	}()
	return watcher.Stop
}
