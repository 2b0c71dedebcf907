package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/fault"
)

// cacheOptions keeps little of each object. An informer would try a forbidden list for ever, so that goes to giveUp.
func (r *replica) cacheOptions(giveUp func(error)) cache.Options {
	reader := newPodReader(r.Config)
	reader.kueue = &r.kueue
	keep := reader.keep
	return cache.Options{
		SyncPeriod: new(time.Duration(0)), NewInformer: newPagingInformer(keep), DefaultTransform: keep,
		ByObject: map[client.Object]cache.ByObject{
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

// keep returns what the cache keeps of an object. It may be given its own result again.
func (r *podReader) keep(object any) (any, error) {
	switch full := object.(type) {
	case *corev1.Pod:
		return r.read(full), nil
	case *corev1.Node:
		return readNode(full), nil
	case *batchv1.Job:
		return r.readJob(full), nil
	case *schedulingv1.PriorityClass:
		return readPriorityClass(full), nil
	case *corev1.ResourceQuota:
		return readQuota(full), nil
	case *corev1.PersistentVolumeClaim:
		return readVolumeClaim(full), nil
	case *corev1.PersistentVolume:
		return readVolume(full), nil
	case *resourcev1.DeviceClass:
		return readDeviceClass(full), nil
	case *resourcev1.ResourceSlice:
		return readDeviceSlice(full), nil
	case *resourcev1.ResourceClaim:
		return readDeviceClaim(full), nil
	case *resourcev1.ResourceClaimTemplate:
		return readDeviceClaimTemplate(full), nil
	default:
		return object, nil
	}
}

// readableFacts returns those kinds of fact that the cluster has and this account may list. usher does without the others.
func (r *replica) readableFacts(ctx context.Context, direct client.Reader) (kinds []client.Object, err error) {
	for _, kind := range []struct {
		one  client.Object
		list client.ObjectList
	}{
		{&schedulingv1.PriorityClass{}, &schedulingv1.PriorityClassList{}},
		{&corev1.ResourceQuota{}, &corev1.ResourceQuotaList{}},
		{&corev1.PersistentVolumeClaim{}, &corev1.PersistentVolumeClaimList{}},
		{&corev1.PersistentVolume{}, &corev1.PersistentVolumeList{}},
		{&resourcev1.DeviceClass{}, &resourcev1.DeviceClassList{}},
		{&resourcev1.ResourceSlice{}, &resourcev1.ResourceSliceList{}},
		{&resourcev1.ResourceClaim{}, &resourcev1.ResourceClaimList{}},
		{&resourcev1.ResourceClaimTemplate{}, &resourcev1.ResourceClaimTemplateList{}},
	} {
		switch err := direct.List(ctx, kind.list, client.Limit(1)); {
		case err == nil:
			kinds = append(kinds, kind.one)
		case apierrors.IsForbidden(err):
			r.log.Warn("going on without what these objects say of pods; let this account list and watch them", "error", err)
		case !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err):
			return nil, fmt.Errorf("asking what the cluster has: %w", err)
		}
	}
	return kinds, nil
}

// watch asks for the informers that a controller needs.
func (r *replica) watch(ctx context.Context, c cache.Cache, direct client.Reader) error {
	optional, err := r.readableFacts(ctx, direct)
	for _, kind := range append([]client.Object{&corev1.Node{}, &batchv1.Job{}, &corev1.Pod{}}, optional...) {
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
