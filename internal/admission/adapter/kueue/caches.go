package kueue

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/usher/usher/internal/fault"
)

// A kind is where the API server has the objects of one type.
type kind[Spec, Status any] struct {
	api            schema.GroupVersion
	name, resource string
}

var (
	workloads       = kind[workloadSpec, workloadStatus]{kueueAPI, "Workload", "workloads"}
	clusterQueues   = kind[clusterQueueSpec, clusterQueueStatus]{kueueAPI, "ClusterQueue", "clusterqueues"}
	localQueues     = kind[localQueueSpec, conditions]{kueueAPI, "LocalQueue", "localqueues"}
	cohorts         = kind[cohortSpec, struct{}]{kueueAPI, "Cohort", "cohorts"}
	flavors         = kind[flavorSpec, struct{}]{kueueAPI, "ResourceFlavor", "resourceflavors"}
	admissionChecks = kind[admissionCheckSpec, conditions]{kueueAPI, "AdmissionCheck", "admissionchecks"}
	workloadClasses = kind[struct{}, struct{}]{kueueAPI, "WorkloadPriorityClass", "workloadpriorityclasses"}
	podClasses      = kind[struct{}, struct{}]{schedulingv1.SchemeGroupVersion, "PriorityClass", "priorityclasses"}
	jobs            = kind[jobSpec, struct{}]{batchv1.SchemeGroupVersion, "Job", "jobs"}
)

func (k kind[Spec, Status]) gvr() schema.GroupVersionResource { return k.api.WithResource(k.resource) }

// client returns one that decodes straight into usher's types, which skips all that usher does not read.
func (k kind[Spec, Status]) client(connection *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(k.api.WithKind(k.name), &object[Spec, Status]{})
	scheme.AddKnownTypeWithName(k.api.WithKind(k.name+"List"), &objectList[Spec, Status]{})
	metav1.AddToGroupVersion(scheme, k.api)
	connection = rest.CopyConfig(connection)
	connection.GroupVersion, connection.APIPath = &k.api, "/apis"
	connection.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(connection)
}

// A store has what is kept of each object of a kind.
type store[Kept any] struct{ cache.Store }

func (s store[Kept]) all(yield func(*Kept) bool) {
	for _, kept := range s.List() {
		if !yield(kept.(*Kept)) {
			return
		}
	}
}

// find takes NAME or NAMESPACE/NAME, and returns nil if there is none such.
func (s store[Kept]) find(key string) *Kept {
	stored, _, _ := s.GetByKey(key) // a store in memory does not fail
	kept, _ := stored.(*Kept)
	return kept
}

// caches has the cluster as the API server last told of it.
type caches struct {
	workloads                   store[workload]
	jobs                        store[job]
	clusterQueues               store[clusterQueue]
	localQueues                 store[localQueue]
	cohorts                     store[cohortObject]
	flavors                     store[flavor]
	checks                      store[admissionCheck]
	workloadClasses, podClasses store[priorityClass]

	changed chan struct{} // has a value once anything has
	// setupVersion counts the changes to all but workloads and jobs.
	setupVersion atomic.Int64

	ctx        context.Context
	giveUp     context.CancelCauseFunc
	connection *rest.Config
	synced     []cache.InformerSynced
}

// watchAll returns once the caches are in sync. They follow the cluster until ctx ends.
func watchAll(ctx context.Context, connection *rest.Config) (*caches, error) {
	c := &caches{changed: make(chan struct{}, 1), connection: connection}
	c.ctx, c.giveUp = context.WithCancelCause(ctx)
	c.workloads = watch(c, workloads, readWorkload, func(_, _ *workload) { c.wake() })
	c.jobs = watch(c, jobs, trim, func(_, _ *job) {})
	c.clusterQueues, c.localQueues = watchSetup(c, clusterQueues), watchSetup(c, localQueues)
	c.cohorts, c.flavors, c.checks = watchSetup(c, cohorts), watchSetup(c, flavors), watchSetup(c, admissionChecks)
	c.workloadClasses, c.podClasses = watchSetup(c, workloadClasses), watchSetup(c, podClasses)
	cache.WaitForCacheSync(c.ctx.Done(), c.synced...)
	return c, context.Cause(c.ctx)
}

func (c *caches) wake() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// watchSetup ignores the counts in a queue's status, which change with every workload.
func watchSetup[Spec, Status any](c *caches, k kind[Spec, Status]) store[object[Spec, Status]] {
	return watch(c, k, trim, func(was, is *object[Spec, Status]) {
		if was == nil || is == nil || was.Generation != is.Generation || !reflect.DeepEqual(was.Status, is.Status) ||
			!reflect.DeepEqual(was.Labels, is.Labels) {
			c.setupVersion.Add(1)
			c.wake()
		}
	})
}

// watch keeps what read makes of each object, and tells of each change. An object that is not there is nil.
func watch[Spec, Status, Kept any](
	c *caches, k kind[Spec, Status], read func(*object[Spec, Status]) *Kept, changed func(was, is *Kept),
) store[Kept] {
	client, err := k.client(c.connection)
	if err != nil {
		c.giveUp(err)
		return store[Kept]{}
	}
	source := cache.NewListWatchFromClient(client, k.resource, metav1.NamespaceAll, fields.Everything())
	informer := cache.NewSharedIndexInformer(source, &object[Spec, Status]{}, 0, nil)
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(is any) { changed(nil, is.(*Kept)) },
		UpdateFunc: func(was, is any) { changed(was.(*Kept), is.(*Kept)) },
		DeleteFunc: func(any) { changed(nil, nil) },
	})
	err = errors.Join(err, informer.SetTransform(func(stored any) (any, error) {
		if full, is := stored.(*object[Spec, Status]); is {
			return read(full), nil
		}
		return stored, nil
	}), informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
		// An informer would try for ever.
		if fatal := explainRefusal(err, k.gvr()); fatal != nil && reflector.LastSyncResourceVersion() == "" {
			c.giveUp(fatal)
		} else {
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
		}
	}))
	if err != nil {
		c.giveUp(err)
	}
	go informer.RunWithContext(c.ctx)
	c.synced = append(c.synced, informer.HasSynced)
	return store[Kept]{informer.GetStore()}
}

// explainRefusal returns nil for a failure that may pass by itself.
func explainRefusal(err error, what schema.GroupVersionResource) error {
	switch {
	case apierrors.IsForbidden(err):
		return fault.Usage(err.Error(), "let this account list and watch "+what.GroupResource().String())
	case apierrors.IsNotFound(err):
		return fault.Usage(fmt.Sprintf("the cluster has no %s in %s", what.Resource, what.GroupVersion()),
			"install a Kueue that serves "+kueueAPI.Version+", or leave out --kueue")
	}
	return nil
}

// trim drops the bulk of an object's metadata.
func trim[Spec, Status any](o *object[Spec, Status]) *object[Spec, Status] {
	kept := *o
	kept.ManagedFields, kept.Annotations = nil, ownersAnnotations(o.Annotations)
	return &kept
}
