package kube

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// An update is one piece of news for the loop. It has one of pod, node, job, fact, scaling, group and claimID, or else only wakes the loop.
type update struct {
	pod     *pod
	node    *node
	job     *job
	fact    runtime.Object
	scaling *scaling
	group   *group
	deleted bool
	failure error // of a write to the pod
	claimID string
}

// An inbox keeps updates in order, and never makes a sender wait.
type inbox struct {
	mutex   sync.Mutex
	updates []update
	arrived chan struct{}
}

func newInbox() *inbox { return &inbox{arrived: make(chan struct{}, 1)} }

func (b *inbox) post(u update) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.updates = append(b.updates, u)
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

// postAt posts an update at a time, or never if that is zero, in the place of what the timer would have posted.
func (b *inbox) postAt(timer **time.Timer, at time.Time, u update) {
	if *timer != nil {
		(*timer).Stop()
	}
	*timer = nil
	if !at.IsZero() {
		*timer = time.AfterFunc(time.Until(at), func() { b.post(u) })
	}
}

func (b *inbox) empty() []update {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	updates := b.updates
	b.updates = nil
	return updates
}

// subscribe returns once all that the informers have is in the inbox. Changes follow until ctx ends.
func (b *inbox) subscribe(ctx context.Context, informers []cache.Informer) error {
	post := func(object any, deleted bool) {
		if missed, is := object.(toolscache.DeletedFinalStateUnknown); is {
			object = missed.Obj
		}
		switch object := object.(type) {
		case *pod:
			b.post(update{pod: object, deleted: deleted})
		case *node:
			b.post(update{node: object, deleted: deleted})
		case *job:
			b.post(update{job: object, deleted: deleted})
		case runtime.Object:
			b.post(update{fact: object, deleted: deleted})
		}
	}
	handler := toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { post(object, false) },
		UpdateFunc: func(before, object any) {
			// After a gap in the watch, another pod or Job may have the name.
			if _, isNode := before.(*node); !isNode && before.(metav1.Object).GetUID() != object.(metav1.Object).GetUID() {
				post(before, true)
			}
			post(object, false)
		},
		DeleteFunc: func(object any) { post(object, true) },
	}
	var synced []toolscache.InformerSynced
	for _, informer := range informers {
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = informer.RemoveEventHandler(registration) }) // it fails only for another's registration
		synced = append(synced, registration.HasSynced)
	}
	toolscache.WaitForCacheSync(ctx.Done(), synced...)
	return ctx.Err()
}
