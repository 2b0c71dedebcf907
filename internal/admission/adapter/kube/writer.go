package kube

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

const (
	writers   = 32
	writeTime = 30 * time.Second
)

// A write removes a pod's gate, unless it deletes or evicts the pod, or sets the state of a Job.
type write struct {
	pod            *pod // hears of a failure
	pinTo, steerTo string
	delete, evict  bool
	job            *job
	jobState       string
}

// A writer makes all the changes to pods and Jobs. The loop learns of a success from the watch, and of a failure through the inbox.
type writer struct {
	client kubernetes.Interface
	inbox  *inbox
	queue  workqueue.TypedInterface[*write]
}

func newWriter(client kubernetes.Interface, inbox *inbox) *writer {
	return &writer{client, inbox, workqueue.NewTyped[*write]()}
}

func (w *writer) run(ctx context.Context) {
	var workers sync.WaitGroup
	for range writers {
		workers.Go(func() {
			for next, stopped := w.queue.Get(); !stopped && ctx.Err() == nil; next, stopped = w.queue.Get() {
				if err := w.send(ctx, next); err != nil && !apierrors.IsNotFound(err) {
					w.inbox.post(update{pod: next.pod, failure: err})
				}
				w.queue.Done(next)
			}
		})
	}
	<-ctx.Done()
	w.queue.ShutDown()
	workers.Wait()
}

func (w *writer) send(ctx context.Context, next *write) error {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	p := next.pod
	switch {
	case next.job != nil:
		body, err := json.Marshal(next.jobPatch())
		if err == nil {
			_, err = w.client.BatchV1().Jobs(p.Namespace).Patch(ctx, next.job.Name, types.MergePatchType, body, metav1.PatchOptions{})
		}
		return err
	case next.evict: // unlike a deletion, it heeds disruption budgets
		return w.client.CoreV1().Pods(p.Namespace).EvictV1(ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID}},
		})
	case next.delete:
		// The version spares a pod that has been bound meanwhile.
		asSeen := &metav1.Preconditions{UID: &p.UID, ResourceVersion: &p.ResourceVersion}
		return w.client.CoreV1().Pods(p.Namespace).Delete(ctx, p.Name, metav1.DeleteOptions{Preconditions: asSeen})
	}
	body, err := json.Marshal(next.patch())
	if err != nil {
		return err
	}
	stored, err := w.client.CoreV1().Pods(p.Namespace).Patch(ctx, p.Name, types.MergePatchType, body, metav1.PatchOptions{})
	if err == nil && names.IsGated(stored) { // the watch may have nothing to tell, since nothing has changed
		return names.ErrGateIsBack
	}
	return err
}

type podPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		// It is always null: usher's gate is the last, and none can be added.
		SchedulingGates []corev1.PodSchedulingGate `json:"schedulingGates"`
		Affinity        *corev1.Affinity           `json:"affinity,omitempty"`
	} `json:"spec"`
}

// patch carries the UID, so that it fails on another pod of the same name.
func (w *write) patch() podPatch {
	patch := podPatch{Metadata: metav1.ObjectMeta{UID: w.pod.UID}}
	if w.pinTo != "" {
		patch.Metadata.ResourceVersion = w.pod.ResourceVersion // the pin was checked against this version
		patch.Metadata.Annotations = map[string]string{names.Pinned: w.pinTo, names.PinnedUID: string(w.pod.UID)}
		patch.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: w.pod.wish.constraint.pinnedTo(w.pinTo),
		}}
	}
	if w.steerTo != "" {
		const strongest = 100
		seat := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{nameIs(w.steerTo)}}
		patch.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: strongest, Preference: seat}},
		}}
	}
	return patch
}

type jobPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Suspend *bool `json:"suspend,omitempty"`
	} `json:"spec"`
}

// jobPatch carries the version, so that it fails if the Job's owner has meanwhile taken it out of usher's hands.
func (w *write) jobPatch() jobPatch {
	j := w.job
	patch := jobPatch{Metadata: metav1.ObjectMeta{UID: j.UID, ResourceVersion: j.ResourceVersion, Labels: map[string]string{names.JobState: w.jobState}}}
	if !j.kueue { // Kueue resumes its own
		patch.Spec.Suspend = new(w.jobState == names.JobWaiting)
	}
	if w.jobState == names.JobWaiting {
		patch.Metadata.Annotations = map[string]string{names.TakenBack: strconv.Itoa(j.takenBack + 1)}
	}
	return patch
}
