package names

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
)

const (
	kueueGroup  = "kueue.x-k8s.io"
	kueuePrefix = kueueGroup + "/"
	queueName   = kueuePrefix + "queue-name"
)

// kueuesPodLabels are the queue's name, and what Kueue writes on the pods that it manages or has admitted.
var kueuesPodLabels = []string{queueName, kueuePrefix + "managed", kueuePrefix + "podset", kueuePrefix + "local-queue-name"}

// Kueue tells what Kueue manages, which the pod gate leaves alone. Tenants write their own labels, so those count only
// in a cluster that has Kueue. A nil or zero Kueue manages nothing. It may be used from any goroutine.
type Kueue struct{ isInstalled atomic.Bool }

// Look asks the API server whether it has Kueue's API, which every account may do.
func (k *Kueue) Look(ctx context.Context, client kubernetes.Interface) error {
	err := client.Discovery().RESTClient().Get().AbsPath("/apis", kueueGroup).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("asking whether Kueue is installed: %w", err)
	}
	k.isInstalled.Store(err == nil)
	return nil
}

// ManagesJob reports whether Kueue says when a Job is suspended.
func (k *Kueue) ManagesJob(job *batchv1.Job) bool {
	return k != nil && k.isInstalled.Load() && (job.Labels[queueName] != "" || hasKueuesLabel(job.Spec.Template.Labels))
}

// ManagesPod reports whether Kueue manages a pod, or the workload that it belongs to.
func (k *Kueue) ManagesPod(pod *corev1.Pod) bool {
	isKueues := func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, kueuePrefix) }
	return k != nil && k.isInstalled.Load() && (hasKueuesLabel(pod.Labels) || slices.ContainsFunc(pod.Spec.SchedulingGates, isKueues))
}

func hasKueuesLabel(labels map[string]string) bool {
	return slices.ContainsFunc(kueuesPodLabels, func(key string) bool { return labels[key] != "" })
}
