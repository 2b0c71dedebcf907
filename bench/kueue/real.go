package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/parallel"
	"github.com/usher/usher/internal/testrun/freeport"
)

// usher is told of the Jobs of its own arm alone, so that those of the others pass through no webhook of its.
const webhook = `
{apiVersion: v1, kind: Namespace, metadata: {name: usher}}
---
{apiVersion: v1, kind: Service, metadata: {name: usher, namespace: usher}, spec: {type: ExternalName, externalName: 127.0.0.1}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: usher}
webhooks:
- name: gate.admission.usher
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: usher, name: usher, port: %d, path: /gate}}
  rules: [{operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}]
  namespaceSelector: {matchExpressions: [{key: usher/admission, operator: DoesNotExist}]}
`

// measureReal runs each stream under all arms at once, each in a cohort of its own on one control plane,
// so that a busy machine slows them alike. It prints each stream's rows as that ends.
func measureReal(all []job) {
	arms, results := []arm{bestEffort, strict, withUsher}, map[arm][][]outcome{}
	kit.Header(append(append([]string{"Stream", "Arm"}, scoreTitles...), "Most GPUs in use, of the quota")...)
	runs := make([][]*run, *streamCount)
	parallel.On(*sideBySide, len(runs), func(i int) {
		runs[i] = runReal(draw(all, *seed+uint64(i)), arms)
		for _, r := range runs[i] {
			f := scoreOf(r.outcomes()).figures()
			kit.Row("%d | %s | %.1f | %.1f | %.1f | %.1f | %d of %d",
				*seed+uint64(i), r.arm.name, f[0], f[1], f[2], f[3], r.mostInUse, r.stream.totalQuota())
		}
	})
	for _, r := range slices.Concat(runs...) {
		results[r.arm] = append(results[r.arm], r.outcomes())
	}
	fmt.Fprintln(os.Stdout)
	printSummary(arms, results)
	fmt.Fprintln(os.Stdout)
	kit.Header("Jobs", "With an estimate", "Median wait, min", "Median error of the expected start, min", "Started by the latest start")
	printEstimates("All", slices.Concat(runs...), 0)
	printEstimates("The second half of each stream", slices.Concat(runs...), *count/2)
}

// printEstimates holds the first estimate on each Workload against when its Job started.
func printEstimates(title string, runs []*run, firstJob int) {
	var (
		errors, waits []float64 // in minutes
		met           int
	)
	for _, r := range runs {
		for i, p := range r.promised {
			if i < firstJob {
				continue
			}
			errors, waits = append(errors, 60*math.Abs((r.started[i]-p.expected).Hours())), append(waits, 60*(r.started[i]-r.created[i]).Hours())
			if r.started[i] <= p.latest {
				met++
			}
		}
	}
	kit.Row("%s | %d | %.1f | %.1f | %.1f%%",
		title, len(waits), quantile(waits, 0.5), quantile(errors, 0.5), 100*float64(met)/float64(len(waits)))
}

// settingUp lets one control plane start at a time, since that takes a whole core.
var settingUp sync.Mutex

func runReal(s *stream, arms []arm) (runs []*run) {
	settingUp.Lock()
	c := kit.Must(kubetest.Launch(ctx, kubetest.Options{NoScheduler: true, Env: []string{"GOGC=300"}}))
	defer c.Stop()
	m := kit.Must(kueuetest.Install(ctx, c))
	defer m.Stop()
	kit.Check(m.Lighten(ctx))
	// Without hashing, Kueue is still going through a long queue when the clock skips, and newer Jobs overtake older ones.
	kit.Check(m.Start(ctx, kueuetest.Features{Alpha: true, Hashing: true}))
	byNamespace := map[string]*run{}
	for i, a := range arms {
		r := newRun(c, "arm"+strconv.Itoa(i), a, s)
		for team, quota := range s.quotas {
			spec := "cohortName: " + r.name
			if a.strict {
				spec += ", queueingStrategy: StrictFIFO"
			}
			kit.Check(m.Add(ctx, kueuetest.Queue{Name: r.namespace(team), GPUs: quota, Spec: spec, WithoutUsher: !a.gate}))
			byNamespace[r.namespace(team)] = r
		}
		runs = append(runs, r)
	}
	defer startUsher(m, &runs[slices.Index(arms, withUsher)].clock)()
	jobs, workloads := c.Client().BatchV1().Jobs(metav1.NamespaceAll), m.Resource("workloads")
	defer follow(jobs.Watch, kit.Must(jobs.List(ctx, metav1.ListOptions{})).ResourceVersion,
		func(job *batchv1.Job) { byNamespace[job.Namespace].see(job) })()
	defer follow(workloads.Watch, kit.Must(workloads.List(ctx, metav1.ListOptions{})).GetResourceVersion(),
		func(w *unstructured.Unstructured) { byNamespace[w.GetNamespace()].seeWorkload(w) })()
	settingUp.Unlock()

	var running sync.WaitGroup
	began := time.Now()
	for _, r := range runs {
		running.Go(r.play)
	}
	running.Wait()
	log.Printf("a stream has ended, after %.0f s", time.Since(began).Seconds())
	return runs
}

// startUsher runs it in this process, since its clock must be the log's. It starts with nothing learned.
func startUsher(m *kueuetest.Manager, logs *clock) (stop func()) {
	port := kit.Must(freeport.Find(1))[0]
	kit.Check(m.Apply(ctx, fmt.Sprintf(webhook, port)))
	o := kube.Options{Namespace: "usher", Name: "usher", Webhook: "127.0.0.1:" + strconv.Itoa(port), Config: kit.Must(config.LoadKube(""))}
	o.Server.Listen, o.Server.Folder = "127.0.0.1:0", kit.Must(os.MkdirTemp("", "usher-bench-"))
	service := &o.Server.Service
	service.Discipline, service.Logger = queue.Slowdown, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	ctrllog.SetLogger(logr.FromSlogHandler(service.Logger.Handler()))
	service.Now = func() cluster.Millis { return cluster.Millis(logs.began.UnixMilli()) + logs.now() }
	o.Decider = kueue.New(o, kueue.DefaultMaxHold)

	running, cancel := context.WithCancel(ctx)
	var stopped sync.WaitGroup
	stopped.Go(func() {
		if err := kube.Run(running, m.Config(), o); err != nil {
			log.Panic(err)
		}
	})
	kit.Check(wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		probe, err := m.Client().BatchV1().Jobs("default").
			Create(ctx, kueuetest.Job("default", "probe", 1), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && probe.Annotations[kueuetest.Gate] != "", nil
	}))
	time.Sleep(3 * time.Second) // for it to lead, and for the queues to become active
	return func() {
		cancel()
		stopped.Wait()
		kit.Check(os.RemoveAll(o.Server.Folder))
	}
}
