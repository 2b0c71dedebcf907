package kueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/usher/usher/internal/admission/adapter/kube/release"
)

// Released counts what Release has given back.
type Released struct {
	Pods      int // and Jobs, from the pod gate
	Workloads int
}

// Release gives back what usher holds under Kueue and, unless onlyKueue is set, by the pod gate.
// Removing the webhook also takes usher's AdmissionChecks off the ClusterQueues, since usher is then meant to go.
func Release(ctx context.Context, connection *rest.Config, options release.Options, onlyKueue bool) (count Released, err error) {
	switch {
	case !onlyKueue:
		count.Pods, err = release.All(ctx, connection, options)
	case options.Webhook != "" && !options.DryRun:
		err = release.RemoveWebhook(ctx, connection, options.Webhook)
	}
	if !onlyKueue { // an account of the pod gate's has no rights in Kueue, and nothing to release there
		if _, refusal := ushersChecks(ctx, connection); apierrors.IsForbidden(refusal) {
			return count, err
		}
	}
	var kueueErr error
	count.Workloads, kueueErr = releaseWorkloads(ctx, connection, options)
	return count, cmp.Or(err, kueueErr)
}

// releaseWorkloads removes usher's gates, boosts and estimates, and no others, and passes its AdmissionChecks.
// It returns for how many workloads. One that cannot be changed does not hold up the rest.
func releaseWorkloads(ctx context.Context, connection *rest.Config, options release.Options) (released int, err error) {
	const mostSweeps = 10
	connection = rest.CopyConfig(connection)
	connection.QPS = -1 // the few writers are limit enough
	api, err := dynamic.NewForConfig(connection)
	if err != nil {
		return 0, err
	}
	done := map[string]bool{}
	for sweep := 1; ; sweep++ {
		debts, err := findDebts(ctx, connection, options)
		if err != nil || len(debts) == 0 {
			return len(done), err
		}
		var (
			mutex      sync.Mutex
			failure    error
			progressed bool
		)
		workqueue.ParallelizeUntil(ctx, writers, len(debts), func(i int) {
			var err error
			if !options.DryRun {
				err = debts[i].send(ctx, api)
			}
			mutex.Lock()
			defer mutex.Unlock()
			if err == nil && debts[i].job != "" {
				done[debts[i].job] = true
			}
			if err == nil || isOvertaken(err) {
				progressed = true
			} else {
				failure = fmt.Errorf("cannot release %s: %w", debts[i], err)
			}
		})
		// An usher that still runs writes its estimates again, which holds nothing up.
		if options.DryRun || !progressed || sweep == mostSweeps {
			return len(done), cmp.Or(ctx.Err(), failure)
		}
	}
}

// A debt is a write that undoes something of usher's.
type debt struct {
	*write
	job string // the UID of the job or Workload that it is for, or ""
}

func ushersChecks(ctx context.Context, connection *rest.Config) (map[string]bool, error) {
	checks := map[string]bool{}
	err := admissionChecks.each(ctx, connection, "", func(check *admissionCheck) {
		checks[check.Name] = check.Spec.ControllerName == Controller
	})
	return checks, err
}

func findDebts(ctx context.Context, connection *rest.Config, options release.Options) (debts []debt, err error) {
	checks, err := ushersChecks(ctx, connection)
	if apierrors.IsNotFound(err) { // there is no Kueue, so nothing heeds a gate
		return nil, nil
	}
	if err == nil && options.Webhook != "" {
		err = clusterQueues.each(ctx, connection, "", func(q *clusterQueue) {
			if w := detach(q, checks); w != nil {
				debts = append(debts, debt{write: w})
			}
		})
	}
	if err != nil {
		return nil, err
	}
	// A Job may have the gate and no Workload yet.
	jobsErr := jobs.each(ctx, connection, options.Namespace, func(j *job) {
		if gates := gatesOf(j.Annotations); slices.Contains(gates, Controller) {
			debts = append(debts, debt{ungateObject(jobs.gvr(), &j.ObjectMeta, gates), string(j.UID)})
		}
	})
	err = workloads.each(ctx, connection, options.Namespace, func(o *workloadObject) {
		w := readWorkload(o)
		job := string(cmp.Or(w.owner, &metav1.OwnerReference{UID: w.UID}).UID)
		switch pending, retried := w.checksIn(checkPending, checks), w.checksIn(checkRetry, checks); {
		case w.isGated():
			debts = append(debts, debt{ungate(w, true), job})
		case w.holdsQuota() && !w.isEvicted() && len(pending) > 0:
			debts = append(debts, debt{setChecks(w, pending, checkReady, "usher is not running"), job})
		case w.isEvicted() && len(retried) > 0:
			debts = append(debts, debt{setChecks(w, retried, checkPending, "usher is not running"), job})
		case w.notes != notes{}:
			debts = append(debts, debt{annotate(w, notes{}), job})
		}
	})
	return debts, cmp.Or(jobsErr, err)
}

// each lists the objects of a namespace, or of all, page by page.
func (k kind[Spec, Status]) each(ctx context.Context, connection *rest.Config, namespace string, visit func(*object[Spec, Status])) error {
	client, err := k.client(connection)
	if err != nil {
		return err
	}
	for next := ""; ; {
		var page objectList[Spec, Status]
		err := client.Get().NamespaceIfScoped(namespace, namespace != "").Resource(k.resource).Param("limit", "500").Param("continue", next).Do(ctx).Into(&page)
		if err != nil {
			return fmt.Errorf("listing %s: %w", k.resource, err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}
