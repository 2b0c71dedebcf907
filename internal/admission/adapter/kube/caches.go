package kube

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/fault"
)

// cacheOptions keeps little of each object. An informer would try a forbidden list for ever, so that goes to giveUp.
func (r *replica) cacheOptions(giveUp func(error)) cache.Options {
	keepOfPod, keepOfNode, keepOfJob := transform(newPodReader(r.Config).read), transform(readNode), transform(readJob)
	return cache.Options{
		SyncPeriod: new(time.Duration(0)), NewInformer: newPagingInformer(keepOfPod, keepOfNode, keepOfJob),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:       {Transform: keepOfPod},
			&corev1.Node{}:      {Transform: keepOfNode},
			&batchv1.Job{}:      {Transform: keepOfJob},
			&corev1.Namespace{}: {Label: labels.SelectorFromSet(labels.Set{names.OptIn: names.Enabled})},
		},
		DefaultWatchErrorHandler: func(ctx context.Context, reflector *toolscache.Reflector, err error) {
			if apierrors.IsForbidden(err) && reflector.LastSyncResourceVersion() == "" {
				giveUp(fault.Usage(err.Error(), "let this account list and watch nodes, pods, jobs.batch and, for --shadow, namespaces"))
			} else {
				toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
			}
		},
	}
}

// transform has the cache keep what read makes of each object. It may be given its own result again.
func transform[Full, Kept any](read func(*Full) *Kept) func(any) (any, error) {
	return func(object any) (any, error) {
		if full, is := object.(*Full); is {
			return read(full), nil
		}
		return object, nil
	}
}

// watch asks for the informers that a controller needs, nodes first.
func (r *replica) watch(ctx context.Context, c cache.Cache) (err error) {
	for _, kind := range []client.Object{&corev1.Node{}, &batchv1.Job{}, &corev1.Pod{}} {
		informer, failure := c.GetInformer(ctx, kind)
		r.informers, err = append(r.informers, informer), errors.Join(err, failure)
	}
	if r.namespaces = c; r.shadow && err == nil {
		_, err = c.GetInformer(ctx, &corev1.Namespace{})
	}
	return err
}

// isShadowed reports whether shadow mode judges a namespace: one that has opted in, or any until some has.
func (r *replica) isShadowed(name string) bool {
	if names.IsSystemNamespace(name) {
		return false
	}
	var optedIn corev1.NamespaceList
	ctx := context.Background() // the cache answers at once
	return r.namespaces.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}) == nil ||
		r.namespaces.List(ctx, &optedIn, client.Limit(1)) == nil && len(optedIn.Items) == 0
}
