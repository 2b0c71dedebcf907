package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

const pageSize = 500

// newPagingInformer returns a maker of informers that list by listInPages.
func newPagingInformer(keep toolscache.TransformFunc) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(plain toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		source := toolscache.ToListerWatcherWithContext(plain)
		return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
				return listInPages(ctx, source, keep)
			},
			WatchFuncWithContext: source.WatchWithContext,
		}, example, resync, indexers)
	}
}

// listInPages holds one page of whole objects at a time, and keeps only what keep makes of them. Where the API
// server cannot stream a list, an informer would hold every pod whole, which takes several times the memory of all else.
// It asks for the latest version, since a list at any other may come in one piece.
func listInPages(ctx context.Context, source toolscache.ListerWithContext, keep toolscache.TransformFunc) (runtime.Object, error) {
	kept, options := &internalversion.List{}, metav1.ListOptions{Limit: pageSize}
	for {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
			less, err := keep(object)
			if err == nil {
				kept.Items = append(kept.Items, less.(runtime.Object))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		position := page.(metav1.ListInterface)
		if kept.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue(); options.Continue == "" {
			return kept, nil
		}
	}
}
