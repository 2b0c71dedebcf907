package release

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
)

// IsDead reports whether no usher has renewed the Lease of that name for so long, or none has ever taken it.
func IsDead(ctx context.Context, config *rest.Config, namespace, name string, silence time.Duration) (bool, error) {
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return false, err
	}
	lease, err := client.Leases(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading usher's Lease: %w", err)
	}
	return lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > silence, nil
}
