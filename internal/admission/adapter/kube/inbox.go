package kube

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// An update is one piece of news for the loop. It has one of pod, node, job and claimID.
type update struct {
	pod     *pod
	node    *node
	job     *job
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

func (b *inbox) empty() []update {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	updates := b.updates
	b.updates = nil
	return updates
}

// subscribe returns once all that the informer has is in the inbox. Changes follow until ctx ends.
func (b *inbox) subscribe(ctx context.Context, informer cache.Informer) error {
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
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { post(object, false) },
		UpdateFunc: func(before, object any) {
			// After a gap in the watch, another pod or Job may have the name.
			if _, isNode := before.(*node); !isNode && before.(metav1.Object).GetUID() != object.(metav1.Object).GetUID() {
				post(before, true)
			}
			post(object, false)
		},
		DeleteFunc: func(object any) { post(object, true) },
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = informer.RemoveEventHandler(registration) }) // it fails only for another's registration
	toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	return ctx.Err()
}
