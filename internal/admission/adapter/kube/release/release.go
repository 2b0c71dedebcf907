// Package release hands every gated pod over to kube-scheduler and resumes the Jobs that wait, so that usher can be switched off or removed.
package release

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

const (
	pageSize  = 500
	writers   = 8
	maxSweeps = 10

	// settle outlasts the creations that are under way when the webhook goes, which wait for it for 3 s at most.
	settle = 5 * time.Second

	// A strategic merge takes out this one gate wherever it stands, whatever else changes meanwhile.
	removeGate = `{"spec":{"schedulingGates":[{"$patch":"delete","name":"` + names.Gate + `"}]}}`
)

// Options says what to release.
type Options struct {
	Namespace string // "" for all
	Webhook   string // a MutatingWebhookConfiguration to delete first, so that no new pod is gated; may be ""
	DryRun    bool   // only count
}

// All resumes the Jobs that usher has suspended, removes its gate, and no other, from every pod, and returns how many of
// both. It sweeps until it finds none, so those created meanwhile are released too. One that cannot be changed is reported, and does not hold up the rest.
func All(ctx context.Context, config *rest.Config, options Options) (ungated int, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf // the few writers are limit enough
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return 0, err
	}
	if options.DryRun {
		gated, err := findHeld(ctx, client, options.Namespace)
		return len(gated), err
	}
	var webhookErr error
	if options.Webhook != "" {
		webhookErr = RemoveWebhook(ctx, config, options.Webhook)
	}
	ungated, err = sweep(ctx, client, options.Namespace)
	return ungated, cmp.Or(webhookErr, err)
}

// RemoveWebhook deletes a MutatingWebhookConfiguration, and returns once nothing more can come of it.
func RemoveWebhook(ctx context.Context, config *rest.Config, name string) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	err = client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, name, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) { // if it is gone, it may have gone only just now
		return fmt.Errorf("removing the webhook, which will go on gating new pods: %w", err)
	}
	select {
	case <-time.After(settle):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sweep(ctx context.Context, client kubernetes.Interface, namespace string) (ungated int, err error) {
	for range maxSweeps {
		gated, err := findHeld(ctx, client, namespace)
		if err != nil || len(gated) == 0 {
			return ungated, err
		}
		done, err := releaseEach(ctx, client, gated)
		ungated += done
		if err != nil && done == 0 {
			return ungated, err
		}
	}
	return ungated, fmt.Errorf("released %d pods, but gated ones keep coming; remove the webhook or the namespace's label %s, and run this again",
		ungated, names.OptIn)
}

// A held is a pod or a Job that waits for usher.
type held struct {
	kind string
	types.NamespacedName
	release func(context.Context, kubernetes.Interface, types.NamespacedName) error
}

func findHeld(ctx context.Context, client kubernetes.Interface, namespace string) ([]held, error) {
	pods, err := findGated(ctx, client, namespace)
	if err != nil {
		return nil, err
	}
	jobs, err := findWaitingJobs(ctx, client, namespace)
	return append(jobs, pods...), err
}

func findGated(ctx context.Context, client kubernetes.Interface, namespace string) (gated []held, err error) {
	unbound := metav1.ListOptions{FieldSelector: "spec.nodeName=", Limit: pageSize}
	for {
		page, err := client.CoreV1().Pods(namespace).List(ctx, unbound)
		if err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		for i := range page.Items {
			if pod := &page.Items[i]; names.IsGated(pod) {
				gated = append(gated, held{"pod", types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, ungate})
			}
		}
		if unbound.Continue = page.Continue; page.Continue == "" {
			return gated, nil
		}
	}
}

func ungate(ctx context.Context, client kubernetes.Interface, pod types.NamespacedName) error {
	stored, err := client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(removeGate), metav1.PatchOptions{})
	if err == nil && names.IsGated(stored) {
		return names.ErrGateIsBack
	}
	return err
}

func releaseEach(ctx context.Context, client kubernetes.Interface, all []held) (done int, err error) {
	var mu sync.Mutex
	failed := 0
	workqueue.ParallelizeUntil(ctx, writers, len(all), func(i int) {
		refusal := all[i].release(ctx, client, all[i].NamespacedName)
		mu.Lock()
		defer mu.Unlock()
		if refusal == nil {
			done++
		} else if !apierrors.IsNotFound(refusal) {
			failed++
			err = fmt.Errorf("%d still gated, such as the %s %s: %w", failed, all[i].kind, all[i].NamespacedName, refusal)
		}
	})
	return done, cmp.Or(ctx.Err(), err)
}
