package kube

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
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

// A write removes a pod's gate, or else deletes it.
type write struct {
	pod    *pod
	pinTo  string
	delete bool
}

// A writer makes all the changes to pods. The loop learns of a success from the watch, and of a failure through the inbox.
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
	if next.delete {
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
	return patch
}
