package kube

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
)

const (
	eventsPerSec, eventBurst = 10, 200
	// briefWait is one that is not worth an Event.
	briefWait = time.Second
	// remindEvery is half the time for which the API server keeps an Event, by default.
	remindEvery = 30 * time.Minute
)

// A reason is that of an Event.
type reason string

const (
	waiting         reason = "Waiting"
	groupIncomplete reason = "WaitingForGroup"
	groupIsWhole    reason = "BeyondGroupSize"
	groupLetGo      reason = "GroupLetGo"
	letThrough      reason = "LetThrough"
	halfStarted     reason = "HalfStarted"
	refused         reason = "Refused"
	badGroup        reason = "BadGroup"
	badAnnotation   reason = "AnnotationIgnored"
	notBound        reason = "NotBound"
	writeFailed     reason = "WriteFailed"
)

// isWait is true of what is no fault, and is no longer worth saying once it is over.
func (r reason) isWait() bool { return r == waiting || r == groupIncomplete }

type notice struct {
	reason  reason
	message string
}

func noticef(r reason, format string, args ...any) notice {
	return notice{r, fmt.Sprintf(format, args...)}
}

type topic struct {
	uid    types.UID
	reason reason
}

type report struct {
	pod     *pod
	message string
}

// A reporter writes Events at a limited rate. Unlike client-go's recorder it drops none in a burst
// of maxReports, and can take back one that has been overtaken.
type reporter struct {
	client  kubernetes.Interface
	log     *slog.Logger
	queue   workqueue.TypedDelayingInterface[topic]
	mutex   sync.Mutex
	pending map[topic]report
}

const maxReports = 100_000

func newReporter(client kubernetes.Interface, log *slog.Logger) *reporter {
	return &reporter{client: client, log: log, queue: workqueue.NewTypedDelayingQueue[topic](), pending: map[topic]report{}}
}

func (r *reporter) report(p *pod, n notice) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.pending) >= maxReports {
		return
	}
	t, delay := topic{p.UID, n.reason}, time.Duration(0)
	if r.pending[t] = (report{p, n.message}); n.reason.isWait() {
		delay = briefWait
	}
	r.queue.AddAfter(t, delay)
}

// retract takes back what has yet to be said of a pod's wait.
func (r *reporter) retract(m *member) {
	if m.told == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.pending, topic{m.UID, waiting})
	delete(r.pending, topic{m.UID, groupIncomplete})
}

func (r *reporter) take(t topic) (report, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	next, found := r.pending[t]
	delete(r.pending, t)
	return next, found
}

func (r *reporter) run(ctx context.Context) {
	context.AfterFunc(ctx, r.queue.ShutDown)
	limiter := flowcontrol.NewTokenBucketRateLimiter(eventsPerSec, eventBurst)
	for t, stopped := r.queue.Get(); !stopped; t, stopped = r.queue.Get() {
		if next, found := r.take(t); found && limiter.Wait(ctx) == nil {
			if err := r.send(ctx, t.reason, next); err != nil && ctx.Err() == nil && !isNamespaceGoing(err) {
				r.log.Warn("writing an Event failed", "pod", next.pod.Namespace+"/"+next.pod.Name, "reason", t.reason, "message", next.message, "error", err)
			}
		}
		r.queue.Done(t)
	}
}

func isNamespaceGoing(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (r *reporter) send(ctx context.Context, why reason, next report) error {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	p, now := next.pod, metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: p.Namespace, Name: fmt.Sprintf("%s.%x", p.UID, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID},
		Type:           corev1.EventTypeWarning, Reason: string(why), Message: fmt.Sprintf("%.1000s", strings.TrimSpace(next.message)),
		Source: corev1.EventSource{Component: "usher"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if p.job != nil {
		event.InvolvedObject.APIVersion, event.InvolvedObject.Kind = "batch/v1", "Job"
	}
	if why.isWait() || why == letThrough {
		event.Type = corev1.EventTypeNormal
	}
	_, err := r.client.CoreV1().Events(p.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}
